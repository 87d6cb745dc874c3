package runner

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"strings"

	"golang.org/x/sys/unix"

	"picket/internal/base/hint"
	"picket/internal/confine/backend"
	"picket/internal/confine/handoff"
	"picket/internal/confine/hosts"
	"picket/internal/confine/hosts/filter"
	"picket/internal/confine/plan"
	"picket/internal/confine/profile"
	"picket/internal/confine/withhold"
)

// A shell's exit statuses for a program that it cannot start.
const (
	notExecutable = 126
	notFound      = 127
)

var errNotStarted = errors.New("could not start the command")

// Judges decide what a running command asks for.
type Judges struct {
	HandOff    handoff.Judge
	Connection hosts.Judge
	// Failure, if set, is told when the sandbox may be why the command has failed.
	Failure func(plan.Failure)
}

func (j Judges) report(failure *plan.Failure) {
	if failure != nil && j.Failure != nil {
		j.Failure(*failure)
	}
}

// Run runs one command on this process's streams and returns its exit status,
// once all that it started has ended. It passes signals on, and tells the person
// what they must know. It takes over the process's children, so call it once.
//
// A chosen back end is the only one that is used. If none is chosen, Run takes
// the best that works, and probes only once the best of all has failed.
func Run(c *Command, chosen profile.Backend, judges Judges, tell func(string)) (int, error) {
	if _, err := c.LookUp(); err != nil {
		tell(err.Error())
		if errors.Is(err, fs.ErrPermission) {
			return notExecutable, nil
		}
		return notFound, nil
	}
	f := &foreground{command: c, judges: judges, tell: tell, files: callersFiles(), signals: forwardSignals()}
	f.errors = tapErrors(f.files)
	var code int
	var err error
	if chosen == "" {
		code, err = f.runWithBest()
	} else {
		code, err = f.runWithNamed(chosen)
	}
	f.errors.drain()
	_ = os.RemoveAll(f.scratch)
	f.signals.endLikeTheCommand(code)
	return code, err
}

// foreground runs a command in place of this process.
type foreground struct {
	runner
	command *Command
	judges  Judges
	tell    func(string)
	files   []*os.File
	errors  *errorTap // nil if they go straight to the caller
	signals *forwarder
	support *profile.Support // nil until it is needed
}

func (f *foreground) probe() profile.Support {
	if f.support == nil {
		f.support = new(Probe(&f.command.Profile, f.command.Env["PATH"]))
	}
	return *f.support
}

// runWithBest spares the usual case a probe, which takes about as long as the start itself.
func (f *foreground) runWithBest() (int, error) {
	all := backends()
	if len(all) > 0 && all[0].Installed(&f.command.Profile, f.command.Env["PATH"]) {
		code, err := f.runWith(all[0])
		if !errors.Is(err, errNotStarted) || f.probe().Backend == all[0].Traits().Name {
			return code, err
		}
	}
	support := f.probe()
	if support.Backend == "" {
		return 0, unavailable(support.Reason, support.Repair)
	}
	return f.runWithNamed(support.Backend)
}

func (f *foreground) runWithNamed(name profile.Backend) (int, error) {
	b, err := backendNamed(name)
	if err != nil {
		return 0, err
	}
	return f.runWith(b)
}

