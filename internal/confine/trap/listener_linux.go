package trap

import (
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Listener is the descriptor on which the kernel reports calls.
type Listener int

// Never is the stop of a [Listener.Serve] that goes on while any process can report.
const Never = -1

// plainRename is the number of rename on amd64. Newer processors have only renameat.
const plainRename = 82

// Rename returns the call with which the C library renames a file, and the places of its two paths.
func Rename() (number uint32, from, to int) {
	if runtime.GOARCH == "amd64" {
		return plainRename, 0, 1
	}
	return unix.SYS_RENAMEAT, 1, 3
}

// Listen loads a filter on the calling thread, for good, and returns its listener.
func Listen(program *unix.SockFprog, flags uintptr) (Listener, error) {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return 0, err
	}
	flags |= unix.SECCOMP_FILTER_FLAG_NEW_LISTENER
	fd, _, errno := unix.Syscall(
		unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(program)))
	if errno != 0 {
		return 0, errno
	}
	return Listener(fd), nil
}

// Serve passes each call on, until the descriptor stop can be read or no process is left to report.
// The handler must answer it, at once or later from another goroutine.
func (l Listener) Serve(stop int, handle func(*Call)) {
	// From Linux 6.6 the caller and this thread then take turns on one processor, which is far quicker.
	_, _, _ = unix.Syscall(
		unix.SYS_IOCTL, uintptr(l), unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	waited := []unix.PollFd{{Fd: int32(l), Events: unix.POLLIN}, {Fd: int32(stop), Events: unix.POLLIN}}
	for {
		_, err := unix.Poll(waited, -1)
		wasInterrupted := errors.Is(err, unix.EINTR) || waited[0].Revents == unix.POLLERR
		if err == nil && waited[1].Revents != 0 {
			return
		}
		if wasInterrupted {
			continue
		}
		if err != nil || waited[0].Revents&unix.POLLIN == 0 {
			return
		}
		call := &Call{listener: l}
		if _, err := l.control(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&call.notice)); err == nil {
			handle(call) // else the caller has given up
		}
	}
}

// Close makes every later call that would be reported fail.
func (l Listener) Close() { _ = unix.Close(int(l)) }

func (l Listener) control(request uintptr, data unsafe.Pointer) (int, error) {
	for {
		result, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(l), request, uintptr(data))
		if errno == 0 {
			return int(result), nil
		}
		if errno != unix.EINTR {
			return 0, errno
		}
	}
}

// LetsCallsContinue goes by the kernel's version, since a filter cannot be tried and taken off again.
func LetsCallsContinue() bool {
	var name unix.Utsname
	var major, minor int
	_ = unix.Uname(&name)
	_, _ = fmt.Sscanf(unix.ByteSliceToString(name.Release[:]), "%d.%d", &major, &minor)
	return major > 5 || major == 5 && minor >= 8
}
