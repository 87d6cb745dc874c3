package renames

import (
	"errors"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"picket/internal/confine/trap"
)

// ownListener has the kernel report renames to this process.
type ownListener struct{ trap.Listener }

// listen has the renames of the calling thread, and of all that it starts, reported.
func listen() (source, error) {
	if !trap.LetsCallsContinue() {
		return nil, errors.New("the kernel is older than 5.8")
	}
	rename, _, _ := trap.Rename()
	filter, err := bpf.Assemble([]bpf.Instruction{
		bpf.LoadAbsolute{Off: 0, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: rename, SkipFalse: 1},
		bpf.RetConstant{Val: unix.SECCOMP_RET_USER_NOTIF},
		bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW},
	})
	if err != nil {
		return nil, err
	}
	program := &unix.SockFprog{Len: uint16(len(filter)), Filter: (*unix.SockFilter)(unsafe.Pointer(&filter[0]))}
	listener, err := trap.Listen(program, 0)
	return ownListener{listener}, err
}

func (l ownListener) serve(handle Handler, stop int) {
	l.Serve(stop, func(call *trap.Call) {
		from, to, ok := pathsOf(call)
		if !ok {
			call.Continue()
			return
		}
		decide(handle, from, to).answer(call)
	})
}

// outcome is what becomes of a rename.
type outcome byte

const (
	letThrough outcome = iota
	done
	refused
)

func decide(handle Handler, from, to string) outcome {
	tookOver, err := handle(from, to)
	switch {
	case !tookOver:
		return letThrough
	case err != nil:
		return refused
	}
	return done
}

func (o outcome) answer(call *trap.Call) {
	switch o {
	case done:
		call.End(0)
	case refused:
		call.End(unix.EPERM)
	default:
		call.Continue()
	}
}

// pathsOf reads the two names from the caller's memory, unless one is relative to a descriptor.
func pathsOf(call *trap.Call) (from, to string, ok bool) {
	_, fromArg, toArg := trap.Rename()
	takesFolders := fromArg > 0
	inWorkingFolder := func(arg int) bool { return !takesFolders || int32(call.Arg(arg-1)) == unix.AT_FDCWD }
	if !inWorkingFolder(fromArg) || !inWorkingFolder(toArg) {
		return "", "", false
	}
	from, fromErr := call.ReadPath(call.Arg(fromArg))
	to, toErr := call.ReadPath(call.Arg(toArg))
	return from, to, fromErr == nil && toErr == nil
}
