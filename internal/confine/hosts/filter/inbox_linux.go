package filter

import (
	"net"
	"os"

	"golang.org/x/sys/unix"

	"picket/internal/base/hint"
	"picket/internal/confine/profile"
	"picket/internal/confine/trap"
)

// inbox receives, for each start of a filtered command, what the supervisor is to serve.
type inbox struct {
	sender   *os.File
	receiver *net.UnixConn
	closed   int // an eventfd, which can be read once the supervisor is closed
}

func (s *Supervisor) openInbox() (*inbox, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	in := &inbox{sender: os.NewFile(uintptr(pair[0]), "inbox")}
	receiver := os.NewFile(uintptr(pair[1]), "inbox")
	defer receiver.Close()
	conn, err := net.FileConn(receiver)
	if err != nil {
		return nil, err
	}
	in.receiver = conn.(*net.UnixConn)
	if in.closed, err = unix.Eventfd(0, unix.EFD_CLOEXEC); err != nil {
		return nil, err
	}
	go s.receive(in)
	return in, nil
}

// close leaves the eventfd open, since a watcher may still be about to look at it.
func (in *inbox) close() {
	_, _ = unix.Write(in.closed, []byte{1, 0, 0, 0, 0, 0, 0, 0})
	in.receiver.Close()
	in.sender.Close()
}

func (s *Supervisor) receive(in *inbox) {
	token := make([]byte, 64)
	rights := make([]byte, unix.CmsgSpace(4))
	for {
		size, rightsSize, _, _, err := in.receiver.ReadMsgUnix(token, rights)
		if err != nil || size == 0 {
			return
		}
		messages, _ := unix.ParseSocketControlMessage(rights[:rightsSize])
		for _, message := range messages {
			fds, _ := unix.ParseUnixRights(&message)
			for _, fd := range fds {
				go s.serve(string(token[:size]), fd, in.closed)
			}
		}
	}
}

// serve closes the descriptor when it is done. The command can then connect to nothing.
func (s *Supervisor) serve(token string, fd, stop int) {
	t := s.ticket(token)
	if t == nil {
		unix.Close(fd)
		return
	}
	_, err := t.equip()
	switch {
	case err != nil:
		t.note(hint.Text(err))
		unix.Close(fd)
	case t.filtering.How == profile.FilterConnections:
		t.watch(trap.Listener(fd), stop)
	default:
		socket := os.NewFile(uintptr(fd), "proxy")
		listener, err := net.FileListener(socket)
		socket.Close()
		if err == nil {
			t.serveProxyAt(listener)
		}
	}
}
