package linux

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"picket/internal/confine/plan"
)

// namespaces are those that a session's commands share, or that a lone command has to itself.
type namespaces struct {
	*userNamespace
	bwrap          string
	first          *holder // the first process, with whose end the kernel kills all the others
	processes, ipc *os.File
}

// newNamespaces has the first process hold a view of the scene, if there is one.
func newNamespaces(bwrap string, withNetwork bool, sc *scene) (*namespaces, error) {
	user, err := newUserNamespace(bwrap, nil, withNetwork)
	if err != nil {
		return nil, err
	}
	s := user.script()
	s.purpose = "make the sandbox's namespaces"
	s.fork(unix.CLONE_NEWPID | unix.CLONE_NEWIPC | unix.CLONE_NEWNS)
	if sc != nil {
		s.mountScene(*sc)
		s.coverSockets(sc.plan)
	}
	first, err := s.hold()
	if err != nil {
		user.close()
		return nil, err
	}
	processes, processesErr := first.open("ns/pid")
	ipc, ipcErr := first.open("ns/ipc")
	n := &namespaces{userNamespace: user, bwrap: bwrap, first: first, processes: processes, ipc: ipc}
	if err := errors.Join(processesErr, ipcErr); err != nil {
		n.close()
		first.end()
		return nil, err
	}
	return n, nil
}

// close leaves the namespaces to the processes in them.
func (n *namespaces) close() {
	n.userNamespace.close()
	n.processes.Close()
	n.ipc.Close()
}

// script starts one whose next fork is born in the namespaces.
func (n *namespaces) script() *script {
	s := n.userNamespace.script()
	s.purpose = "join the sandbox's namespaces"
	s.add(unix.SYS_SETNS, n.processes.Fd(), unix.CLONE_NEWPID)
	s.add(unix.SYS_SETNS, n.ipc.Fd(), unix.CLONE_NEWIPC)
	return s
}

// launch is one start of a command in a view.
type launch struct {
	plan  *plan.Plan
	files []*os.File
	view  *os.File
	alone bool // no other command shares its namespaces
}

// start makes the command a child of this process, in a session of its own, so
// that it cannot type into the user's terminal.
func (n *namespaces) start(l launch) (pid int, err error) {
	command := l.plan.Command
	program, err := command.LookUp()
	if err != nil {
		return 0, err
	}
	filter, err := callFilter(unix.AF_UNIX, unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK)
	if err != nil {
		return 0, err
	}
	s := n.script()
	if l.plan.Closed {
		s.add(unix.SYS_SETNS, n.network.Fd(), unix.CLONE_NEWNET)
	}
	s.add(unix.SYS_SETNS, l.view.Fd(), unix.CLONE_NEWNS)
	s.fork(0)
	s.add(unix.SYS_SETSID)
	s.add(unix.SYS_PRLIMIT64, 0, unix.RLIMIT_NOFILE, address(s, &n.fileLimit))
	boundary, err := n.setApart(s, l.alone)
	if err != nil {
		return 0, fmt.Errorf("cannot keep the command from others: %w", err)
	}
	defer boundary.Close()
	s.dropCapabilities()
	s.loadFilter(filter)
	s.purpose = "enter " + command.Dir
	s.add(unix.SYS_CHDIR, command.Dir)
	env := slices.DeleteFunc(l.plan.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "PWD=") })
	return s.execute(program, command.Argv, append(env, "PWD="+command.Dir), l.files)
}

// setApart keeps a command from borrowing the view or the memory of another. A
// Landlock domain does that; without Landlock it takes a user namespace of the
// command's own. The file, which may be nil, must stay open until the script has started.
func (n *namespaces) setApart(s *script, alone bool) (*os.File, error) {
	s.purpose = "keep the command from others"
	if landlockABI() >= abiRenames {
		ruleset, err := newDomain(alone) // a session is in a scope as a whole
		if err != nil {
			return nil, err
		}
		s.add(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0)
		return os.NewFile(uintptr(ruleset), "ruleset"), nil
	}
	if alone {
		return nil, nil
	}
	own, err := newUserNamespace(n.bwrap, n.userNamespace, false)
	if err != nil {
		return nil, err
	}
	s.add(unix.SYS_SETNS, own.user.Fd(), unix.CLONE_NEWUSER)
	return own.user, nil
}
