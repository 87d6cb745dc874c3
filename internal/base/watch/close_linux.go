package watch

import (
	"context"
	"os"

	"golang.org/x/sys/unix"
)

// OnClose calls f at once, and then whenever the writer of a file that is still in
// the folder has closed it or died. It returns nil when the context ends.
func OnClose(ctx context.Context, folder string, f func()) error {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return err
	}
	events := os.NewFile(uintptr(fd), "inotify")
	defer events.Close()
	if _, err := unix.InotifyAddWatch(fd, folder, unix.IN_CLOSE_WRITE|unix.IN_EXCL_UNLINK); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { events.Close() })()
	buffer := make([]byte, 4<<10)
	for err == nil {
		f()
		_, err = events.Read(buffer)
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}
