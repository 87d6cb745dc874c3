package handoff

import (
	"errors"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"picket/internal/confine/handoff/shim"
)

// This file runs in the sandbox.

// RunShim does what package shim has left to do, and exits. It returns at once if this process is no shim.
func RunShim(programs func() []Program) {
	s := shim.Active
	if s == nil {
		return
	}
	if s.Pending != nil {
		s.Finish(wait(s.Pending))
	}
	all := programs()
	i := slices.IndexFunc(all, func(p Program) bool { return p.Name == s.Name && p.Inside != nil })
	if i < 0 {
		s.Finish(Reply{}, errors.New("picket has been replaced by another version, so start a new session"))
	}
	reply, err := all[i].Inside(s)
	if reply.Message != "" {
		reply.Message = forReader(shim.Ticket(), reply.Message)
	}
	s.Finish(reply, err)
}

// Request makes a hand-off from a program's Inside, and passes signals on until it ends. The files
// begin with [shim.Streams] or others in their place. A refusal is a reply with a status and a message.
func Request(name string, args []string, files []shim.File) (Reply, error) {
	conn, err := shim.Send(name, args, files)
	if err != nil {
		return Reply{}, err
	}
	defer conn.Close()
	reply, ended, err := conn.Next()
	if ended || err != nil {
		return reply, err
	}
	return wait(conn)
}

// wait passes signals on to a program that has started.
func wait(conn *shim.Conn) (Reply, error) {
	signals := make(chan os.Signal, 8)
	for _, passed := range passedSignals {
		if !signal.Ignored(passed) {
			signal.Notify(signals, passed)
		}
	}
	interrupted := make(chan bool)
	go func() {
		sawInterrupt := false
		for received := range signals {
			sawInterrupt = sawInterrupt || received == syscall.SIGINT
			conn.Signal(received.(syscall.Signal))
		}
		interrupted <- sawInterrupt
	}()
	reply, err := conn.Wait()
	signal.Stop(signals)
	close(signals)
	// A shell that sees a mere exit status after Ctrl-C goes on with its script.
	if <-interrupted && reply.Status == Signalled+int(syscall.SIGINT) {
		_ = syscall.Kill(os.Getpid(), syscall.SIGINT)
		time.Sleep(time.Second) // another thread takes the signal
	}
	return reply, err
}