func (f *foreground) runWith(b backend.Backend) (int, error) {
	f.backend = b
	if err := adoptOrphans(); err != nil {
		return 0, err
	}
	supervisor, err := filter.New(b)
	if err != nil {
		return 0, err
	}
	defer supervisor.Close()
	f.inbox = supervisor.Inbox()
	filtered, connections, err := supervisor.Admit(f.withPossibleNetwork(), f.judges.Connection)
	if err != nil {
		return 0, err
	}
	handOffs, err := listenForHandOffs(runner{backend: b, inbox: f.inbox}, f.command)
	if err != nil {
		return 0, err
	}
	defer handOffs.close()
	admitted, ticket, err := handOffs.admit(filtered, f.judges.HandOff)
	if err != nil {
		return 0, err
	}
	f.startStandby(f.command.Profile.IndexDir)
	j := &job{command: admitted}
	j.connect = func(start func([]*os.File) error) error {
		f.announce(j)
		return start(f.files)
	}
	if err := f.start(j); err != nil {
		return 0, err
	}
	for {
		status := f.signals.waitFor(j.process, handOffs.reapUntil)
		// Taking a namespace down is slow, so it is waited for only while something still runs in it.
		if j.process.MayHaveSurvivors() {
			handOffs.Pause(endDescendants)
		}
		result, err := f.finish(j, status)
		if result.ran {
			f.explain(j.plan, result.exitCode)
		}
		for _, note := range result.setAside {
			f.tell(note)
		}
		switch {
		case err != nil:
			return 0, err
		case result.ran:
			return f.conclude(ticket, connections, result.exitCode), nil
		case !result.retried:
			return 0, hint.Errorf("%s %w, so nothing ran", b.Traits().Title, errNotStarted).
				With("its own message above names the cause")
		}
	}
}

// withPossibleNetwork returns the command with an open network where nothing can filter it, and says so.
func (f *foreground) withPossibleNetwork() *Command {
	if !f.command.Profile.Filtered() {
		return f.command
	}
	how, obstacle := f.backend.Filtering()
	if how != "" {
		return f.command
	}
	f.tell(fmt.Sprintf("the network is open, since it cannot be filtered by host here: %v.", obstacle))
	open := *f.command
	open.Profile.Filter = nil
	return &open
}

// conclude may ask the person, whom a signal then spares the answer.
func (f *foreground) conclude(ticket *handoff.Ticket, connections *filter.Ticket, status int) int {
	ctx, stop := signal.NotifyContext(context.Background(), unix.SIGINT, unix.SIGTERM, unix.SIGHUP)
	defer stop()
	status, refusals := ticket.Conclude(ctx, status)
	for _, refusal := range append(connections.Conclude(ctx), refusals...) {
		f.tell(refusal)
	}
	return status
}

// announce tells the person what is unusual about an attempt, before it starts.
func (f *foreground) announce(j *job) {
	if j.attempts > 1 {
		f.tell("a path went away as the sandbox was set up; starting again")
	}
	if j.plan.Untold() {
		f.tell(withhold.Notice(j.plan.Withheld))
	}
	traits := f.backend.Traits()
	if !traits.Partial {
		return
	}
	text := traits.Title + " confines this command."
	if reason := f.probe().Reason; reason != "" {
		text = reason + ", so " + text
	}
	text += f.listUnenforced(j.plan, profile.Hidden, "hidden")
	text += f.listUnenforced(j.plan, profile.ReadOnly, "read-only")
	f.tell(text + " `picket doctor` lists all that it leaves open.")
}

// listUnenforced names the very paths that the back end cannot hold to an access.
func (f *foreground) listUnenforced(p *plan.Plan, access profile.Access, adjective string) string {
	var paths []string
	for _, m := range p.Mounts {
		if m.Access == access && !f.backend.Enforces(p, m) {
			paths = append(paths, p.Shorten(m.Path))
		}
	}
	if paths == nil {
		return ""
	}
	const maxNamed = 10
	if len(paths) > maxNamed {
		paths = append(paths[:maxNamed], fmt.Sprintf("and %d more", len(paths)-maxNamed))
	}
	return fmt.Sprintf(" Not %s: %s.", adjective, strings.Join(paths, ", "))
}

// callersFiles returns the standard streams and what else the caller's shell has
// opened with 3< to 9<, each at its own number.
func callersFiles() []*os.File {
	files := []*os.File{os.Stdin, os.Stdout, os.Stderr}
	for fd := len(files); fd < 10; fd++ {
		flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
		if err != nil || flags&unix.FD_CLOEXEC != 0 {
			continue
		}
		for len(files) < fd {
			files = append(files, nil)
		}
		files = append(files, os.NewFile(uintptr(fd), "inherited"))
	}
	return files
}
