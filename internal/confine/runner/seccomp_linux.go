package runner

import (
	"encoding/binary"
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// Offsets into the kernel's seccomp_data.
const (
	callNumber    = 0
	callArch      = 4
	firstArgument = 16
)

// callFilter refuses the system calls that lead round the rest of the sandbox:
// a new user namespace, in which mount points can be renamed; the user's kernel
// keyrings; and sockets of other families than those given, which io_uring
// could open too.
func callFilter(families ...uint32) ([]bpf.RawInstruction, error) {
	arch, known := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64, "riscv64": unix.AUDIT_ARCH_RISCV64}[runtime.GOARCH]
	if !known {
		return nil, fmt.Errorf("the sandbox does not support %s", runtime.GOARCH)
	}
	const x32Calls = 0x4000_0000
	load := func(offset uint32) bpf.Instruction { return bpf.LoadAbsolute{Off: offset, Size: 4} }
	fail := func(errno unix.Errno) bpf.Instruction {
		return bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(errno)}
	}
	allow := bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}
	when := func(test bpf.JumpTest, value uint32, then ...bpf.Instruction) []bpf.Instruction {
		return append([]bpf.Instruction{bpf.JumpIf{Cond: test, Val: value, SkipFalse: uint8(len(then))}}, then...)
	}

	program := append([]bpf.Instruction{load(callArch)}, when(bpf.JumpNotEqual, arch, fail(unix.ENOSYS))...)
	program = append(append(program, load(callNumber)), when(bpf.JumpBitsSet, x32Calls, fail(unix.ENOSYS))...)
	// clone3 keeps its flags where a filter cannot look; callers fall back on clone.
	for _, call := range []uint32{unix.SYS_CLONE3, unix.SYS_SETNS, unix.SYS_IO_URING_SETUP, unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY} {
		program = append(program, when(bpf.JumpEqual, call, fail(unix.ENOSYS))...)
	}
	noUserNamespace := append(append([]bpf.Instruction{load(firstArgument)}, when(bpf.JumpBitsSet, unix.CLONE_NEWUSER, fail(unix.EPERM))...), allow)
	for _, call := range []uint32{unix.SYS_CLONE, unix.SYS_UNSHARE} {
		program = append(program, when(bpf.JumpEqual, call, noUserNamespace...)...)
	}
	sockets := []bpf.Instruction{load(firstArgument)}
	for _, family := range families {
		sockets = append(sockets, when(bpf.JumpEqual, family, allow)...)
	}
	program = append(program, when(bpf.JumpEqual, unix.SYS_SOCKET, append(sockets, fail(unix.ENETUNREACH))...)...)
	return bpf.Assemble(append(program, allow))
}

func encodeFilter(filter []bpf.RawInstruction) ([]byte, error) {
	return binary.Append(nil, binary.NativeEndian, filter)
}

// loadFilter applies to the calling thread alone.
func loadFilter(filter []bpf.RawInstruction) error {
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: (*unix.SockFilter)(unsafe.Pointer(&filter[0]))}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return fmt.Errorf("cannot filter system calls: %w", errno)
	}
	return nil
}
