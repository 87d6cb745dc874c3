package runner

import (
	"context"
	"syscall"

	"picket/internal/confine/backend"
)

// waitFor passes the caller's signals on until the process ends.
func (f *foreground) waitFor(process backend.Process) syscall.WaitStatus {
	ended := make(chan syscall.WaitStatus)
	go func() { ended <- f.handOffs.reapUntil(process.ID()) }()
	for {
		select {
		case status := <-ended:
			return status
		case received := <-f.Signals:
			forward(received, process)
			if received == syscall.SIGTSTP && f.Stop != nil {
				f.Stop()
			}
		}
	}
}

// forward signals a command's process group, as a terminal would.
func forward(sig syscall.Signal, process backend.Process) {
	if sig == syscall.SIGTSTP { // which a group in another session would ignore
		sig = syscall.SIGSTOP
	}
	if err := syscall.Kill(-process.Group(), sig); err != nil {
		_ = syscall.Kill(process.ID(), sig) // the command has not started yet
	}
}

// untilInterrupted returns a context that ends at a signal which asks the caller to end.
func (f *foreground) untilInterrupted() (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case received := <-f.Signals:
				if asksToEnd(received) {
					cancel()
				}
			}
		}
	}()
	return ctx, cancel
}

func asksToEnd(sig syscall.Signal) bool {
	switch sig {
	case syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGKILL:
		return true
	default:
		return false
	}
}
