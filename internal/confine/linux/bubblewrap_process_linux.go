package linux

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"picket/internal/confine/plan"
)

// exitReport stands in bubblewrap's status only if it has started the command.
const exitReport = `"exit-code"`

// bubblewrapProcess is one start of the program.
type bubblewrapProcess struct {
	pid           int
	child         int // the first process in the sandbox; 0 if there was none
	ownNamespaces bool
	statusPipe    *os.File
	status        *bufio.Reader
	released      chan struct{}
}

func (b *bubblewrapProcess) start(program string, p *plan.Plan, files []*os.File, namespaces []string) error {
	filter, err := encodedCallFilter(unix.AF_UNIX, unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK)
	if err != nil {
		return err
	}
	o := &options{files: slices.Clone(files)}
	o.add("--unshare-user", "--chdir", p.Command.Dir)
	o.add(namespaces...)
	o.addMounts(p)
	o.add("--seccomp", o.passData(filter))
	statusPipe, statusEnd := o.pipe()
	o.add("--json-status-fd", o.pass(statusEnd))
	isRoot := os.Geteuid() == 0
	if isRoot {
		// Bubblewrap waits until this is closed, which leaves time to map the ids.
		blocked, unblock := o.pipe()
		defer unblock.Close()
		o.add("--userns-block-fd", o.pass(blocked), "--info-fd", o.passData(nil))
		o.addRootsCapabilities()
	}
	argv, err := o.commandLine(p.Command.Argv)
	if err == nil {
		b.pid, err = spawn(program, argv, "/", p.Environ(), o.files)
	}
	for _, passed := range o.files[len(files):] {
		passed.Close()
	}
	if err != nil {
		statusPipe.Close()
		return err
	}

	b.statusPipe = statusPipe
	b.status = bufio.NewReader(statusPipe)
	b.child = readChildID(b.status)
	if isRoot && b.child != 0 {
		mapAllIDs(b.child)
	}
	return nil
}

// readChildID reads the first line of bubblewrap's status. It returns 0 if bubblewrap has given up.
func readChildID(status *bufio.Reader) int {
	var pid int
	line, _ := status.ReadString('\n')
	if _, err := fmt.Sscanf(line, `{ "child-pid": %d`, &pid); err != nil {
		return 0
	}
	return pid
}

func (b *bubblewrapProcess) ID() int { return b.pid }

func (b *bubblewrapProcess) Group() int {
	if b.ownNamespaces && b.child != 0 {
		return b.child
	}
	return b.pid
}

func (b *bubblewrapProcess) MayHaveSurvivors() bool {
	children, err := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", b.child))
	return err != nil || len(children) > 0
}

func (b *bubblewrapProcess) Release(status syscall.WaitStatus) (ran bool) {
	close(b.released)
	defer b.statusPipe.Close()
	_ = b.statusPipe.SetReadDeadline(time.Now().Add(time.Second))
	rest, _ := io.ReadAll(b.status)
	return !status.Exited() || bytes.Contains(rest, []byte(exitReport))
}
