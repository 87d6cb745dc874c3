package run

import (
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"

	"picket/internal/confine/handoff"
	"picket/internal/confine/runner"
)

// forwarder passes this process's signals on.
type forwarder struct {
	interrupted atomic.Bool // by Ctrl-C
}

func (f *forwarder) start(forward func(syscall.Signal)) {
	received := make(chan os.Signal, 8)
	for _, sig := range []os.Signal{
		syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2,
		syscall.SIGWINCH, syscall.SIGTSTP, syscall.SIGCONT,
	} {
		if !signal.Ignored(sig) { // as under nohup, which the command inherits
			signal.Notify(received, sig)
		}
	}
	go func() {
		var mode terminalMode
		for sig := range received {
			switch sig {
			case syscall.SIGINT:
				f.interrupted.Store(true)
			case syscall.SIGTSTP:
				mode.save()
			case syscall.SIGCONT:
				if mode.restore() {
					forward(syscall.SIGWINCH) // so that it draws its screen again
				}
			}
			forward(sig.(syscall.Signal))
		}
	}()
}

// stopSelf follows a command that was told to stop, so that the shell gets the terminal back.
func stopSelf() { _ = syscall.Kill(os.Getpid(), syscall.SIGSTOP) }

// endLikeTheCommand dies of the Ctrl-C that ended the command. A shell that
// sees a mere exit status goes on with its loop or script.
func (f *forwarder) endLikeTheCommand(status int) {
	if f.interrupted.Load() && status == handoff.Signalled+int(syscall.SIGINT) {
		signal.Reset(syscall.SIGINT)
		_ = runner.Raise(syscall.SIGINT) // failing that, the status says it
	}
}
