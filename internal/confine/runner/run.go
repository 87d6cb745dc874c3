package runner

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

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
	// Interrupts, if set, has a [Keeper] send the command SIGINT for each value.
	Interrupts <-chan struct{}
}

func (j Judges) report(failure *plan.Failure) {
	if failure != nil && j.Failure != nil {
		j.Failure(*failure)
	}
}

// foreground runs a command in place of its caller.
type foreground struct {
	Caller
	*station // of the back end that is being tried
	series   *Series
	command  *Command
	judges   Judges
	refusals *refusals
	errors   *errorTap        // nil if they go straight to the caller
	support  *profile.Support // nil until it is needed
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
	b, err := backendNamed(support.Backend)
	if err != nil {
		return 0, err
	}
	return f.runWith(b)
}

func (f *foreground) runWith(b backend.Backend) (status int, err error) {
	if f.station, err = f.series.stationFor(b, f.command); err != nil {
		return 0, err
	}
	endedInOrder := false
	defer func() { f.forget(endedInOrder) }()
	filtered, connections, err := f.filter.Admit(f.withPossibleNetwork(), f.judges.Connection)
	if err != nil {
		return 0, err
	}
	admitted, ticket, err := f.handOffs.admit(filtered, f.judges.HandOff)
	if err != nil {
		return 0, err
	}
	if status, err = f.attend(admitted); err != nil {
		return 0, err
	}
	endedInOrder = status < handoff.Signalled
	return f.conclude(ticket, connections, status), nil
}

// attend stays with the command over all its attempts, and returns its exit status.
func (f *foreground) attend(admitted *Command) (int, error) {
	f.startStandby(f.command.Profile.IndexDir)
	j := &job{command: admitted}
	j.connect = func(start func([]*os.File) error) error {
		if err := f.Ready(); err != nil {
			return err
		}
		f.announce(j)
		return start(f.Files)
	}
	if err := f.start(j); err != nil {
		return 0, err
	}
	for {
		status := f.waitFor(j.process)
		// Taking a namespace down is slow, so it is waited for only while something still runs in it.
		if j.process.MayHaveSurvivors() {
			f.endSurvivors()
		}
		result, err := f.finish(j, status)
		if result.ran {
			f.explain(j.plan, result.exitCode)
		}
		for _, note := range result.setAside {
			f.Tell(note)
		}
		switch {
		case err != nil || result.ran:
			return result.exitCode, err
		case !result.retried:
			return 0, hint.Errorf("%s %w, so nothing ran", f.backend.Traits().Title, errNotStarted).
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
	f.Tell(fmt.Sprintf("the network is open, since it cannot be filtered by host here: %v.", obstacle))
	open := *f.command
	open.Profile.Filter = nil
	return &open
}

// conclude may ask the person, whom a signal then spares the answer.
func (f *foreground) conclude(ticket *handoff.Ticket, connections *filter.Ticket, status int) int {
	ctx, stop := f.untilInterrupted()
	defer stop()
	connections.Ended(status)
	status, refusals := ticket.Conclude(ctx, status)
	refusals = append(connections.Conclude(ctx), refusals...)
	notes := refusals
	if ticket != nil {
		notes = slices.Concat(refusals, ticket.Notes())
	}
	f.judges.report(f.refusals.failure(status, notes))
	for _, refusal := range refusals {
		f.Tell(refusal)
	}
	return status
}

// announce tells the person what is unusual about an attempt, before it starts.
func (f *foreground) announce(j *job) {
	if j.attempts > 1 {
		f.Tell("a path went away as the sandbox was set up; starting again")
	}
	if j.plan.Untold() {
		f.Tell(withhold.Notice(j.plan.Withheld))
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
	f.Tell(text + " `picket doctor` lists all that it leaves open.")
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
