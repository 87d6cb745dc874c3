package runner

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The tests in this file make this machine look like others, mostly with a filter on system calls.

const loadWord = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS

// startFiltered returns what the kernel gave for the filter: with the flag for one, its listener.
func startFiltered(command *exec.Cmd, filter []unix.SockFilter, flags uintptr) (listener int, err error) {
	program := &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	result := make(chan error)
	go func() {
		runtime.LockOSThread() // for good, so that nothing else runs under the filter
		if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
			result <- err
			return
		}
		fd, _, errno := unix.Syscall(
			unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(program)))
		if errno != 0 {
			result <- errno
			return
		}
		listener = int(fd)
		result <- command.Start()
	}()
	err = <-result
	return listener, err
}

// startWithout starts a command to which the kernel seems to lack a system call.
func startWithout(call uint32, command *exec.Cmd) error {
	_, err := startFiltered(command, []unix.SockFilter{
		{Code: loadWord}, // the call's number
		{Code: unix.BPF_JMP | unix.BPF_JEQ, K: call, Jf: 1},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW},
	}, 0)
	return err
}

// startAsOnUbuntu starts a command under which only a program named bwrap can make a user namespace.
func startAsOnUbuntu(command *exec.Cmd) error {
	listener, err := startFiltered(command, []unix.SockFilter{
		{Code: loadWord},
		{Code: unix.BPF_JMP | unix.BPF_JEQ, K: unix.SYS_CLONE3, Jf: 1}, // whose flags a filter cannot see
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)},
		{Code: unix.BPF_JMP | unix.BPF_JEQ, K: unix.SYS_CLONE, Jt: 1},
		{Code: unix.BPF_JMP | unix.BPF_JEQ, K: unix.SYS_UNSHARE, Jf: 3},
		{Code: loadWord, K: 16}, // the flags
		{Code: unix.BPF_JMP | unix.BPF_JSET, K: unix.CLONE_NEWUSER, Jf: 1},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_USER_NOTIF},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW},
	}, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)
	if err == nil {
		go admitOnlyBubblewrap(listener)
	}
	return err
}

// admitOnlyBubblewrap answers until no process is left under the filter.
func admitOnlyBubblewrap(listener int) {
	defer unix.Close(listener)
	for {
		events := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		_, _ = unix.Poll(events, -1)
		if events[0].Revents&unix.POLLHUP != 0 {
			return
		}
		if events[0].Revents == 0 {
			continue
		}
		var question struct {
			id  uint64
			pid uint32
			_   [68]byte
		}
		_, _, _ = unix.Syscall(
			unix.SYS_IOCTL, uintptr(listener), unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&question)))
		answer := struct {
			id, _        uint64
			errno, flags int32
		}{id: question.id}
		program, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", question.pid))
		if filepath.Base(program) == "bwrap" {
			answer.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
		} else {
			answer.errno = -int32(unix.EPERM)
		}
		_, _, _ = unix.Syscall(
			unix.SYS_IOCTL, uintptr(listener), unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&answer)))
	}
}

func (r *rig) runStartedBy(start func(*exec.Cmd) error, argv ...string) (output string, status int) {
	var text strings.Builder
	command := r.command(argv...)
	command.Stdout = &text
	command.Stderr = &text
	r.must(start(command))
	_ = command.Wait()
	return text.String(), command.ProcessState.ExitCode()
}

func TestOnlyBubblewrapMakesUserNamespaces(t *testing.T) {
	each(t, fullBackends, func(r *rig) {
		r.write(".env", "A=1")
		output, _ := r.runStartedBy(startAsOnUbuntu, "unshare", "--user", "true")
		r.wantIn(output, "not permitted")
		const script = "! grep -q A= .env && ! touch ~/new 2>/dev/null && " + ownServer
		output, status := r.runStartedBy(startAsOnUbuntu, r.confined("offline", script)...)
		if status != 0 || output != "" {
			r.Errorf("got exit status %d\n%s", status, output)
		}
		s := r.sessionStartedBy(startAsOnUbuntu)
		s.want(true, "workspace", script)
		s.want(true, "offline", script)
	})
}

func TestCommandsStayApartWithoutLandlock(t *testing.T) {
	each(t, fullBackends, func(r *rig) {
		s := r.sessionStartedBy(func(c *exec.Cmd) error { return startWithout(unix.SYS_LANDLOCK_CREATE_RULESET, c) })
		s.want(true, "workspace", "sleep 300 & echo $! > pid")
		s.want(false, "readonly", "touch /proc/$(cat pid)/root$PWD/new")
		s.want(false, "readonly", "ls /proc/1/root/")
		s.want(true, "readonly", "kill $(cat pid)")
	})
}

func TestNoBackEndIsChosenWhereFiltersAreForbidden(t *testing.T) {
	r := newRig(t, os.Geteuid(), best())
	start := func(c *exec.Cmd) error { return startWithout(unix.SYS_SECCOMP, c) }
	output, status := r.runStartedBy(start, r.confined("workspace", "touch ran")...)
	r.wantIn(output, "there is no sandbox here",
		"bubblewrap does not work here (cannot filter", "Landlock does not work here (cannot filter",
		"allow the seccomp system call")
	if status != 2 || r.exists("ran") {
		t.Errorf("got exit status %d", status)
	}
}

func TestGPUsStayUsable(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can make the devices that stand in for them")
	}
	for _, b := range backends() {
		r := newRig(t, 0, b)
		const devices = `mkdir ~/dev; mount -t tmpfs none ~/dev; cd ~/dev; mkdir dri
			cp -a /dev/{null,zero,full,random,urandom,tty} .
			for name in nvidia0 nvidiactl kfd dri/renderD128 dri/card0 sda; do cp -a zero $name; done
			cd ~/project; mount --move ~/dev /dev; exec "$@"`
		const script = `for name in nvidia0 nvidiactl kfd dri/renderD128 dri/card0 sda; do
			if (: <> /dev/$name && test -c /dev/$name) 2>/dev/null; then echo -n "$name "; fi; done; echo end`
		argv := append([]string{"unshare", "--mount", "bash", "-ec", devices, "-"}, r.confined("workspace", script)...)
		r.wantIn(r.succeeds(argv...), "nvidia0 nvidiactl kfd dri/renderD128 end")
	}
}
