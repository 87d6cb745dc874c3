package filter

import (
	"encoding/binary"
	"net"
	"runtime"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"picket/internal/confine/trap"
)

// Programs, Java's above all, ask about the machine's interfaces through a UDP socket.
// A sealed one knows only of loopback, so the supervisor asks in its place.

// The sizes of the kernel's ifreq and ifconf, and the place of the latter's pointer.
const (
	requestSize = 40
	listSize    = 16
	listPointer = 8
)

const maxListBytes = 1024 * requestSize

// describeInterfaces answers an ioctl. Only those that change nothing are reported.
func describeInterfaces(call *trap.Call) {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		call.Continue()
		return
	}
	defer unix.Close(socket)
	describe := describeInterface
	if uint32(call.Arg(1)) == unix.SIOCGIFCONF {
		describe = listInterfaces
	}
	if describe(call, socket) {
		call.End(0)
	} else {
		call.Continue() // the sealed socket has the error to give
	}
}

func describeInterface(call *trap.Call, socket int) (ok bool) {
	var request [requestSize]byte
	if !readArgument(call, request[:]) {
		return false
	}
	operation := uint32(call.Arg(1))
	name, _, _ := strings.Cut(unix.ByteSliceToString(request[:unix.IFNAMSIZ]), ":")
	if operation != unix.SIOCGIFNAME {
		// For root, the kernel would load a module of a name that it does not know.
		if _, err := net.InterfaceByName(name); err != nil {
			return false
		}
	}
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(socket), uintptr(operation), uintptr(unsafe.Pointer(&request)))
	return errno == 0 && call.Write(call.Arg(2), request[:]) == nil
}

func listInterfaces(call *trap.Call, socket int) (ok bool) {
	var given [listSize]byte
	if !readArgument(call, given[:]) {
		return false
	}
	room := min(binary.NativeEndian.Uint32(given[:]), maxListBytes)
	callersBuffer := binary.NativeEndian.Uint64(given[listPointer:])
	buffer := make([]byte, room+1)
	list := struct {
		size   uint32
		buffer *byte
	}{size: room}
	if callersBuffer != 0 { // without one, the call tells the size
		list.buffer = &buffer[0]
	}
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(socket), unix.SIOCGIFCONF, uintptr(unsafe.Pointer(&list)))
	runtime.KeepAlive(buffer)
	if errno != 0 {
		return false
	}
	if callersBuffer != 0 && call.Write(callersBuffer, buffer[:list.size]) != nil {
		return false
	}
	return call.Write(call.Arg(2), binary.NativeEndian.AppendUint32(nil, list.size)) == nil
}

func readArgument(call *trap.Call, whole []byte) (ok bool) {
	size, err := call.Read(call.Arg(2), whole)
	return err == nil && size == len(whole)
}
