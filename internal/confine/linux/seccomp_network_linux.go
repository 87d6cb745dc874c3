package linux

import (
	"slices"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"picket/internal/confine/trap"
)

// socketTypeMask leaves a socket's type without its flags.
const socketTypeMask = 0xf

// interfaceQuestions are the ioctls that describe the machine's interfaces, of which a sealed socket knows nothing.
var interfaceQuestions = []uint32{
	unix.SIOCGIFCONF, unix.SIOCGIFNAME, unix.SIOCGIFINDEX, unix.SIOCGIFFLAGS, unix.SIOCGIFMTU, unix.SIOCGIFTXQLEN,
	unix.SIOCGIFADDR, unix.SIOCGIFNETMASK, unix.SIOCGIFBRDADDR, unix.SIOCGIFDSTADDR, unix.SIOCGIFHWADDR,
}

// connectionRules leave a command no way to another machine but connect and listen, which are reported.
// They go before the other rules of a filter. udp ends the making of a UDP socket.
func connectionRules(udp steps) steps {
	rename, _, _ := trap.Rename() // which git's shim would report to itself, if there could be a second listener
	return slices.Concat(
		whenAnyOf([]uint32{unix.SYS_CONNECT, unix.SYS_LISTEN, rename}, notify()),
		// With this flag, sending connects.
		whenAnyOf([]uint32{unix.SYS_SENDTO, unix.SYS_SENDMMSG}, withoutFastOpen(3)),
		when(bpf.JumpEqual, unix.SYS_SENDMSG, withoutFastOpen(2)),
		when(bpf.JumpEqual, unix.SYS_SETSOCKOPT, safeSocketOptions()),
		when(bpf.JumpEqual, unix.SYS_IOCTL, slices.Concat(
			load(argument(1)),
			whenAnyOf(interfaceQuestions, notify()),
			allow(),
		)),
		when(bpf.JumpEqual, unix.SYS_SOCKET, slices.Concat(
			load(argument(0)),
			whenAnyOf([]uint32{unix.AF_INET, unix.AF_INET6}, onlyTCPAndUDP(udp)),
			load(callNumber),
		)),
	)
}

func withoutFastOpen(flagsArgument uint32) steps {
	return slices.Concat(
		load(argument(flagsArgument)),
		when(bpf.JumpBitsSet, unix.MSG_FASTOPEN, fail(unix.EOPNOTSUPP)),
		allow(),
	)
}

// safeSocketOptions refuses source routes, which send a packet to another address than the one
// that was judged, and the option that puts a connection off until the first write.
func safeSocketOptions() steps {
	refusing := func(options ...uint32) steps {
		return slices.Concat(load(argument(2)), whenAnyOf(options, fail(unix.ENOPROTOOPT)), allow())
	}
	return slices.Concat(
		load(argument(1)),
		when(bpf.JumpEqual, unix.SOL_IP, refusing(unix.IP_OPTIONS)),
		when(bpf.JumpEqual, unix.SOL_IPV6, refusing(unix.IPV6_RTHDR, unix.IPV6_2292RTHDR, unix.IPV6_2292PKTOPTIONS)),
		when(bpf.JumpEqual, unix.SOL_TCP, refusing(unix.TCP_FASTOPEN_CONNECT)),
		allow(),
	)
}

func onlyTCPAndUDP(udp steps) steps {
	only := func(protocol uint32, then steps) steps {
		return slices.Concat(load(argument(2)), whenAnyOf([]uint32{0, protocol}, then), fail(unix.EPROTONOSUPPORT))
	}
	return slices.Concat(
		load(argument(1)),
		steps{bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: socketTypeMask}},
		when(bpf.JumpEqual, unix.SOCK_STREAM, only(unix.IPPROTO_TCP, allow())),
		when(bpf.JumpEqual, unix.SOCK_DGRAM, only(unix.IPPROTO_UDP, udp)),
		fail(unix.EPERM),
	)
}

func argument(n uint32) uint32 { return firstArgument + 8*n }

func notify() steps { return steps{bpf.RetConstant{Val: unix.SECCOMP_RET_USER_NOTIF}} }
