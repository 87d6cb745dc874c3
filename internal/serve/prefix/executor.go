package prefix

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"picket/internal/agent/codex"
	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/confine/handoff"
	"picket/internal/confine/plan"
	"picket/internal/serve/prefix/client"
)

// Execute is Codex's executor, until its input ends. Codex's own does the work, and this process
// is the host of the commands that it starts.
func Execute(dirs home.Dirs) error {
	if err := dirs.MakeState(); err != nil {
		return err
	}
	h, err := newHost(dirs, codex.ID, os.Getppid())
	if err != nil {
		return err
	}
	defer h.closeKeepers()
	folder := filepath.Join(dirs.State, "prefix")
	socket := filepath.Join(folder, "codex-"+rand.Text())
	listener, err := handoff.ListenAt(socket)
	if err != nil {
		return err
	}
	defer os.Remove(socket)
	go h.accept(listener)
	go removeDeadSockets(folder)

	server := exec.Command(codexProgram(), "exec-server", "--listen", "stdio")
	server.Args[0] = "codex"
	server.Stdout = os.Stdout
	server.Stderr = os.Stderr
	requests, err := server.StdinPipe()
	if err != nil {
		return err
	}
	if err := server.Start(); err != nil {
		return hint.Errorf("cannot start Codex's executor: %w", err).With("put codex on PATH")
	}
	failure := make(chan error, 1)
	go func() {
		failure <- divertRequests(os.Stdin, requests, []string{h.binary, client.Executed, socket})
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

// codexProgram is the very Codex that started this process, since the two must speak one protocol.
func codexProgram() string {
	parent := fmt.Sprintf("/proc/%d/exe", os.Getppid())
	path, err := os.Readlink(parent)
	if err != nil || !strings.HasPrefix(filepath.Base(path), "codex") {
		return "codex"
	}
	return parent
}

// divertRequests ends at a request that it cannot read, which might start a command.
func divertRequests(from io.Reader, to io.Writer, prefix []string) error {
	lines := bufio.NewReader(from)
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			line, err = codex.Divert(bytes.TrimSuffix(line, []byte("\n")), prefix)
		}
		if err == nil {
			_, err = to.Write(append(line, '\n'))
		}
		if err != nil {
			return err
		}
	}
}

// removeDeadSockets clears up after executors, which Codex kills as it ends.
func removeDeadSockets(folder string) {
	for _, path := range plan.Expand(folder, "codex-*") {
		info, err := os.Lstat(path)
		isSettled := err == nil && time.Since(info.ModTime()) > time.Minute // a new one may not be listening yet
		if isSettled && errors.Is(handoff.Knock(path), syscall.ECONNREFUSED) {
			_ = os.Remove(path)
		}
	}
}
