package linux

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/landlock-lsm/go-landlock/landlock"
	"golang.org/x/sys/unix"

	"picket/internal/confine/plan"
	"picket/internal/confine/profile"
)

// namespaces are those that a session's commands share, or that a lone command has to itself.
type namespaces struct {
	*userNamespace
	bwrap          string
	first          *holder // the first process, with whose end the kernel kills all the others
	processes, ipc *os.File
	// proxied holds a session's second closed network. In the first, any command could use another's proxy.
	proxied *userNamespace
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
	if n.proxied != nil {
		n.proxied.close()
	}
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
	plan       *plan.Plan
	files      []*os.File
	view       *os.File
	supervisor *os.File
	alone      bool // no other command shares its namespaces
	renewed    bool // an earlier one may have, so it gets a new IPC namespace and a new closed network
}

// confinement is what holds a command, beside its namespaces.
type confinement struct {
	how     profile.Filtering
	filter  seccompFilter
	reports bool // the filter reports connections
	// boundary keeps it from borrowing the view or the memory of another: a Landlock
	// ruleset, or else a user namespace of its own. A lone command can do without.
	boundary *os.File
}

// start makes the command a child of this process.
func (n *namespaces) start(l launch) (pid int, err error) {
	command := l.plan.Command
	program, err := command.LookUp()
	if err != nil {
		return 0, err
	}
	c, err := n.confinementOf(l)
	if err != nil {
		return 0, err
	}
	defer c.boundary.Close()
	s := n.script()
	if err := n.enterNetwork(s, l, c.how); err != nil {
		return 0, err
	}
	if l.renewed {
		s.add(unix.SYS_UNSHARE, unix.CLONE_NEWIPC)
	}
	s.add(unix.SYS_SETNS, l.view.Fd(), unix.CLONE_NEWNS)
	s.fork(0)
	n.restrict(s, c, c.boundary.Fd())
	listener := s.applyFilter(c)
	if c.reports {
		s.send(l.supervisor, command.Filtering.Ticket, listener)
	}
	if command.DirIsReal {
		s.enterRealFolder(command.Dir, command.Dir)
	} else {
		s.purpose = "enter " + command.Dir
		s.add(unix.SYS_CHDIR, command.Dir)
	}
	return s.execute(program, command.Argv, environment(l.plan), l.files)
}

func environment(p *plan.Plan) []string {
	env := slices.DeleteFunc(p.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "PWD=") })
	return append(env, "PWD="+p.Command.Dir)
}

// confinementOf returns a boundary that must stay open until the script has started.
func (n *namespaces) confinementOf(l launch) (c confinement, err error) {
	if c.how, err = filteringOf(l.plan); err != nil {
		return c, err
	}
	c.reports = c.how == profile.FilterConnections
	var network steps
	if c.reports {
		network = connectionRules(notify())
	}
	if c.filter, err = callFilter(network, unix.AF_UNIX, unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK); err != nil {
		return c, err
	}
	if c.boundary, err = n.newBoundary(l.alone, deniedConnections(c.how)); err != nil {
		return c, fmt.Errorf("cannot keep the command from others: %w", err)
	}
	return c, nil
}

// restrict does all but load the filter. In a session of its own, the command cannot type into the user's terminal.
func (n *namespaces) restrict(s *script, c confinement, boundary uintptr) {
	s.purpose = "keep the command from others"
	s.add(unix.SYS_SETSID)
	s.add(unix.SYS_PRLIMIT64, 0, unix.RLIMIT_NOFILE, address(s, &n.fileLimit))
	switch {
	case landlockABI() >= abiRenames:
		s.add(unix.SYS_LANDLOCK_RESTRICT_SELF, boundary, 0)
	case c.boundary != nil:
		s.add(unix.SYS_SETNS, boundary, unix.CLONE_NEWUSER)
	}
	s.dropCapabilities()
}

// enterNetwork leaves the script in the machine's network, unless the command's is closed or has only a proxy.
func (n *namespaces) enterNetwork(s *script, l launch, how profile.Filtering) (err error) {
	byProxy := how == profile.FilterByProxy
	if !l.plan.Closed && !byProxy {
		return nil
	}
	network := n.network
	if byProxy && !l.alone {
		if n.proxied == nil {
			if n.proxied, err = newUserNamespace(n.bwrap, n.userNamespace, true); err != nil {
				return err
			}
		}
		network = n.proxied.network
	}
	if l.renewed {
		s.makeNetwork()
	} else {
		s.add(unix.SYS_SETNS, network.Fd(), unix.CLONE_NEWNET)
	}
	if byProxy {
		s.openProxy(l.plan, l.supervisor)
	}
	return nil
}

func (n *namespaces) newBoundary(alone bool, denied landlock.AccessNetSet) (*os.File, error) {
	if landlockABI() >= abiRenames {
		ruleset, err := newDomain(alone, denied) // a session is in a scope as a whole
		if err != nil {
			return nil, err
		}
		return os.NewFile(uintptr(ruleset), "ruleset"), nil
	}
	if denied != 0 {
		return nil, errors.New("the kernel has no Landlock")
	}
	if alone {
		return nil, nil
	}
	own, err := newUserNamespace(n.bwrap, n.userNamespace, false)
	if err != nil {
		return nil, err
	}
	return own.user, nil
}
