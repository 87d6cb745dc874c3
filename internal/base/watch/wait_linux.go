package watch

import "golang.org/x/sys/unix"

// Wait returns once there may be something to drain. It can be called beside the other methods, but not Close.
func (w *Watcher) Wait() {
	_, _ = unix.Poll([]unix.PollFd{{Fd: int32(w.fd), Events: unix.POLLIN}}, -1) // an early return costs a look
}
