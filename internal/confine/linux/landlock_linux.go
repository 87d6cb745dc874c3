package linux

import (
	"errors"
	"fmt"
	"os"
	"os/exec"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"picket/internal/base/home"
	"picket/internal/confine/backend"
	"picket/internal/confine/plan"
	"picket/internal/confine/profile"
)

// The versions of Landlock that brought what the sandbox uses.
const (
	abiRenames  = 2 // the least that ordinary work needs
	abiTruncate = 3
	abiTCP      = 4
	abiScopes   = 6
	abiSockets  = 9
	abiUDP      = 10
)

func landlockABI() int {
	abi, err := ll.LandlockGetABIVersion()
	if err != nil {
		return 0
	}
	return abi
}

// landlockBackend needs no namespace, and leaves the command in the machine's own view of the files.
type landlockBackend struct {
	inSession bool // its commands then share the session's scope, so that they can signal each other
}

func (*landlockBackend) Traits() backend.Traits {
	return backend.Traits{
		Name:         profile.Landlock,
		Title:        "Landlock",
		Partial:      true,
		NeedsScratch: true,
		NoSockets:    landlockABI() < abiSockets,
		NoUDP:        true,
	}
}

func (*landlockBackend) Installed(*profile.Profile, string) bool { return landlockABI() >= abiRenames }

func (l *landlockBackend) Probe(p *profile.Profile, searchPath string) (gaps []string, err error) {
	filter, err := callFilter(nil)
	if err != nil {
		return nil, err
	}
	if !l.Installed(p, searchPath) {
		return nil, errors.New("the kernel has no Landlock of version 2 or later")
	}
	ruleset, err := newDomain(false, 0)
	if err != nil {
		return nil, fmt.Errorf("cannot set Landlock up: %w", err)
	}
	defer unix.Close(ruleset)
	if err := onOwnThread(func() error { return l.confineThread(ruleset, filter.load) }); err != nil {
		return nil, fmt.Errorf("%s does not work here (%w)", l.Traits().Title, err)
	}
	return landlockGaps(landlockABI()), nil
}

func landlockGaps(abi int) []string {
	gaps := []string{
		"Where the project is writable, nothing in it is hidden or read-only: its dotenv files can be read, " +
			"and git's hooks and config, the agents' settings and paths under never rules can be changed. " +
			"Git then runs that code outside the sandbox.",
		"Hidden folders can be listed, other processes and their arguments can be seen, " +
			"and the mode, owner and times of files outside can be changed.",
		"A closed network closes loopback too, so a local test server does not work there.",
		"What picket run started survives if the picket process that runs it is killed with SIGKILL.",
	}
	if abi < abiSockets {
		gaps = append(gaps, "This kernel cannot tell Unix sockets apart, so a confined command can use none. "+
			"It cannot hand off, so a command that needs credentials asks to run outside as a whole.")
	} else {
		gaps = append(gaps, "Unix sockets in the project can be reached.")
	}
	if abi < abiScopes {
		gaps = append(gaps, "Other processes of yours can be sent signals.")
	}
	if abi < abiTruncate {
		gaps = append(gaps, "Files outside can be truncated.")
	}
	return gaps
}

// Filtering has nothing to fall back on, since a closed network takes a namespace.
func (*landlockBackend) Filtering() (profile.Filtering, error) {
	if err := trapObstacle(); err != nil {
		return "", err
	}
	if ptraceScope() == ptraceNeedsCapability {
		return "", errors.New("kernel.yama.ptrace_scope is 2")
	}
	return profile.FilterConnections, nil
}

func (l *landlockBackend) FilterGaps() []string {
	if _, err := l.Filtering(); err != nil {
		return []string{"The network is not filtered by host: unless it is closed, a command can reach any machine."}
	}
	return []string{
		"A filtered network has no UDP, not even on loopback. A client that neither looks names up with glibc " +
			"nor heeds HTTPS_PROXY finds no host, and a host that /etc/hosts names is judged by its address.",
	}
}

func (*landlockBackend) SealNetwork(*profile.Profile, string) (backend.SealedNetwork, error) {
	return nil, errors.ErrUnsupported
}

func (*landlockBackend) SocketsToHide(p *plan.Plan) []string { return foreignSockets(p, nil) }

func (*landlockBackend) Enforces(p *plan.Plan, m plan.Mount) bool { return landlockEnforces(p, m) }

// landlockEnforces is false for a limit in a writable project. Landlock can only
// grant a folder whole, and new files in the project need that.
func landlockEnforces(p *plan.Plan, m plan.Mount) bool {
	if m.Access == profile.Writable {
		return true
	}
	inWritable := func(folder string) bool {
		return home.Within(m.Path, folder) && p.Access(folder) == profile.Writable
	}
	inGitFolder := p.Repo != nil && inWritable(p.Repo.Common)
	return !inWritable(p.Project) && !inGitFolder
}

func (l *landlockBackend) Start(p *plan.Plan, files []*os.File, supervisor *os.File) (backend.Process, error) {
	abi := landlockABI()
	loadFilter, err := landlockFilter(p, abi, supervisor)
	if err != nil {
		return nil, err
	}
	program, err := p.Command.LookUp()
	if err != nil {
		return nil, err
	}
	if err := p.LeadToCopies(); err != nil {
		return nil, err
	}
	ruleset, err := newRuleset(p, abi)
	if err != nil {
		return nil, fmt.Errorf("cannot set Landlock up: %w", err)
	}
	defer unix.Close(ruleset)
	// For a moment one of this process's threads is in the sandbox; this keeps the command from its memory.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return nil, err
	}
	var pid int
	err = onOwnThread(func() (err error) {
		if err := l.confineThread(ruleset, loadFilter); err != nil {
			return fmt.Errorf("cannot enter the sandbox: %w", err)
		}
		pid, err = spawn(program, p.Command.Argv, p.Command.Dir, p.Environ(), files)
		return err
	})
	if err != nil {
		return nil, err
	}
	return child(pid), nil
}

// landlockFilter returns the function that loads the command's filter on the calling thread.
func landlockFilter(p *plan.Plan, abi int, supervisor *os.File) (load func() error, err error) {
	how, err := filteringOf(p)
	if err != nil {
		return nil, err
	}
	if how == "" {
		filter, err := callFilter(nil, socketFamilies(p, abi)...)
		return filter.load, err
	}
	udp := fail(unix.EAFNOSUPPORT)
	if abi >= abiUDP {
		udp = allow() // Landlock keeps it from sending, and programs list the interfaces through one
	}
	filter, err := callFilter(connectionRules(udp), socketFamilies(p, abi)...)
	return func() error { return filter.loadReporting(p, supervisor) }, err
}

// socketFamilies lists the kinds of socket that the command may open.
func socketFamilies(p *plan.Plan, abi int) []uint32 {
	families := []uint32{unix.AF_NETLINK}
	if abi >= abiSockets {
		families = append(families, unix.AF_UNIX)
	}
	if !p.Closed {
		families = append(families, unix.AF_INET, unix.AF_INET6)
	}
	return families
}

func (l *landlockBackend) confineThread(ruleset int, loadFilter func() error) error {
	if !l.inSession {
		if err := scopeThread(forFileRules); err != nil {
			return err
		}
	}
	if err := restrictThread(ruleset); err != nil {
		return err
	}
	if err := loadFilter(); err != nil {
		return err
	}
	return dropCapabilities()
}

func (*landlockBackend) StartSession(session *exec.Cmd) error {
	return startInScope(session, forFileRules)
}

func (l *landlockBackend) EnterSession() error {
	l.inSession = true
	return nil
}
