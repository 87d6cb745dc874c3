package run

import (
	"errors"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"picket/internal/serve/run/client"
)

// foregroundLook is how often a background job looks whether it may take waiting input. No signal tells of an fg.
const foregroundLook = 100 * time.Millisecond

// holdInputBack puts a pipe in the terminal's place as standard input. The command has a session
// of its own, so the kernel would let it read what is typed for the shell.
func holdInputBack() error {
	terminal, err := unix.FcntlInt(uintptr(syscall.Stdin), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return err
	}
	input, feed, err := os.Pipe()
	if err != nil {
		return err
	}
	defer input.Close()
	if err := unix.Dup2(int(input.Fd()), syscall.Stdin); err != nil {
		return err
	}
	go feedInForeground(terminal, feed)
	return nil
}

// feedInForeground reads only what is there, since a read that waits would stop this process after a bg.
func feedInForeground(terminal int, feed *os.File) {
	defer feed.Close()
	typed := make([]byte, 4096)
	for {
		_, err := unix.Poll([]unix.PollFd{{Fd: int32(terminal), Events: unix.POLLIN}}, -1)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if client.IsInBackground(terminal) {
			time.Sleep(foregroundLook)
			continue
		}
		size, _ := unix.Read(terminal, typed)
		if size <= 0 {
			return
		}
		if _, err := feed.Write(typed[:size]); err != nil {
			return
		}
	}
}
