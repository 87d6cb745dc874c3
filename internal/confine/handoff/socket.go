package handoff

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"picket/internal/confine/plan"
)

// withAddress goes through the socket's folder, since an address holds only about a hundred bytes.
func withAddress(path string, use func(*net.UnixAddr) error) error {
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer folder.Close()
	return use(&net.UnixAddr{Name: fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), filepath.Base(path))})
}

func listenAt(path string) (listener *net.UnixListener, err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	err = withAddress(path, func(address *net.UnixAddr) (err error) {
		listener, err = net.ListenUnix("unix", address)
		return err
	})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	return listener, nil
}

// removeDeadSockets clears up after supervisors that were killed. A new socket may not be listening yet.
func removeDeadSockets(folder string) {
	for _, path := range plan.Expand(folder, "*.sock") {
		info, err := os.Lstat(path)
		if err != nil || time.Since(info.ModTime()) < time.Hour {
			continue
		}
		err = withAddress(path, func(address *net.UnixAddr) error {
			conn, err := net.DialUnix("unix", nil, address)
			if err != nil {
				return err
			}
			return conn.Close()
		})
		if errors.Is(err, syscall.ECONNREFUSED) {
			_ = os.Remove(path)
		}
	}
}
