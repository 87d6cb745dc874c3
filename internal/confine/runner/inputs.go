package runner

import (
	"encoding/binary"
	"errors"
	"os"
	"syscall"
)

// A command's input is an open file, so it travels beside its request: on a socket
// that leads from a [Keeper] straight to the process that serves the session.
const (
	// inputsVariable is set in a process that has that socket.
	inputsVariable = "PICKET_KEEPER_INPUTS"
	// Its number in the supervisor, and in the session's process.
	supervisorsInputsFD = 3
	sessionsInputsFD    = 5

	idSize = 8
)

var errNoInput = errors.New("the command's input did not arrive")

func newInputs() (sending, receiving *os.File, err error) {
	one, other, err := SocketPair(syscall.SOCK_DGRAM)
	if err != nil {
		return nil, nil, err
	}
	return os.NewFile(uintptr(one), "inputs"), os.NewFile(uintptr(other), "inputs"), nil
}

// SocketPair returns two connected sockets that no child inherits.
func SocketPair(kind int) (one, other int, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	ends, err := syscall.Socketpair(syscall.AF_UNIX, kind, 0)
	if err != nil {
		return 0, 0, err
	}
	syscall.CloseOnExec(ends[0])
	syscall.CloseOnExec(ends[1])
	return ends[0], ends[1], nil
}

// inheritedInputs is nil if this process was given no such socket.
func inheritedInputs(fd int) *os.File {
	if os.Getenv(inputsVariable) == "" {
		return nil
	}
	syscall.CloseOnExec(fd)
	return os.NewFile(uintptr(fd), "inputs")
}

func sendInput(inputs *os.File, id int, input *os.File) error {
	message := binary.BigEndian.AppendUint64(nil, uint64(id))
	return syscall.Sendmsg(int(inputs.Fd()), message, syscall.UnixRights(int(input.Fd())), nil, 0)
}

// receiveInput does not wait, since an input is sent before its request. It drops those of requests that were refused.
func receiveInput(inputs *os.File, id int) (*os.File, error) {
	message := make([]byte, idSize)
	control := make([]byte, syscall.CmsgSpace(4))
	for inputs != nil {
		_, size, _, _, err := syscall.Recvmsg(int(inputs.Fd()), message, control, syscall.MSG_DONTWAIT)
		if err != nil {
			break
		}
		messages, _ := syscall.ParseSocketControlMessage(control[:size]) // the kernel wrote it
		if len(messages) == 0 {
			break
		}
		descriptors, _ := syscall.ParseUnixRights(&messages[0])
		syscall.CloseOnExec(descriptors[0])
		input := os.NewFile(uintptr(descriptors[0]), "input")
		if binary.BigEndian.Uint64(message) == uint64(id) {
			return input, nil
		}
		input.Close()
	}
	return nil, errNoInput
}
