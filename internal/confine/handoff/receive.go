package handoff

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"syscall"
	"time"

	"picket/internal/confine/handoff/shim"
)

// requestTime is how long a shim may take to send its request.
const requestTime = 10 * time.Second

// passedSignals are those that a shim passes on.
var passedSignals = []os.Signal{
	syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2,
	syscall.SIGWINCH,
}

// Receive reads a request, and returns its files by their numbers.
func Receive(conn *net.UnixConn) (shim.Request, []*os.File, error) {
	_ = conn.SetReadDeadline(time.Now().Add(requestTime))
	header := make([]byte, shim.HeaderSize)
	control := make([]byte, syscall.CmsgSpace(4*shim.MaxFiles))
	n, controlSize, _, _, err := conn.ReadMsgUnix(header, control)
	if err != nil {
		return shim.Request{}, nil, err
	}
	received := filesIn(control[:controlSize])
	request, err := readRequest(conn, header, n)
	var files []*os.File
	if err == nil {
		files, err = arrange(received, request.Files)
	}
	if err != nil {
		closeAll(received)
		return request, nil, fmt.Errorf("the request is not readable: %w", err)
	}
	return request, files, conn.SetReadDeadline(time.Time{})
}

func readRequest(conn io.Reader, header []byte, filled int) (shim.Request, error) {
	if _, err := io.ReadFull(conn, header[filled:]); err != nil {
		return shim.Request{}, err
	}
	kind, size := shim.ParseHeader(header)
	if kind != shim.Requested {
		return shim.Request{}, errors.New("it is of another version of Picket, so start a new session")
	}
	if size > shim.MaxFrame {
		return shim.Request{}, errors.New("it passes the limit of 4 MiB")
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(conn, body); err != nil {
		return shim.Request{}, err
	}
	return shim.ParseRequest(body)
}

func filesIn(control []byte) []*os.File {
	var files []*os.File
	messages, _ := syscall.ParseSocketControlMessage(control) // the kernel wrote it
	for _, message := range messages {
		descriptors, _ := syscall.ParseUnixRights(&message)
		for _, fd := range descriptors {
			files = append(files, os.NewFile(uintptr(fd), "a file of the command"))
		}
	}
	return files
}

// arrange refuses a folder, through which a program could reach files by another way than its own view of them.
func arrange(received []*os.File, numbers []int) ([]*os.File, error) {
	if len(received) != len(numbers) {
		return nil, errors.New("its files do not match their numbers")
	}
	files := make([]*os.File, slices.Max(append(numbers, syscall.Stderr))+1)
	for i, file := range received {
		info, err := file.Stat()
		if err != nil || info.IsDir() {
			return nil, errors.New("one of its files is a folder")
		}
		if isMerePath(file) {
			return nil, errors.New("one of its files is not open for reading or writing")
		}
		if files[numbers[i]] != nil {
			file.Close() // an argument named it twice
			continue
		}
		files[numbers[i]] = file
	}
	if slices.Contains(files[:syscall.Stderr+1], nil) {
		return nil, errors.New("it lacks one of the three streams")
	}
	return files, nil
}

func closeAll(files []*os.File) {
	for _, file := range files {
		file.Close()
	}
}

// readSignals returns when the shim has ended.
func readSignals(conn io.Reader, signals chan<- syscall.Signal) {
	var number [1]byte
	for {
		if _, err := conn.Read(number[:]); err != nil {
			return
		}
		signal := syscall.Signal(number[0])
		if !slices.Contains(passedSignals, os.Signal(signal)) {
			continue
		}
		select {
		case signals <- signal:
		default: // as the kernel merges those that are pending
		}
	}
}
