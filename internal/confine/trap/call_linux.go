package trap

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Call is a system call that waits for its answer. If its thread is killed first, the answer is lost.
type Call struct {
	notice   notice
	listener Listener
}

// notice is the kernel's seccomp_notif.
type notice struct {
	id     uint64
	thread uint32
	_      uint32
	number uint32
	_      uint32
	_      uint64
	args   [6]uint64
}

// answer is the kernel's seccomp_notif_resp.
type answer struct {
	id    uint64
	value int64
	errno int32
	flags uint32
}

// gift is the kernel's seccomp_notif_addfd.
type gift struct {
	id        uint64
	_         uint32
	fd        uint32
	_         uint32
	fileFlags uint32
}

// pidfdThread is the flag with which pidfd_open takes any thread, from Linux 6.9.
const pidfdThread = unix.O_EXCL

// Number says which call it is.
func (c *Call) Number() uint32 { return c.notice.number }

// Arg returns an argument, counted from 0.
func (c *Call) Arg(n int) uint64 { return c.notice.args[n] }

// Thread returns the caller's id.
func (c *Call) Thread() int { return int(c.notice.thread) }

// Continue has the kernel make the call, with whatever its arguments lead to by then.
func (c *Call) Continue() { c.reply(answer{flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}) }

// End ends the call with an error, or with success if that is 0.
func (c *Call) End(errno unix.Errno) { c.reply(answer{errno: -int32(errno)}) }

// EndWithFile has the call return a copy of one of this process's descriptors.
func (c *Call) EndWithFile(fd int, closeOnExec bool) {
	given := gift{id: c.notice.id, fd: uint32(fd)}
	if closeOnExec {
		given.fileFlags = unix.O_CLOEXEC
	}
	// The kernel could answer in the same step, but a signal to this thread would then have the call return 0.
	copied, err := c.listener.control(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&given))
	if err != nil {
		c.End(unix.EMFILE)
		return
	}
	c.reply(answer{value: int64(copied)})
}

func (c *Call) reply(a answer) {
	a.id = c.notice.id
	_, _ = c.listener.control(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&a))
}

// Read copies from the caller's memory. It may end early, at the edge of a mapping.
func (c *Call) Read(address uint64, buffer []byte) (int, error) {
	local := []unix.Iovec{{Base: unsafe.SliceData(buffer), Len: uint64(len(buffer))}}
	remote := []unix.RemoteIovec{{Base: uintptr(address), Len: len(buffer)}}
	return unix.ProcessVMReadv(c.Thread(), local, remote, 0)
}

// Write copies to the caller's memory.
func (c *Call) Write(address uint64, data []byte) error {
	if err := c.checkWaiting(); err != nil {
		return err
	}
	local := []unix.Iovec{{Base: unsafe.SliceData(data), Len: uint64(len(data))}}
	remote := []unix.RemoteIovec{{Base: uintptr(address), Len: len(data)}}
	_, err := unix.ProcessVMWritev(c.Thread(), local, remote, 0)
	return err
}

// ReadPath reads a path from the caller's memory, and makes it absolute.
func (c *Call) ReadPath(address uint64) (string, error) {
	memory, err := os.Open(inProc(c.Thread(), "mem")) // which more containers allow than Read
	if err != nil {
		return "", err
	}
	defer memory.Close()
	text := make([]byte, unix.PathMax)
	_, _ = memory.ReadAt(text, int64(address)) // it may end early, at the edge of a mapping
	name, _, _ := bytes.Cut(text, []byte{0})
	if filepath.IsAbs(string(name)) {
		return string(name), nil
	}
	dir, err := os.Readlink(inProc(c.Thread(), "cwd"))
	return dir + "/" + string(name), err
}

// File returns a copy of one of the caller's descriptors.
func (c *Call) File(fd int) (int, error) {
	process, err := unix.PidfdOpen(c.Thread(), pidfdThread)
	if errors.Is(err, unix.EINVAL) {
		leader, _ := Family(c.Thread())
		process, err = unix.PidfdOpen(leader, 0)
	}
	if err != nil {
		return 0, err
	}
	defer unix.Close(process)
	if err := c.checkWaiting(); err != nil {
		return 0, err
	}
	return unix.PidfdGetfd(process, fd, 0)
}

// checkWaiting fails once the call has ended, after which its thread's id may be another's.
func (c *Call) checkWaiting() error {
	_, err := c.listener.control(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&c.notice.id))
	return err
}

// Program returns the name of the caller's executable, or nothing.
func (c *Call) Program() string {
	path, err := os.Readlink(inProc(c.Thread(), "exe"))
	if err != nil {
		return ""
	}
	return strings.ToValidUTF8(filepath.Base(path), "?")
}

// Family returns the ids of a thread's process and of its parent. They are 0 if it has ended.
func Family(thread int) (process, parent int) {
	status, _ := os.ReadFile(inProc(thread, "status"))
	field := func(name string) int {
		_, rest, _ := strings.Cut(string(status), "\n"+name+":\t")
		value, _, _ := strings.Cut(rest, "\n")
		number, _ := strconv.Atoi(value)
		return number
	}
	return field("Tgid"), field("PPid")
}

func inProc(thread int, name string) string { return fmt.Sprintf("/proc/%d/%s", thread, name) }
