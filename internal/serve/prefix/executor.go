package prefix

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"picket/internal/agent/hook"
	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/confine/handoff"
	"picket/internal/confine/plan"
	"picket/internal/serve/prefix/client"
)

// Execute is an agent's executor, until its input ends. The agent's own does the work, and this process
// is the host of the commands that it starts.
func Execute(dirs home.Dirs, adapter hook.Executing) error {
	info := adapter.Info()
	if err := dirs.MakeState(); err != nil {
		return err
	}
	h, err := newHost(dirs, info.ID, os.Getppid())
	if err != nil {
		return err
	}
	defer h.closeKeepers()
	folder := filepath.Join(dirs.State, "prefix")
	socket := filepath.Join(folder, info.ID+"-"+rand.Text())
	listener, err := handoff.ListenAt(socket)
	if err != nil {
		return err
	}
	defer os.Remove(socket)
	go h.accept(listener)
	go removeDeadSockets(folder, info.ID)

	server := adapter.OwnExecutor()
	server.Stdout = os.Stdout
	server.Stderr = os.Stderr
	requests, err := server.StdinPipe()
	if err != nil {
		return err
	}
	if err := server.Start(); err != nil {
		return hint.Errorf("cannot start %s's executor: %w", info.Name, err).With("put %s on PATH", info.Program)
	}
	failure := make(chan error, 1)
	go func() {
		failure <- divertRequests(adapter, os.Stdin, requests, []string{h.binary, client.Executed, socket})
		requests.Close()
	}()
	err = server.Wait()
	select {
	case cause := <-failure:
		return errors.Join(cause, err)
	default:
		return err
	}
}

// divertRequests ends at a request that it cannot read, which might start a command.
func divertRequests(adapter hook.Executing, from io.Reader, to io.Writer, prefix []string) error {
	lines := bufio.NewReader(from)
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			line, err = adapter.Divert(bytes.TrimSuffix(line, []byte("\n")), prefix)
		}
		if err == nil {
			_, err = to.Write(append(line, '\n'))
		}
		if err != nil {
			return err
		}
	}
}

// removeDeadSockets clears up after executors, which the agent kills as it ends.
func removeDeadSockets(folder, agentID string) {
	for _, path := range plan.Expand(folder, agentID+"-*") {
		info, err := os.Lstat(path)
		isSettled := err == nil && time.Since(info.ModTime()) > time.Minute // a new one may not be listening yet
		if isSettled && errors.Is(handoff.Knock(path), syscall.ECONNREFUSED) {
			_ = os.Remove(path)
		}
	}
}
