package renames

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"picket/internal/confine/handoff/shim"
	"picket/internal/confine/trap"
)

// signalled is what a shell adds to the number of the signal that ended a command.
const signalled = 128

// Run runs a program on this process's streams and returns its exit status. If the kernel
// cannot report its renames, or already reports them to a stranger, nothing is started
// and the error wraps [errors.ErrUnsupported].
func Run(program Program, handle Handler) (int, error) {
	signals := make(chan os.Signal, 1)
	for _, passed := range []os.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT} {
		if !signal.Ignored(passed) {
			signal.Notify(signals, passed)
		}
	}
	defer signal.Stop(signals)
	ended, announceEnd, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer ended.Close()

	c := &child{}
	started := make(chan error)
	go func() {
		defer announceEnd.Close()
		runtime.LockOSThread() // for good, since the filter stays on the thread
		err := c.start(program)
		started <- err
		if err == nil {
			c.wait()
		}
	}()
	if err := <-started; err != nil {
		return 0, err
	}
	go func() {
		for received := range signals {
			_ = unix.Kill(c.pid, received.(syscall.Signal))
		}
	}()
	c.source.serve(handle, int(ended.Fd()))
	if hasChildren() {
		err = c.source.leaveTo(program.Lingerer)
	}
	return c.status, err
}

// source reports the renames of what this process starts.
type source interface {
	// serve answers until the descriptor stop can be read.
	serve(handle Handler, stop int)
	leaveTo(lingerer string) error
}

type child struct {
	source source
	pid    int
	status int
}

func (c *child) start(program Program) error {
	if ahead := program.Started; ahead != nil {
		c.source = subscription(ahead.Renames)
		c.pid = ahead.PID
		return nil
	}
	socket, err := shim.Subscribe()
	c.source = subscription(socket)
	if err != nil {
		c.source, err = listen()
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errors.ErrUnsupported, err)
	}
	c.pid, err = shim.Spawn(program.Path, program.Argv, program.Env)
	return err
}

// wait also collects the orphans that end meanwhile.
func (c *child) wait() {
	var status unix.WaitStatus
	for {
		pid, err := unix.Wait4(-1, &status, 0, nil)
		if pid == c.pid || errors.Is(err, unix.ECHILD) {
			break
		}
	}
	c.status = status.ExitStatus()
	if status.Signaled() {
		c.status = signalled + int(status.Signal())
	}
}

func hasChildren() bool {
	for {
		pid, err := unix.Wait4(-1, nil, unix.WNOHANG, nil)
		if pid <= 0 {
			return !errors.Is(err, unix.ECHILD)
		}
	}
}

// leaveTo has another process serve what the program left running, such as git gc. With nobody
// listening, its every rename would fail.
func (l ownListener) leaveTo(lingerer string) error {
	const closed = ^uintptr(0)
	_, err := syscall.ForkExec(lingerer, []string{lingerer}, &syscall.ProcAttr{
		Dir:   "/",
		Files: []uintptr{uintptr(l.Listener), closed, closed},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	return err
}

// Linger lets every rename through, until the last process that reports them has ended.
func Linger() {
	trap.Listener(0).Serve(trap.Never, (*trap.Call).Continue)
}
