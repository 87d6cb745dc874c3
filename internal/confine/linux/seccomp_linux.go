package linux

import (
	"fmt"
	"runtime"
	"slices"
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

// x32Calls is the bit that marks a call of the x32 interface, which has numbers of its own.
const x32Calls = 0x4000_0000

type seccompFilter []bpf.RawInstruction

// callFilter refuses the system calls that lead round the rest of the sandbox:
// a new user namespace, in which mount points can be renamed; the user's kernel
// keyrings; and sockets of other families than those given, which io_uring
// could open too. The network's rules, which may be nil, come first.
func callFilter(network steps, families ...uint32) (seccompFilter, error) {
	arch, err := auditArch()
	if err != nil {
		return nil, err
	}
	noUserNamespace := slices.Concat(
		load(firstArgument),
		when(bpf.JumpBitsSet, unix.CLONE_NEWUSER, fail(unix.EPERM)),
		allow(),
	)
	onlyFamilies := slices.Concat(
		load(firstArgument),
		whenAnyOf(families, allow()),
		fail(unix.ENETUNREACH),
	)
	// clone3 keeps its flags where a filter cannot look; callers fall back on clone.
	refused := []uint32{
		unix.SYS_CLONE3, unix.SYS_SETNS, unix.SYS_IO_URING_SETUP,
		unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY,
	}
	return assemble(slices.Concat(
		load(callArch),
		when(bpf.JumpNotEqual, arch, fail(unix.ENOSYS)),
		load(callNumber),
		when(bpf.JumpBitsSet, x32Calls, fail(unix.ENOSYS)),
		network,
		whenAnyOf(refused, fail(unix.ENOSYS)),
		whenAnyOf([]uint32{unix.SYS_CLONE, unix.SYS_UNSHARE}, noUserNamespace),
		when(bpf.JumpEqual, unix.SYS_SOCKET, onlyFamilies),
		allow(),
	))
}

func assemble(program steps) (seccompFilter, error) { return bpf.Assemble(program) }

func auditArch() (uint32, error) {
	switch runtime.GOARCH {
	case "amd64":
		return unix.AUDIT_ARCH_X86_64, nil
	case "arm64":
		return unix.AUDIT_ARCH_AARCH64, nil
	case "riscv64":
		return unix.AUDIT_ARCH_RISCV64, nil
	}
	return 0, fmt.Errorf("the sandbox does not support %s", runtime.GOARCH)
}

// steps is a piece of a filter's program.
type steps = []bpf.Instruction

func load(offset uint32) steps { return steps{bpf.LoadAbsolute{Off: offset, Size: 4}} }

func allow() steps { return steps{bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}} }

func fail(errno unix.Errno) steps {
	return steps{bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(errno)}}
}

func when(test bpf.JumpTest, value uint32, then steps) steps {
	return append(steps{bpf.JumpIf{Cond: test, Val: value, SkipFalse: uint8(len(then))}}, then...)
}

func whenAnyOf(values []uint32, then steps) steps {
	var all steps
	for _, value := range values {
		all = append(all, when(bpf.JumpEqual, value, then)...)
	}
	return all
}

func (f seccompFilter) program() *unix.SockFprog {
	return &unix.SockFprog{Len: uint16(len(f)), Filter: (*unix.SockFilter)(unsafe.Pointer(&f[0]))}
}

func (s *script) loadFilter(f seccompFilter) {
	s.purpose = "filter system calls"
	s.add(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, address(s, f.program()))
}

// load applies to the calling thread alone.
func (f seccompFilter) load() error {
	program := f.program()
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(program)))
	if errno != 0 {
		return fmt.Errorf("cannot filter system calls: %w", errno)
	}
	return nil
}
