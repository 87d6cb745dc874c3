package run

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"picket/internal/base/disk"
	"picket/internal/base/home"
	"picket/internal/confine/handoff"
	"picket/internal/confine/handoff/shim"
	"picket/internal/confine/plan"
	"picket/internal/serve/run/client"
)

const (
	// idleTime is how long a host waits for the next run.
	idleTime = 5 * time.Minute
	// maxWaiting bounds the hosts that wait in one state folder.
	maxWaiting = 4
	// lookEvery is how often a host looks whether it is still wanted.
	lookEvery = 500 * time.Millisecond
	// stopTime is how long a host gets to end.
	stopTime = 2 * time.Second
)

// waitingPlace is a socket at which a host waits. It has one only between runs,
// so a run that finds it busy starts another host, and of the two only one stays.
type waitingPlace struct {
	listener *net.UnixListener
	path     string
	file     os.FileInfo
	project  string
	folder   os.FileInfo // the project's; the host's mounts would keep a disk in use that was unmounted
	leaving  sync.Once
}

// takePlace returns nil if another host waits there, or the project or the sockets' folder has gone.
func takePlace(path, project string) *waitingPlace {
	folder, err := os.Lstat(project)
	if err != nil || !disk.Exists(filepath.Dir(path)) {
		return nil
	}
	listener, err := handoff.ListenAt(path)
	if errors.Is(err, syscall.EADDRINUSE) && errors.Is(handoff.Knock(path), syscall.ECONNREFUSED) {
		_ = os.Remove(path) // a host that was killed leaves its socket
		listener, err = handoff.ListenAt(path)
	}
	if err != nil {
		return nil
	}
	file, err := os.Lstat(path)
	if err != nil {
		listener.Close()
		return nil
	}
	dismissOldest(filepath.Dir(path))
	return &waitingPlace{listener: listener, path: path, file: file, project: project, folder: folder}
}

// dismissOldest removes the sockets of the hosts that have waited longest, if too many wait.
func dismissOldest(folder string) {
	entries, _ := os.ReadDir(folder) // what is missed is left to the next run
	if len(entries) <= maxWaiting {
		return
	}
	var sockets []os.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			sockets = append(sockets, info)
		}
	}
	slices.SortFunc(sockets, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, socket := range sockets[min(maxWaiting, len(sockets)):] {
		_ = os.Remove(filepath.Join(folder, socket.Name()))
	}
}

// await gives the place up, and returns the first visit that is admitted, or nil if the host is to end.
func (p *waitingPlace) await(stopped context.Context, admit func(*net.UnixConn) *visit) *visit {
	defer p.leave()
	defer context.AfterFunc(stopped, p.leave)()
	for since := time.Now(); time.Since(since) < idleTime; {
		_ = p.listener.SetDeadline(time.Now().Add(lookEvery)) // a closed listener fails below
		conn, err := p.listener.AcceptUnix()
		if err == nil {
			if v := admit(conn); v != nil {
				return v
			}
			continue
		}
		isWanted := isStill(p.path, p.file) && isStill(p.project, p.folder) && isInstalled()
		if !isWanted || !errors.Is(err, os.ErrDeadlineExceeded) {
			break
		}
	}
	return nil
}

func isStill(path string, was os.FileInfo) bool {
	now, err := os.Lstat(path)
	return err == nil && os.SameFile(now, was)
}

// isInstalled is false once this binary has been replaced or removed. No caller is then like this host.
func isInstalled() bool {
	path, err := os.Executable()
	return err == nil && isSameFile(path, ownProgram)
}

func (p *waitingPlace) leave() {
	p.leaving.Do(func() {
		if isStill(p.path, p.file) {
			_ = os.Remove(p.path)
		}
		p.listener.Close()
	})
}

// StopHosts ends the hosts that wait for a run, and returns once they have let go of the journal.
// One that is busy ends with its command, since it finds no folder to wait in.
func StopHosts(dirs home.Dirs) {
	folder := filepath.Join(dirs.State, client.Folder)
	defer os.RemoveAll(folder)
	for _, path := range plan.Expand(folder, "*") {
		conn, err := shim.Connect(path)
		_ = os.Remove(path) // which alone ends one that cannot be signalled from here
		if err != nil {
			continue
		}
		pid, ok := client.Peer(conn)
		syscall.Close(conn)
		if ok {
			stopProcess(pid)
		}
	}
}

func stopProcess(pid int) {
	if syscall.Kill(pid, syscall.SIGTERM) != nil {
		return
	}
	// A process that has ended has no program, even before it is reaped.
	program := "/proc/" + strconv.Itoa(pid) + "/exe"
	for deadline := time.Now().Add(stopTime); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		if _, err := os.Readlink(program); err != nil {
			return
		}
	}
}
