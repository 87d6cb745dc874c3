package linux

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// userNamespace is one that bubblewrap has made and left. Some systems let no
// other program make one; joining it takes only being its owner.
type userNamespace struct {
	user    *os.File
	network *os.File // only a loopback; nil unless it was asked for
	// fileLimit is what this process was given. Go raises its own, and tells only the programs that it starts.
	fileLimit unix.Rlimit
}

// The numbers at which bubblewrap gets its files.
const (
	blockFD  = "0"
	statusFD = "1"
	infoFD   = "3"
)

const bubblewrapPatience = 30 * time.Second

// newUserNamespace keeps the namespaces of a sandbox that ends at once. The parent may be nil.
func newUserNamespace(bwrap string, parent *userNamespace, withNetwork bool) (*userNamespace, error) {
	blocked, unblock, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer unblock.Close()
	defer blocked.Close()
	output, outputEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer output.Close()
	pid, err := startBubblewrap(bwrap, parent, withNetwork, []*os.File{blocked, outputEnd, outputEnd, outputEnd})
	outputEnd.Close()
	if err != nil {
		return nil, err
	}
	_ = output.SetReadDeadline(time.Now().Add(bubblewrapPatience))
	var said strings.Builder
	lines := bufio.NewReader(io.TeeReader(output, &said))
	n := &userNamespace{}
	openErr := n.open(readChildID(lines), parent, withNetwork)
	unblock.Close()
	if _, err := io.Copy(io.Discard, lines); err != nil {
		_ = unix.Kill(pid, unix.SIGKILL)
	}
	waitFor(pid)
	// Only its success shows that the ids are mapped, that the loopback is up, and that the id was still its child's.
	if !strings.Contains(said.String(), `"exit-code": 0`) {
		openErr = withObstacle(errors.New(complaint(said.String())), "/proc/sys")
	}
	if openErr != nil {
		n.close()
		return nil, openErr
	}
	return n, nil
}

func startBubblewrap(bwrap string, parent *userNamespace, withNetwork bool, files []*os.File) (pid int, err error) {
	argv := []string{"bwrap", "--unshare-user", "--json-status-fd", statusFD, "--ro-bind", "/", "/"}
	if withNetwork {
		argv = append(argv, "--unshare-net")
	}
	if os.Geteuid() == 0 {
		argv = append(argv, "--userns-block-fd", blockFD, "--info-fd", infoFD) // it then leaves the ids to us
	} else {
		argv = append(argv, "--block-fd", blockFD)
	}
	argv = append(argv, "--", bwrap, "--version")
	if parent == nil {
		return spawn(bwrap, argv, "/", nil, files)
	}
	return parent.script().execute(bwrap, argv, nil, files)
}

// readChildID returns 0 if bubblewrap has given up.
func readChildID(lines *bufio.Reader) int {
	for {
		line, err := lines.ReadString('\n')
		if err != nil {
			return 0
		}
		var pid int
		if _, err := fmt.Sscanf(line, `{ "child-pid": %d`, &pid); err == nil {
			return pid
		}
	}
}

// complaint says why bubblewrap failed, in its own words if it has any.
func complaint(output string) string {
	_, rest, _ := strings.Cut(output, "bwrap: ")
	line, _, _ := strings.Cut(rest, "\n")
	return cmp.Or(line, "it started nothing")
}

func (n *userNamespace) open(pid int, parent *userNamespace, withNetwork bool) (err error) {
	if n.user, err = openInProc(pid, "ns/user"); err != nil {
		return err
	}
	if withNetwork {
		if n.network, err = openInProc(pid, "ns/net"); err != nil {
			return err
		}
	}
	if err := unix.Prlimit(pid, unix.RLIMIT_NOFILE, nil, &n.fileLimit); err != nil {
		return err
	}
	if os.Geteuid() == 0 {
		return mapAllIDs(pid, parent)
	}
	return nil
}

func (n *userNamespace) close() {
	n.user.Close()
	n.network.Close()
}

// script starts one that has every capability in the namespace.
func (n *userNamespace) script() *script {
	s := &script{purpose: "join the user namespace that bubblewrap made"}
	s.add(unix.SYS_SETNS, n.user.Fd(), unix.CLONE_NEWUSER)
	return s
}
