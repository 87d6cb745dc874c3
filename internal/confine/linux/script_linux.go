package linux

import (
	"cmp"
	"fmt"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// script is a list of system calls for a new process to make. Only a process of
// one thread may join a user namespace, and no Go program is one. So a script
// runs in a bare fork, where nothing of Go's runtime may be used.
type script struct {
	calls     []call
	registers []uintptr
	purpose   string // of the calls that are added next, to follow "cannot"
	memory    []any  // what the calls point to
	passed    int    // how many numbers its program's files take up
	err       error  // the first mistake, which start reports
}

// register holds the result of a call for later ones. The zero register is none.
type register int32

type call struct {
	number uintptr
	args   [6]uintptr
	from   [6]register // where one is set, it stands for the argument
	into   register
	stored *int32 // if set, it gets the result too
	// If the call fails with the tolerated error, the script goes on, and leaves out skip calls.
	tolerated syscall.Errno
	skip      int
	// If next is set, the script goes on with the call of that index. After a fork, only the parent does.
	next    int
	purpose string
}

// add takes numbers, registers, strings, and what [address] returns.
func (s *script) add(number uintptr, args ...any) register {
	s.registers = append(s.registers, 0)
	c := call{number: number, into: register(len(s.registers)), purpose: s.purpose}
	for i, arg := range args {
		switch arg := arg.(type) {
		case register:
			c.from[i] = arg
		case int:
			c.args[i] = uintptr(arg)
		case uintptr:
			c.args[i] = arg
		case string:
			text, err := unix.BytePtrFromString(arg)
			s.err = cmp.Or(s.err, err)
			c.args[i] = address(s, text)
		default:
			s.err = fmt.Errorf("a system call cannot take a %T", arg)
		}
	}
	s.calls = append(s.calls, c)
	return c.into
}

// address keeps a value in place for as long as the script lives.
func address[T any](s *script, value *T) uintptr {
	s.memory = append(s.memory, value)
	return uintptr(unsafe.Pointer(value))
}

// storeResult has a call's result written to memory as well, for a later call that takes it from there.
func (s *script) storeResult(result register, at *int32) { s.calls[result-1].stored = at }

// tolerate lets the latest call fail with an error, in which case the calls that rest adds are left out.
func (s *script) tolerate(errno syscall.Errno, rest func()) {
	latest := len(s.calls) - 1
	if rest != nil {
		rest()
	}
	s.calls[latest].tolerated = errno
	s.calls[latest].skip = len(s.calls) - 1 - latest
}

// fork leaves the rest of the script to a new child of the caller. Only a new process enters a PID namespace.
func (s *script) fork(namespaces int) {
	s.add(unix.SYS_CLONE, namespaces|unix.CLONE_PARENT|int(unix.SIGCHLD))
}

// branch has a new child of the caller make the calls that its part adds, and end. The script goes on after those.
func (s *script) branch(namespaces int, its func()) {
	s.fork(namespaces)
	at := len(s.calls) - 1
	its()
	s.add(unix.SYS_EXIT_GROUP, 1)
	s.calls[at].next = len(s.calls)
}

// repeat makes the calls that the body adds again and again, until one fails. They must not be the script's first.
func (s *script) repeat(body func()) {
	first := len(s.calls)
	body()
	s.calls[len(s.calls)-1].next = first
}
