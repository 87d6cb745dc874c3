// Package run is `picket run`. Start with [Command].
//
// A command is run by a [Host]: a process that stays, so that the project's next command finds the policy
// compiled, the folders watched and the mounts made. A host serves one command at a time. Where none can
// stand in for the caller, the same code runs in the caller's own process.
package run

import (
	"os"
	"runtime/debug"
	"syscall"

	"golang.org/x/sys/unix"

	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/serve/run/client"
)

// Command runs a command in the sandbox as if it were this process's child, and returns its exit status.
func Command(profile string, argv []string) (status int, err error) {
	order := client.Begun
	if order == nil && client.IsInBackground(syscall.Stdin) {
		if err := holdInputBack(); err != nil {
			return 0, hint.Errorf("cannot keep a background job from the terminal: %w", err).With("add </dev/null")
		}
	}
	if order == nil {
		order = client.Begin(profile, argv)
	}
	signals := &forwarder{}
	if host := findHost(order); host != nil {
		status, err = host.attend(signals)
	} else {
		status, err = runHere(profile, argv, signals)
	}
	signals.endLikeTheCommand(status)
	return status, err
}

func runHere(profile string, argv []string, signals *forwarder) (int, error) {
	// A collection would only delay the start: little is allocated, and none of it afterwards.
	debug.SetGCPercent(800)
	dir, err := os.Getwd()
	if err != nil {
		return 0, hint.Errorf("cannot find the working folder: %w", err).With("change to a folder that exists")
	}
	forwarded := make(chan syscall.Signal)
	signals.start(func(sig syscall.Signal) { forwarded <- sig })
	c := &caller{profile: profile, argv: argv, dir: dir, env: home.Variables(os.Environ()), terminal: ownTerminal{}}
	c.Files = callersFiles()
	c.Signals = forwarded
	c.Stop = stopSelf
	c.Ready = func() error { return nil }
	var w worker
	defer w.close()
	return w.run(c)
}

// callersFiles returns the standard streams and what else the caller's shell has
// opened with 3< to 9<, each at its own number.
func callersFiles() []*os.File {
	files := []*os.File{os.Stdin, os.Stdout, os.Stderr}
	for fd := len(files); fd < 10; fd++ {
		flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
		if err != nil || flags&unix.FD_CLOEXEC != 0 {
			continue
		}
		for len(files) < fd {
			files = append(files, nil)
		}
		files = append(files, os.NewFile(uintptr(fd), "inherited"))
	}
	return files
}
