package linux

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// channel leads to a script that takes messages. Its reports come back the same way.
type channel struct{ *os.File }

// newChannel returns this process's end, and the script's.
func newChannel() (channel, *os.File, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return channel{}, nil, err
	}
	_ = unix.SetNonblock(pair[0], true) // for the deadlines
	return channel{os.NewFile(uintptr(pair[0]), "channel")}, os.NewFile(uintptr(pair[1]), "channel"), nil
}

// send starts the time that the script has for its reports.
func (c channel) send(data []byte, files ...*os.File) error {
	var descriptors []int
	for _, file := range files {
		descriptors = append(descriptors, int(file.Fd()))
	}
	raw, err := c.SyscallConn()
	if err != nil {
		return err
	}
	c.bePatient()
	var sendErr error
	err = raw.Control(func(fd uintptr) {
		sendErr = unix.Sendmsg(int(fd), data, unix.UnixRights(descriptors...), nil, unix.MSG_NOSIGNAL)
	})
	return errors.Join(err, sendErr)
}

func (c channel) bePatient() { _ = c.SetReadDeadline(time.Now().Add(scriptPatience)) }

func (c channel) next() (r report, err error) {
	if err := binary.Read(c, binary.NativeEndian, &r); err != nil {
		return r, fmt.Errorf("the sandbox was not set up: %w", err)
	}
	return r, nil
}

// isQuiet is true of a script that waits, and false of one that has ended.
func (c channel) isQuiet() bool {
	raw, err := c.SyscallConn()
	if err != nil {
		return false
	}
	stirred := 0
	err = raw.Control(func(fd uintptr) {
		stirred, _ = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
	})
	return err == nil && stirred <= 0
}

// receive waits for a message. Its files get the lowest free numbers.
func (s *script) receive(from int, into []byte, maxFiles int) {
	rights := make([]byte, unix.CmsgSpace(4*maxFiles))
	data := &unix.Iovec{Base: &into[0], Len: uint64(len(into))}
	message := &unix.Msghdr{Iov: data, Iovlen: 1, Control: &rights[0], Controllen: uint64(len(rights))}
	s.add(unix.SYS_RECVMSG, from, address(s, message), 0)
}

// closeAllBut is for a script that stays. A pipe of which it kept an end would never end for its reader.
func (s *script) closeAllBut(kept []int) {
	s.purpose = "close the supervisor's files"
	first := 0
	for _, fd := range slices.Sorted(slices.Values(kept)) {
		if fd > first {
			s.add(unix.SYS_CLOSE_RANGE, first, fd-1, 0)
		}
		first = fd + 1
	}
	s.add(unix.SYS_CLOSE_RANGE, first, -1, 0)
}

// moveAside frees a descriptor's number for the program's files. It passes over the zero register.
func (s *script) moveAside(fd register) register {
	if fd == 0 {
		return 0
	}
	moved := s.add(unix.SYS_FCNTL, fd, unix.F_DUPFD_CLOEXEC, firstSpareFD)
	s.add(unix.SYS_CLOSE, fd)
	return moved
}
