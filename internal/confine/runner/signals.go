package runner

import (
	"os"
	"os/signal"
	"syscall"

	"picket/internal/confine/backend"
	"picket/internal/confine/handoff"
)

// forwarder passes this process's signals to a command's process group, as a terminal would.
type forwarder struct {
	received    chan os.Signal
	interrupted bool // by Ctrl-C
}

func forwardSignals() *forwarder {
	f := &forwarder{received: make(chan os.Signal, 8)}
	for _, sig := range []os.Signal{
		syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2,
		syscall.SIGWINCH, syscall.SIGTSTP, syscall.SIGCONT,
	} {
		if !signal.Ignored(sig) { // as under nohup, which the command inherits
			signal.Notify(f.received, sig)
		}
	}
	return f
}

// waitFor passes signals on until the process ends.
func (f *forwarder) waitFor(process backend.Process, reapUntil func(pid int) syscall.WaitStatus) syscall.WaitStatus {
	ended := make(chan syscall.WaitStatus)
	go func() { ended <- reapUntil(process.ID()) }()
	for {
		select {
		case status := <-ended:
			return status
		case received := <-f.received:
			f.forward(received.(syscall.Signal), process)
		}
	}
}

func (f *forwarder) forward(sig syscall.Signal, process backend.Process) {
	if sig == syscall.SIGINT {
		f.interrupted = true
	}
	if sig == syscall.SIGTSTP { // which a group in another session would ignore
		_ = syscall.Kill(-process.Group(), syscall.SIGSTOP)
		_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
		return
	}
	if err := syscall.Kill(-process.Group(), sig); err != nil {
		_ = syscall.Kill(process.ID(), sig) // the command has not started yet
	}
}

// endLikeTheCommand dies of the Ctrl-C that ended the command. A shell that
// sees a mere exit status goes on with its loop or script.
func (f *forwarder) endLikeTheCommand(exitCode int) {
	if f.interrupted && exitCode == handoff.Signalled+int(syscall.SIGINT) {
		signal.Reset(syscall.SIGINT)
		_ = raise(syscall.SIGINT) // failing that, the status says it
	}
}
