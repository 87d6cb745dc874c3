package linux

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"picket/internal/confine/backend"
	"picket/internal/confine/plan"
	"picket/internal/confine/profile"
)

// bubblewrap gives each command a view of the files of its own. A lone command
// gets its other namespaces to itself too; those of a session share them.
type bubblewrap struct {
	inSession     bool
	closedNetwork *os.File // the namespace of the session's commands that get no network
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

// Probe sets up what a session needs: a sandbox inside another user namespace.
func (*bubblewrap) Probe(p *profile.Profile, searchPath string) (gaps []string, err error) {
	if _, err := callFilter(); err != nil {
		return nil, err
	}
	program, err := findBubblewrap(p, searchPath)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	trial := exec.CommandContext(ctx, program,
		"--unshare-user", "--unshare-pid", "--unshare-net", "--die-with-parent", "--json-status-fd", "1",
		"--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--", program, "--version")
	trial.SysProcAttr = inUserNamespace(unix.CLONE_NEWNS)
	trial.Env = []string{}
	out, err := trial.CombinedOutput()
	if err != nil || !bytes.Contains(out, []byte(exitReport)) {
		return nil, fmt.Errorf("bubblewrap does not work here (%s)", complaint(out, err))
	}
	if landlockABI() < abiScopes {
		gaps = append(gaps, "While the network is open, abstract Unix sockets, such as an X server's, can be reached.")
	}
	return gaps, nil
}

// complaint says why bubblewrap failed, in its own words if it has any.
func complaint(output []byte, err error) string {
	_, rest, _ := strings.Cut(string(output), "bwrap: ")
	line, _, _ := strings.Cut(rest, "\n")
	switch {
	case line != "":
		return line
	case err != nil:
		return err.Error()
	}
	return "it started nothing"
}

func (*bubblewrap) SocketsToHide(p *plan.Plan) []string { return foreignSockets(p) }

func (*bubblewrap) Enforces(*plan.Plan, plan.Mount) bool { return true }

func (b *bubblewrap) Start(p *plan.Plan, files []*os.File) (backend.Process, error) {
	program, err := findBubblewrap(&p.Command.Profile, p.Command.Env["PATH"])
	if err != nil {
		return nil, err
	}
	// The thread lasts as long as the process, since a lone command's bubblewrap dies with it.
	process := &bubblewrapProcess{released: make(chan struct{}), ownNamespaces: !b.inSession}
	err = onOwnThreadUntil(process.released, func() error {
		options, err := b.isolate(program, p.Closed)
		if err != nil {
			return err
		}
		return process.start(program, p, files, options)
	})
	if err != nil {
		close(process.released)
		return nil, err
	}
	return process, nil
}

// isolate readies the calling thread to start a command, and returns the options
// for the namespaces that the command is not to share with that thread.
func (b *bubblewrap) isolate(program string, closed bool) (options []string, err error) {
	if !b.inSession {
		// The command gets a session of its own again, so that a signal for it spares bubblewrap.
		options = []string{"--unshare-pid", "--unshare-ipc", "--new-session", "--die-with-parent"}
		if closed {
			options = append(options, closeNetwork)
		}
		return options, scopeThread(forMounts)
	}
	if err := unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0); err != nil {
		return nil, err
	}
	if closed {
		if err := b.joinClosedNetwork(program); err != nil {
			return nil, fmt.Errorf("cannot close the network: %w", err)
		}
	}
	return nil, nil
}

func (*bubblewrap) StartSession(session *exec.Cmd) error {
	session.SysProcAttr = inUserNamespace(unix.CLONE_NEWPID | unix.CLONE_NEWNS | unix.CLONE_NEWIPC)
	session.SysProcAttr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN}
	return startInScope(session, forMounts)
}

func (b *bubblewrap) EnterSession() error {
	b.inSession = true
	if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return fmt.Errorf("cannot mount the session's /proc: %w", err)
	}
	return nil
}
