package linux

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"picket/internal/confine/backend"
	"picket/internal/confine/plan"
	"picket/internal/confine/profile"
)

// bubblewrap shows each command a view of the files, in a user namespace that the
// program of that name makes. A lone command gets its other namespaces to itself;
// those of a session share them.
type bubblewrap struct {
	inSession bool
	session   *session // made for its first command
}

var errNoBubblewrap = errors.New("bubblewrap is not installed")

func findBubblewrap(p *profile.Profile, searchPath string) (string, error) {
	program, _ := p.Program("bwrap", searchPath)
	if program == "" {
		return "", errNoBubblewrap
	}
	return program, nil
}

func (*bubblewrap) Traits() backend.Traits {
	return backend.Traits{Name: profile.Bubblewrap, Title: "bubblewrap"}
}

func (*bubblewrap) Installed(p *profile.Profile, searchPath string) bool {
	_, err := findBubblewrap(p, searchPath)
	return err == nil
}

// Probe runs a command, with every part of the sandbox that one can need.
func (*bubblewrap) Probe(p *profile.Profile, searchPath string) (gaps []string, err error) {
	program, err := findBubblewrap(p, searchPath)
	if err != nil {
		return nil, err
	}
	if err := tryCommand(program); err != nil {
		return nil, fmt.Errorf("bubblewrap does not work here (%w)", err)
	}
	if landlockABI() < abiScopes {
		gaps = append(gaps, "While the network is open, abstract Unix sockets, such as an X server's, can be reached.")
	}
	return gaps, nil
}

// tryCommand starts a session, which needs all that a lone command does and more.
func tryCommand(bwrap string) error {
	nothing, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer nothing.Close()
	s, err := newSession(bwrap)
	if err != nil {
		return err
	}
	defer s.end()
	process, err := s.start(plan.Trial("/bin/sh", "-c", ":"), []*os.File{nothing, nothing, nothing}, nil)
	if err != nil {
		return err
	}
	if status := waitFor(process.ID()); status != 0 {
		return fmt.Errorf("a trial command ended with the wait status %#x", int(status))
	}
	return nil
}

func (*bubblewrap) Filtering() (profile.Filtering, error) {
	if err := trapObstacle(); err != nil {
		return profile.FilterByProxy, err
	}
	return profile.FilterConnections, nil
}

func (*bubblewrap) FilterGaps() []string {
	if trapObstacle() == nil {
		return nil
	}
	return []string{
		"A filtered network is closed but for a proxy. A client that ignores HTTPS_PROXY, such as ssh or psql, " +
			"reaches no other machine. Servers outside the sandbox cannot be reached on loopback, " +
			"nor those inside it from outside.",
		"A command can use the proxy of an earlier one, with the hosts that were allowed to that.",
	}
}

func (b *bubblewrap) SocketsToHide(p *plan.Plan) []string {
	if b.session == nil {
		return foreignSockets(p, nil)
	}
	return foreignSockets(p, b.session.proc)
}

func (*bubblewrap) Enforces(*plan.Plan, plan.Mount) bool { return true }

func (b *bubblewrap) Start(p *plan.Plan, files []*os.File, supervisor *os.File) (backend.Process, error) {
	if b.session != nil && b.session.first.isAlive() {
		return b.session.start(p, files, supervisor)
	}
	program, err := findBubblewrap(&p.Command.Profile, p.Command.Env["PATH"])
	if err != nil {
		return nil, err
	}
	if !b.inSession {
		return startAlone(program, p, files, supervisor)
	}
	if b.session != nil {
		b.session.close()
	}
	if b.session, err = newSession(program); err != nil {
		return nil, err
	}
	return b.session.start(p, files, supervisor)
}

func startAlone(bwrap string, p *plan.Plan, files []*os.File, supervisor *os.File) (backend.Process, error) {
	how, err := filteringOf(p)
	if err != nil {
		return nil, err
	}
	sc := newScene(p)
	sc.terminal = terminalAmong(files)
	own, err := newNamespaces(bwrap, p.Closed || how == profile.FilterByProxy, &sc)
	if err != nil {
		return nil, err
	}
	defer own.close()
	view, err := own.first.open("ns/mnt")
	if err != nil {
		own.first.end()
		return nil, err
	}
	defer view.Close()
	pid, err := own.start(launch{plan: p, files: files, view: view, supervisor: supervisor, alone: true})
	if err != nil {
		own.first.end()
		return nil, err
	}
	return newLoneProcess(pid, own.first, p), nil
}

func (*bubblewrap) StartSession(session *exec.Cmd) error { return startInScope(session, forMounts) }

func (b *bubblewrap) EnterSession() error {
	b.inSession = true
	return nil
}

// loneProcess is a command whose namespaces end with it.
type loneProcess struct {
	child
	first       *holder
	stopMending func()
}

func newLoneProcess(pid int, first *holder, p *plan.Plan) loneProcess {
	return loneProcess{child(pid), first, mendLone(first, p)}
}

func (p loneProcess) MayHaveSurvivors() bool { return p.first.hasChildren() }

func (p loneProcess) Release(syscall.WaitStatus) bool {
	p.stopMending()
	p.first.end()
	return true
}
