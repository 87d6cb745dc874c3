package runner

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// streams are a command's open files by number, from standard input on. nil is closed.
type streams []*os.File

// onOwnThread runs f on a thread that ends with it, so that f may confine the
// thread and then start a process from it.
func onOwnThread(f func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != os.Getpid() {
			result <- f()
			return
		}
		// The first thread never ends, and stands for the process in /proc.
		defer runtime.UnlockOSThread()
		result <- onOwnThread(f)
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

// waitFor reaps children until the given one has ended.
func waitFor(pid int) (status unix.WaitStatus) {
	for {
		ended, err := unix.Wait4(-1, &status, 0, nil)
		if ended == pid || errors.Is(err, unix.ECHILD) {
			return status
		}
	}
}

// exitCode follows the shell's convention.
func exitCode(status unix.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

// adoptOrphans makes every descendant whose parent ends a child of this process.
func adoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// endDescendants kills all that this process started, however far it has detached itself.
func endDescendants() {
	for {
		switch pid, err := unix.Wait4(-1, nil, unix.WNOHANG, nil); {
		case errors.Is(err, unix.ECHILD):
			return
		case pid > 0:
			continue
		}
		for _, child := range childrenOf(os.Getpid()) {
			_ = unix.Kill(child, unix.SIGKILL) // until it is reaped, the id is this child's
		}
		_, _ = unix.Wait4(-1, nil, 0, nil)
	}
}

func childrenOf(parent int) (children []int) {
	for _, file := range expand("/proc", []string{"[0-9]*", "stat"}) {
		stat, _ := os.ReadFile(file) // it may just have ended
		// pid (name) state parent ...
		fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
		if len(fields) > 1 && fields[1] == strconv.Itoa(parent) {
			pid, _ := strconv.Atoi(strings.Split(file, "/")[2])
			children = append(children, pid)
		}
	}
	return children
}

// ownIDs maps ids into a new user namespace unchanged: the user's own, or for
// root all of them, so that root still owns what it owned. kind is uid or gid.
func ownIDs(kind string) (ids []syscall.SysProcIDMap) {
	if os.Geteuid() != 0 {
		id := map[string]int{"uid": os.Geteuid(), "gid": os.Getegid()}[kind]
		return []syscall.SysProcIDMap{{ContainerID: id, HostID: id, Size: 1}}
	}
	table, _ := os.ReadFile("/proc/self/" + kind + "_map") // without it, the namespace fails to start
	for line := range strings.Lines(string(table)) {
		var inside, outside, size int
		if _, err := fmt.Sscan(line, &inside, &outside, &size); err == nil {
			ids = append(ids, syscall.SysProcIDMap{ContainerID: inside, HostID: inside, Size: size})
		}
	}
	return ids
}

func inUserNamespace(others uintptr) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{
		Cloneflags: unix.CLONE_NEWUSER | others, UidMappings: ownIDs("uid"), GidMappings: ownIDs("gid"),
		GidMappingsEnableSetgroups: os.Geteuid() == 0,
	}
}

// rootKeeps lists what root needs for ordinary work on files and processes.
func rootKeeps() map[string]uint {
	return map[string]uint{
		"CAP_CHOWN": unix.CAP_CHOWN, "CAP_DAC_OVERRIDE": unix.CAP_DAC_OVERRIDE, "CAP_FOWNER": unix.CAP_FOWNER,
		"CAP_SETUID": unix.CAP_SETUID, "CAP_SETGID": unix.CAP_SETGID,
	}
}

// lookUp finds the command's program as a shell would.
func lookUp(c *Command) (string, error) {
	name := c.Argv[0]
	dirs := []string{""}
	if !strings.Contains(name, "/") {
		dirs = filepath.SplitList(cmp.Or(c.Env["PATH"], "/usr/bin:/bin"))
	}
	failure := errors.New("command not found")
	for _, dir := range dirs {
		path := filepath.Join(dir, name)
		if !filepath.IsAbs(path) {
			path = filepath.Join(c.Dir, path)
		}
		if _, err := exec.LookPath(path); err == nil {
			return path, nil
		} else if errors.Is(err, fs.ErrPermission) && len(dirs) == 1 {
			failure = fs.ErrPermission
		}
	}
	return "", fmt.Errorf("%s: %w", name, failure)
}
