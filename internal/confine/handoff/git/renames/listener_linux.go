package renames

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// listener is the descriptor on which the kernel reports renames.
type listener int

// notice is the kernel's seccomp_notif.
type notice struct {
	id    uint64
	pid   uint32
	_     uint32
	call  uint32
	_     uint32
	_     uint64
	words [6]uint64
}

// answer is the kernel's seccomp_notif_resp.
type answer struct {
	id    uint64
	_     int64
	errno int32
	flags uint32
}

// plainRename is the number of rename on amd64. Newer processors have only renameat.
const plainRename = 82

// listen has the renames of the calling thread, and of all that it starts, reported.
func listen() (listener, error) {
	if !letsCallsContinue() {
		return 0, errors.New("the kernel is older than 5.8")
	}
	calls := []uint32{unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2}
	if runtime.GOARCH == "amd64" {
		calls = append(calls, plainRename)
	}
	steps := []bpf.Instruction{bpf.LoadAbsolute{Off: 0, Size: 4}}
	for _, call := range calls {
		steps = append(steps,
			bpf.JumpIf{Cond: bpf.JumpEqual, Val: call, SkipFalse: 1},
			bpf.RetConstant{Val: unix.SECCOMP_RET_USER_NOTIF})
	}
	filter, err := bpf.Assemble(append(steps, bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}))
	if err != nil {
		return 0, err
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return 0, err
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: (*unix.SockFilter)(unsafe.Pointer(&filter[0]))}
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER,
		unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return 0, errno
	}
	return listener(fd), nil
}

// letsCallsContinue goes by the version, since a filter cannot be tried and taken off again.
func letsCallsContinue() bool {
	var name unix.Utsname
	var major, minor int
	_ = unix.Uname(&name)
	_, _ = fmt.Sscanf(unix.ByteSliceToString(name.Release[:]), "%d.%d", &major, &minor)
	return major > 5 || major == 5 && minor >= 8
}

// serve answers until the descriptor stop can be read, or no process is left to report.
func (l listener) serve(handle Handler, stop int) {
	for {
		waited := []unix.PollFd{{Fd: int32(l), Events: unix.POLLIN}, {Fd: int32(stop), Events: unix.POLLIN}}
		if _, err := unix.Poll(waited, -1); errors.Is(err, unix.EINTR) {
			continue
		}
		if waited[1].Revents != 0 {
			return
		}
		if waited[0].Revents&unix.POLLIN == 0 {
			return
		}
		var n notice
		if l.control(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&n)) { // else the caller was killed
			reply := n.decide(handle)
			l.control(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&reply))
		}
	}
}

func (l listener) control(request uintptr, data unsafe.Pointer) (ok bool) {
	for {
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(l), request, uintptr(data))
		if errno != unix.EINTR {
			return errno == 0
		}
	}
}

func (n *notice) decide(handle Handler) answer {
	carryOn := answer{id: n.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
	if handle == nil {
		return carryOn
	}
	from, to, ok := n.paths()
	if !ok {
		return carryOn
	}
	switch tookOver, err := handle(from, to); {
	case !tookOver:
		return carryOn
	case err != nil:
		return answer{id: n.id, errno: -int32(unix.EPERM)}
	}
	return answer{id: n.id}
}

// paths reads the two names from the caller's memory, unless one is relative to a descriptor.
func (n *notice) paths() (from, to string, ok bool) {
	addresses := []uint64{n.words[0], n.words[1]}
	if n.call != plainRename {
		if int32(n.words[0]) != unix.AT_FDCWD || int32(n.words[2]) != unix.AT_FDCWD {
			return "", "", false
		}
		addresses = []uint64{n.words[1], n.words[3]}
	}
	process := fmt.Sprintf("/proc/%d/", n.pid)
	dir, err := os.Readlink(process + "cwd")
	if err != nil {
		return "", "", false
	}
	memory, err := os.Open(process + "mem")
	if err != nil {
		return "", "", false
	}
	defer memory.Close()
	var paths []string
	for _, address := range addresses {
		text := make([]byte, unix.PathMax)
		_, _ = memory.ReadAt(text, int64(address)) // it may end early, at the edge of a mapping
		name, _, _ := bytes.Cut(text, []byte{0})
		path := string(name)
		if !filepath.IsAbs(path) {
			path = dir + "/" + path
		}
		paths = append(paths, path)
	}
	return paths[0], paths[1], true
}
