package daemon

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"picket/internal/base/hint"
	"picket/internal/base/home"
)

// The lock is a POSIX record lock: the kernel frees it however its holder dies,
// and names the holder, so no process id is ever stale.

func lockPath(dirs home.Dirs) string { return filepath.Join(dirs.State, "daemon.lock") }

func takeLock(dirs home.Dirs) (*os.File, error) {
	file, err := os.OpenFile(lockPath(dirs), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, hint.Errorf("cannot open the daemon's lock: %w", err).
			With("make the folder writable, or set PICKET_HOME to one that is")
	}
	err = syscall.FcntlFlock(file.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_WRLCK})
	if err == nil {
		return file, nil
	}
	file.Close()
	if errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EACCES) {
		return nil, hint.Errorf("%w", ErrRunning).With("`picket stop` ends it")
	}
	return nil, hint.Errorf("cannot lock %s: %w", file.Name(), err).With("set PICKET_HOME to a folder on a local disk")
}

// holder reports whether a daemon runs, and its process id where that is visible.
func holder(dirs home.Dirs) (pid int, held bool, err error) {
	file, err := os.Open(lockPath(dirs))
	if errors.Is(err, os.ErrNotExist) {
		return 0, false, nil
	}
	if err != nil {
		return 0, false, err
	}
	defer file.Close()
	lock := syscall.Flock_t{Type: syscall.F_WRLCK}
	err = syscall.FcntlFlock(file.Fd(), syscall.F_GETLK, &lock)
	return int(lock.Pid), err == nil && lock.Type != syscall.F_UNLCK, err
}

// Stop ends the user's daemon, by force if it is stuck, and reports whether
// there was one.
func Stop(dirs home.Dirs) (bool, error) {
	pid, held, err := holder(dirs)
	if !held {
		return false, err
	}
	if pid <= 0 {
		return false, hint.Errorf("the daemon runs in another process namespace").With("run `picket stop` there")
	}
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		if err := syscall.Kill(pid, signal); err != nil && !errors.Is(err, syscall.ESRCH) {
			return false, fmt.Errorf("cannot stop process %d: %w", pid, err)
		}
		for deadline := time.Now().Add(2 * time.Second); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
			now, held, err := holder(dirs)
			if !held || now != pid {
				return true, err
			}
		}
	}
	return false, hint.Errorf("process %d does not end", pid).
		With("check whether the disk that holds %s responds", dirs.State)
}
