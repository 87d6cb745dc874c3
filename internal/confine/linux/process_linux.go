package linux

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"picket/internal/confine/plan"
)

// onOwnThread runs f on a thread that ends with it, so that f may confine the
// thread and then start a process from it.
func onOwnThread(f func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() == os.Getpid() {
			// The first thread never ends, and stands for the process in /proc.
			defer runtime.UnlockOSThread()
			result <- onOwnThread(f)
			return
		}
		result <- f()
	}()
	return <-result
}

// spawn starts a process in a session of its own, so that it cannot type into the user's terminal.
func spawn(program string, argv []string, dir string, env []string, files []*os.File) (int, error) {
	attributes := &syscall.ProcAttr{Dir: dir, Env: env, Sys: &syscall.SysProcAttr{Setsid: true}}
	for _, file := range files {
		attributes.Files = append(attributes.Files, file.Fd())
	}
	pid, err := syscall.ForkExec(program, argv, attributes)
	if err != nil {
		return 0, fmt.Errorf("cannot start %s: %w", program, err)
	}
	return pid, nil
}

// child is a started command, which leads a process group.
type child int

func (pid child) ID() int                     { return int(pid) }
func (pid child) Group() int                  { return int(pid) }
func (child) MayHaveSurvivors() bool          { return true }
func (child) Release(syscall.WaitStatus) bool { return true }

// AdoptOrphans makes every descendant whose parent ends a child of this process.
func AdoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// EndDescendants kills all that this process started, however far it has
// detached itself. It rests on [AdoptOrphans].
func EndDescendants() {
	for {
		reaped, err := unix.Wait4(-1, nil, unix.WNOHANG, nil)
		if errors.Is(err, unix.ECHILD) {
			return
		}
		if reaped > 0 {
			continue
		}
		for _, child := range childrenOf(os.Getpid()) {
			_ = unix.Kill(child, unix.SIGKILL) // until it is reaped, the id is this child's
		}
		_, _ = unix.Wait4(-1, nil, 0, nil)
	}
}

func childrenOf(parent int) []int {
	var children []int
	for _, file := range plan.Expand("/proc", "[0-9]*", "stat") {
		stat, _ := os.ReadFile(file) // it may just have ended
		// pid (name) state parent ...
		afterName := stat[bytes.LastIndexByte(stat, ')')+1:]
		fields := strings.Fields(string(afterName))
		if len(fields) > 1 && fields[1] == strconv.Itoa(parent) {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
			children = append(children, pid)
		}
	}
	return children
}

// Raise sends a signal to the calling thread, so that it arrives before Raise returns.
func Raise(signal syscall.Signal) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return unix.Tgkill(os.Getpid(), unix.Gettid(), signal)
}
