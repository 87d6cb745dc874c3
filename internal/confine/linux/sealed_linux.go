package linux

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"os"

	"golang.org/x/sys/unix"

	"picket/internal/confine/backend"
	"picket/internal/confine/profile"
)

// sealedNetwork is a network namespace that leads nowhere. A socket stays in the one in which it was made.
type sealedNetwork struct {
	namespace *userNamespace
}

func (*bubblewrap) SealNetwork(p *profile.Profile, searchPath string) (backend.SealedNetwork, error) {
	program, err := findBubblewrap(p, searchPath)
	if err != nil {
		return nil, err
	}
	namespace, err := newUserNamespace(program, nil, true)
	if err != nil {
		return nil, err
	}
	return &sealedNetwork{namespace: namespace}, nil
}

func (n *sealedNetwork) NameServer() (*os.File, error) {
	const dnsPort = 53
	sockets, err := n.make(func(s *script) []register {
		s.routeAllToLoopback()
		socket := s.add(unix.SYS_SOCKET, unix.AF_INET, unix.SOCK_DGRAM, 0)
		s.add(unix.SYS_SETSOCKOPT, socket, unix.SOL_IP, unix.IP_PKTINFO, address(s, new(int32(1))), 4)
		s.bindSocket(socket, netip.AddrPortFrom(netip.IPv4Unspecified(), dnsPort))
		return []register{socket}
	})
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(sockets[0]), "name server"), nil
}

func (n *sealedNetwork) UDPSockets(family, count int) ([]int, error) {
	return n.make(func(s *script) (sockets []register) {
		for range count {
			sockets = append(sockets, s.add(unix.SYS_SOCKET, family, unix.SOCK_DGRAM, 0))
		}
		return sockets
	})
}

func (n *sealedNetwork) Close() { n.namespace.close() }

// make runs calls in the network, and returns the descriptors that they name.
func (n *sealedNetwork) make(calls func(*script) []register) ([]int, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(pair[0])
	sender := os.NewFile(uintptr(pair[1]), "sockets")
	defer sender.Close()
	s := n.namespace.script()
	s.purpose = "make sockets that lead nowhere"
	s.add(unix.SYS_SETNS, n.namespace.network.Fd(), unix.CLONE_NEWNET)
	wanted := calls(s)
	s.send(sender, "sockets", wanted...)
	s.add(callReady)
	pid, err := s.start()
	if err != nil {
		return nil, err
	}
	waitFor(pid)
	rights := make([]byte, unix.CmsgSpace(4*len(wanted)))
	_, size, _, _, err := unix.Recvmsg(pair[0], make([]byte, 1), rights, unix.MSG_CMSG_CLOEXEC|unix.MSG_DONTWAIT)
	if err != nil {
		return nil, err
	}
	messages, err := unix.ParseSocketControlMessage(rights[:size])
	if err != nil || len(messages) != 1 {
		return nil, errors.Join(err, unix.EMFILE)
	}
	return unix.ParseUnixRights(&messages[0])
}

// routeAllToLoopback makes every IPv4 address the network's own, so that a client finds the name server
// wherever it looks for one. That keeps names working when a new resolv.conf has displaced the sandbox's.
func (s *script) routeAllToLoopback() {
	const loopbackIndex = 1
	const create = unix.NLM_F_REQUEST | unix.NLM_F_CREATE
	type routeRequest struct {
		Header    unix.NlMsghdr
		Route     unix.RtMsg
		Device    unix.RtAttr
		Index     uint32
		Source    unix.RtAttr
		OwnNumber [4]byte
	}
	size := binary.Size(routeRequest{})
	request := &routeRequest{
		Header: unix.NlMsghdr{Len: uint32(size), Type: unix.RTM_NEWROUTE, Flags: create},
		Route: unix.RtMsg{
			Family: unix.AF_INET, Table: unix.RT_TABLE_LOCAL, Scope: unix.RT_SCOPE_HOST, Type: unix.RTN_LOCAL,
		},
		Device:    unix.RtAttr{Len: unix.SizeofRtAttr + 4, Type: unix.RTA_OIF},
		Index:     loopbackIndex,
		Source:    unix.RtAttr{Len: unix.SizeofRtAttr + 4, Type: unix.RTA_PREFSRC},
		OwnNumber: [4]byte{127, 0, 0, 1},
	}
	netlink := s.add(unix.SYS_SOCKET, unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_ROUTE)
	s.add(unix.SYS_WRITE, netlink, address(s, request), size)
}
