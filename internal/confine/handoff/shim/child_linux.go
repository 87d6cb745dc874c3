package shim

import (
	"runtime"
	"syscall"
)

const (
	plainRename       = 82 // on amd64; newer processors have only renameat
	setChildSubreaper = 36
)

// Subscribe returns a socket on which the supervisor tells of the renames of all
// that this process starts. It fails unless the network is filtered: see package renames.
func Subscribe() (int, error) {
	rename := uintptr(syscall.SYS_RENAMEAT)
	if runtime.GOARCH == "amd64" {
		rename = plainRename
	}
	socket, _, errno := syscall.Syscall6(rename, 0, 0, 0, 0, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(socket), nil
}

// Spawn starts a program on this process's streams. It ends with the calling thread, and its orphans stay here.
func Spawn(path string, argv, env []string) (pid int, err error) {
	if _, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, setChildSubreaper, 1, 0); errno != 0 {
		return 0, errno
	}
	return syscall.ForkExec(path, argv, &syscall.ProcAttr{
		Env:   env,
		Files: []uintptr{0, 1, 2},
		Sys:   &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM},
	})
}

// startChild leaves the start to the program's own code where it cannot subscribe.
func (s *Shim) startChild() {
	if len(s.Granted) == 0 {
		return
	}
	renames, err := Subscribe()
	if err != nil {
		return
	}
	pid, err := Spawn(s.Real, append([]string{s.Name}, s.Args...), withVariables(s.Granted))
	if err != nil {
		fail("cannot start " + s.Name + ": " + err.Error())
	}
	s.Child = &Child{PID: pid, Renames: renames}
}
