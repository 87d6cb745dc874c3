package runner

import (
	"encoding/gob"
	"fmt"
	"os"
	"os/exec"
	"os/signal"

	"golang.org/x/sys/unix"

	"picket/internal/confine/profile"
)

const insideVariable = "PICKET_KEEPER_INSIDE"

// remains is what must be seen to if the session ends now.
type remains struct {
	Watches []watch
	Scratch string
}

// Keep runs a session's commands until standard input closes: see [request] and
// [event]. They share one process namespace and one closed network, so that a
// later command can reach what an earlier one left running.
//
// It does so in a second process, which it starts with args and which calls Keep
// in turn. That one the commands can see, and might crash; this one clears up.
func Keep(backend profile.Backend, args []string) error {
	if os.Getenv(insideVariable) != "" {
		return serve(backend)
	}
	reports, reportsEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	inside := exec.Command("/proc/self/exe")
	inside.Args, inside.Dir, inside.Env = args, "/", []string{insideVariable + "=1", "TMPDIR=" + os.TempDir()}
	inside.Stdin, inside.Stdout, inside.Stderr, inside.ExtraFiles = os.Stdin, os.Stdout, os.Stderr, []*os.File{reportsEnd}
	if backend == profile.Bubblewrap {
		inside.SysProcAttr = inUserNamespace(unix.CLONE_NEWPID | unix.CLONE_NEWNS | unix.CLONE_NEWIPC)
		inside.SysProcAttr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN}
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, unix.SIGTERM, unix.SIGINT, unix.SIGHUP)
	if err := adoptOrphans(); err != nil {
		return err
	}
	// It is born in the scope, so that all its threads and commands share that one.
	err = onOwnThread(func() error {
		if err := scopeThread(backend); err != nil {
			return err
		}
		return inside.Start()
	})
	if err != nil {
		return fmt.Errorf("cannot create the session's namespaces: %w", err)
	}
	reportsEnd.Close()
	go func() {
		<-signals
		_ = inside.Process.Kill()
	}()

	var last remains
	for decoder := gob.NewDecoder(reports); ; {
		var next remains
		if decoder.Decode(&next) != nil {
			break
		}
		last = next
	}
	err = inside.Wait()
	endDescendants()
	sweep(last.Watches)
	(&scratch{last.Scratch}).remove()
	return err
}
