package linux

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"golang.org/x/sys/unix"
)

// closeNetwork has bubblewrap make a network that is only a loopback. Nothing else makes one.
const closeNetwork = "--unshare-net"

// joinClosedNetwork moves the calling thread to the session's closed network.
func (b *bubblewrap) joinClosedNetwork(program string) error {
	if b.closedNetwork == nil {
		network, err := openClosedNetwork(program)
		if err != nil {
			return err
		}
		b.closedNetwork = network
	}
	return unix.Setns(int(b.closedNetwork.Fd()), unix.CLONE_NEWNET)
}

// openClosedNetwork keeps the network of a sandbox that ends at once.
func openClosedNetwork(program string) (*os.File, error) {
	maker := exec.Command(program, "--unshare-user", closeNetwork, "--json-status-fd", "1", "--block-fd", "0",
		"--ro-bind", "/", "/", "--", program, "--version")
	maker.Env = []string{}
	var stderr bytes.Buffer
	maker.Stderr = &stderr
	unblock, err := maker.StdinPipe()
	if err != nil {
		return nil, err
	}
	status, err := maker.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := maker.Start(); err != nil {
		return nil, err
	}
	network, openErr := os.Open(fmt.Sprintf("/proc/%d/ns/net", readChildID(bufio.NewReader(status))))
	unblock.Close()
	// Only its success shows that the loopback is up, and that the id was still its child's.
	if err := maker.Wait(); err != nil {
		network.Close()
		return nil, errors.New(complaint(stderr.Bytes(), err))
	}
	return network, openErr
}
