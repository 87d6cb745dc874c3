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
