package handoff

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"picket/internal/base/strictjson"
	"picket/internal/confine/plan"
	"picket/internal/confine/profile"
)

const socketName = "socket"

// socket serves the commands of one session that have the same profile, and only they are shown its
// folder. Tokens get about, and a command must gain nothing with that of a less confined one.
type socket struct {
	path     string
	listener *net.UnixListener
}

func (s *Server) socketsFolder() string { return s.folder + "-sockets" }

func (s *Server) socketFor(p *profile.Profile) (*socket, error) {
	key, err := strictjson.Marshal(p)
	if err != nil {
		return nil, err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.sockets == nil {
		return nil, net.ErrClosed
	}
	if known := s.sockets[string(key)]; known != nil {
		return known, nil
	}
	opened := &socket{path: filepath.Join(s.socketsFolder(), rand.Text()[:12], socketName)}
	opened.listener, err = ListenAt(opened.path)
	if err != nil {
		return nil, err
	}
	s.sockets[string(key)] = opened
	s.calls.Go(func() { s.accept(opened) })
	return opened, nil
}

func (s *socket) close() {
	s.listener.Close()
	_ = os.RemoveAll(filepath.Dir(s.path))
}

// withAddress goes through the socket's folder, since an address holds only about a hundred bytes.
func withAddress(path string, use func(*net.UnixAddr) error) error {
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer folder.Close()
	return use(&net.UnixAddr{Name: fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), filepath.Base(path))})
}

// ListenAt listens at a path of any length, and leaves the socket there when it is closed.
func ListenAt(path string) (listener *net.UnixListener, err error) {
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

// Knock fails unless something listens at a path.
func Knock(path string) error {
	return withAddress(path, func(address *net.UnixAddr) error {
		conn, err := net.DialUnix("unix", nil, address)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

// removeDeadSockets clears up after supervisors that were killed. A new socket may not be listening yet.
func removeDeadSockets(folder string) {
	for _, path := range plan.Expand(folder, "*/"+socketName) {
		info, err := os.Lstat(path)
		if err != nil || time.Since(info.ModTime()) < time.Hour {
			continue
		}
		if errors.Is(Knock(path), syscall.ECONNREFUSED) {
			_ = os.RemoveAll(filepath.Dir(path))
		}
	}
}
