package linux

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"syscall"
	"time"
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

// report is what a script tells its caller.
type report struct {
	Kind, Call, Value uint32
}

const (
	reportFailed = iota // with the error
	reportForked        // with the new process's id
	reportReady
	reportWaiting
)

// These are no system calls. They have the script say that all went well so far.
const (
	callReady   = ^uintptr(0)
	callWaiting = ^uintptr(1) // for an order
)

// scriptPatience bounds a script that a hung file system, or a confined command's signal, has stopped.
const scriptPatience = time.Minute

// firstSpareFD lies above the numbers at which a command gets files.
const firstSpareFD = 32

// start returns the script's process once that is ready, or has become another program.
func (s *script) start() (pid int, err error) {
	if s.err != nil {
		return 0, s.err
	}
	reports, reportsEnd, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer reports.Close()
	spare, err := unix.FcntlInt(reportsEnd.Fd(), unix.F_DUPFD_CLOEXEC, max(firstSpareFD, s.passed))
	reportsEnd.Close()
	if err != nil {
		return 0, err
	}
	pid, err = s.forkWithoutSignals(spare)
	unix.Close(spare)
	if err != nil {
		return 0, err
	}
	_ = reports.SetReadDeadline(time.Now().Add(scriptPatience))
	pid, err = s.follow(pid, reports)
	return pid, endIfFailed(pid, err)
}

func endIfFailed(pid int, err error) error {
	if err != nil {
		kill(pid)
	}
	return err
}

// kill passes over a child that has been waited for elsewhere, whose id may be another process's by now.
func kill(pid int) {
	if unix.Waitid(unix.P_PID, pid, new(unix.Siginfo), unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) != nil {
		return
	}
	_ = unix.Kill(pid, unix.SIGKILL)
	waitFor(pid)
}

// follow reads the reports, whose order is not sure once there are two processes.
func (s *script) follow(pid int, reports io.Reader) (_ int, failure error) {
	ready := false
	for {
		var r report
		err := binary.Read(reports, binary.NativeEndian, &r)
		switch {
		case errors.Is(err, io.EOF) && !ready:
			return pid, cmp.Or(failure, errors.New("the sandbox was killed as it was set up"))
		case errors.Is(err, io.EOF):
			return pid, failure
		case err != nil:
			return pid, fmt.Errorf("the sandbox was not set up: %w", err)
		case r.Kind == reportForked:
			waitFor(pid)
			pid = int(r.Value)
		case r.Kind == reportReady:
			ready = true
		default:
			failure = s.failure(r)
		}
	}
}

func (s *script) failure(r report) error {
	return fmt.Errorf("cannot %s: %w", s.calls[r.Call].purpose, syscall.Errno(r.Value))
}

// forkWithoutSignals keeps Go's signal handlers from running in the child.
func (s *script) forkWithoutSignals(reports int) (int, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var all, before unix.Sigset_t
	all.Val[0] = ^all.Val[0]
	if err := unix.PthreadSigmask(unix.SIG_SETMASK, &all, &before); err != nil {
		return 0, err
	}
	pid, errno := forkAndRun(s.calls, s.registers, uintptr(reports))
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil) // it has just worked
	runtime.KeepAlive(s)
	if errno != 0 {
		return 0, fmt.Errorf("cannot start a process: %w", errno)
	}
	return int(pid), nil
}

// forkAndRun returns only in the parent. The child may neither allocate nor grow its stack.
//
//go:nosplit
//go:norace
//go:nocheckptr
func forkAndRun(calls []call, registers []uintptr, reports uintptr) (uintptr, syscall.Errno) {
	pid, _, errno := syscall.RawSyscall6(unix.SYS_CLONE, uintptr(unix.SIGCHLD), 0, 0, 0, 0, 0)
	if pid != 0 || errno != 0 {
		return pid, errno
	}
	for i := 0; i < len(calls); i++ {
		c := &calls[i]
		if c.number == callReady {
			tell(reports, report{Kind: reportReady})
			continue
		}
		if c.number == callWaiting {
			tell(reports, report{Kind: reportWaiting})
			continue
		}
		args := c.args
		for n, from := range &c.from {
			if from != 0 {
				args[n] = registers[from-1]
			}
		}
		result, _, errno := syscall.RawSyscall6(c.number, args[0], args[1], args[2], args[3], args[4], args[5])
		if errno != 0 && errno != c.tolerated {
			tell(reports, report{reportFailed, uint32(i), uint32(errno)})
			break
		}
		isFork := c.number == unix.SYS_CLONE
		if isFork && result == 0 {
			continue
		}
		if isFork {
			tell(reports, report{Kind: reportForked, Value: uint32(result)})
		}
		if isFork && c.next == 0 {
			break
		}
		if c.next != 0 {
			i = c.next - 1
		}
		if errno != 0 {
			i += c.skip
		}
		registers[c.into-1] = result
		if c.stored != nil {
			*c.stored = int32(result)
		}
	}
	for {
		_, _, _ = syscall.RawSyscall6(unix.SYS_EXIT_GROUP, 1, 0, 0, 0, 0, 0)
	}
}

//go:nosplit
//go:norace
//go:nocheckptr
func tell(reports uintptr, r report) {
	_, _, _ = syscall.RawSyscall6(unix.SYS_WRITE, reports, uintptr(unsafe.Pointer(&r)), unsafe.Sizeof(r), 0, 0, 0)
}

func waitFor(pid int) (status syscall.WaitStatus) {
	for {
		if _, err := syscall.Wait4(pid, &status, 0, nil); !errors.Is(err, unix.EINTR) {
			return status
		}
	}
}
