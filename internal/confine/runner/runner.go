// Package runner runs commands in the sandbox, with whichever back end this
// machine has. Start with [Series] for lone commands, [Supervise] for those of
// a session, and [Probe] for what this machine can do.
//
// A command runs confined or not at all. Its view of the files is brought up to
// date each time, and no process that it starts outlives [Series.Run] or Supervise.
package runner

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"picket/internal/base/hint"
	"picket/internal/confine/backend"
	"picket/internal/confine/handoff"
	"picket/internal/confine/plan"
)

// Command is one program to run under a profile.
type Command = plan.Command

// maxAttempts bounds the starts of a command whose plan keeps being outdated.
const maxAttempts = 3

// runner takes commands from their plan to their sweep. Its callers differ only
// in where a command's streams lead, and in how they wait.
type runner struct {
	backend backend.Backend
	inbox   *os.File    // of the supervisor of connections
	index   *plan.Index // opened for the first command
	scratch string      // made at its first use
	follows bool        // it runs many commands, so it watches the project
	standby *os.File    // the lifeline of the process that sweeps if this one is killed
}

// job is one command, over all its attempts.
type job struct {
	command *Command
	// connect is called once an attempt is planned. It calls start with the command's files.
	connect func(start func(files []*os.File) error) error
	// isHandedOff leaves new repositories to the command that it runs for.
	isHandedOff bool

	attempts  int
	cancelled bool
	plan      *plan.Plan
	process   backend.Process
	sweep     *plan.PendingSweep
	notes     []string // on what was set aside for a runner that died
}

// outcome is how an attempt ended.
type outcome struct {
	ran      bool // if not, the back end gave up first
	retried  bool // the job is running again
	exitCode int
	setAside []string // a sentence for each path
}

// start tries again if a path went away before the back end had set the sandbox up.
func (r *runner) start(j *job) error {
	// Left in place, a planted file would be planned for as one of the user's own.
	j.notes = append(j.notes, plan.FinishAbandoned(j.command.Profile.IndexDir)...)
	for {
		err := r.attempt(j)
		mayRetry := errors.Is(err, errNotStarted) && j.attempts < maxAttempts
		if !mayRetry || !j.plan.Outdated() {
			return err
		}
	}
}

func (r *runner) attempt(j *job) error {
	planned, err := r.plan(j.command)
	if err != nil {
		return err
	}
	j.attempts++
	j.plan = planned
	if j.sweep, err = planned.RecordSweep(); err != nil {
		return err
	}
	err = j.connect(func(files []*os.File) (err error) {
		if j.process, err = r.backend.Start(planned, files, r.inbox); err != nil {
			return fmt.Errorf("%s %w: %w", r.backend.Traits().Title, errNotStarted, err)
		}
		return nil
	})
	if err != nil {
		j.sweep.Drop()
	}
	return err
}

// finish is called when the job's process has ended. If a path went away before
// the back end had set the sandbox up, it starts the job again.
func (r *runner) finish(j *job, status syscall.WaitStatus) (outcome, error) {
	result := outcome{
		ran:      j.process.Release(status),
		exitCode: handoff.ExitCode(status),
		setAside: append(j.notes, j.sweep.Finish()...),
	}
	if result.ran && !j.isHandedOff {
		result.setAside = append(result.setAside, j.plan.SweepNested()...)
	}
	mayRetry := !result.ran && !j.cancelled && j.attempts < maxAttempts
	if !mayRetry || !j.plan.Outdated() {
		return result, nil
	}
	if err := r.start(j); err != nil {
		return result, err
	}
	result.retried = true
	return result, nil
}

func (r *runner) plan(c *Command) (*plan.Plan, error) {
	if r.index == nil {
		r.index = plan.OpenIndex(&c.Profile)
		if r.follows {
			r.index.Follow()
		}
	}
	options := plan.Options{Sockets: r.backend.SocketsToHide}
	if len(c.Profile.Writable) == 0 || r.backend.Traits().NeedsScratch {
		if err := r.makeScratch(); err != nil {
			return nil, err
		}
		options.Scratch = r.scratch
	}
	return plan.New(c, r.index, options)
}

func (r *runner) makeScratch() error {
	if r.scratch != "" {
		return nil
	}
	path, err := os.MkdirTemp("", "picket-scratch-")
	if err != nil {
		return hint.Errorf("cannot make a scratch folder: %w", err).With("set TMPDIR to a folder that you can write")
	}
	r.scratch = path
	return nil
}
