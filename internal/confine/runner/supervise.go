package runner

import (
	"encoding/gob"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"picket/internal/confine/plan"
	"picket/internal/confine/profile"
)

const (
	// sessionVariable is set in the process that serves a session.
	sessionVariable = "PICKET_KEEPER_INSIDE"
	// cleanupFD is where that process sends each new [cleanup].
	cleanupFD = 3
	// inboxFD is its way to the supervisor of connections, which lives where no command can signal it.
	inboxFD = 4
)

// cleanup is what must be seen to if the session ends now.
type cleanup struct {
	IndexDir string // holds the sweeps that are pending
	Scratch  string
}

// Supervise runs a session's commands until standard input closes: see [request]
// and [event]. A later command can reach what an earlier one left running.
//
// It does so in a second process, which it starts with args and which calls
// Supervise in turn. That one the commands can signal, and might crash; this one clears up.
func Supervise(name profile.Backend, args []string) error {
	if indexDir := os.Getenv(sweepVariable); indexDir != "" {
		plan.FinishForDying(indexDir)
		return nil
	}
	b, err := backendNamed(name)
	if err != nil {
		return err
	}
	if err := adoptOrphans(); err != nil {
		return err
	}
	if os.Getenv(sessionVariable) != "" {
		return serve(b)
	}
	inputs := inheritedInputs(supervisorsInputsFD)
	cleanups, cleanupsEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	front, err := newFront(b)
	if err != nil {
		return err
	}
	server := &exec.Cmd{
		Path:       ownProgram,
		Args:       args,
		Dir:        "/",
		Env:        []string{sessionVariable + "=1", "TMPDIR=" + os.TempDir()},
		Stderr:     os.Stderr,
		ExtraFiles: []*os.File{cleanupsEnd, front.filter.Inbox()},
	}
	if inputs != nil {
		server.Env = append(server.Env, inputsVariable+"=1")
		server.ExtraFiles = append(server.ExtraFiles, inputs)
	}
	if err := front.connect(server); err != nil {
		return err
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	if err := b.StartSession(server); err != nil {
		return fmt.Errorf("cannot start the session's process: %w", err)
	}
	cleanupsEnd.Close()
	go func() {
		<-signals
		_ = server.Process.Kill()
	}()

	last := lastCleanup(cleanups)
	front.close()
	err = server.Wait()
	endDescendants()
	if last.IndexDir != "" {
		plan.FinishAbandoned(last.IndexDir)
	}
	_ = os.RemoveAll(last.Scratch)
	return err
}

// lastCleanup reads until the session's process has ended.
func lastCleanup(pipe io.Reader) cleanup {
	var last cleanup
	decoder := gob.NewDecoder(pipe)
	for {
		var next cleanup
		if err := decoder.Decode(&next); err != nil {
			return last
		}
		last = next
	}
}
