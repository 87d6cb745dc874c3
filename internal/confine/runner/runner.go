// Package runner runs commands in the sandbox, with whichever back end this
// machine has. Start with [Run] for one command, [Supervise] for the commands of
// a session, and [Probe] for what this machine can do.
//
// A command runs confined or not at all. Its view of the files is planned
// afresh each time, and no process that it starts outlives Run or Supervise.
package runner

import (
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
	index   *plan.Index // opened for the first command
	scratch string      // made at its first use
}

// job is one command, over all its attempts.
type job struct {
	command *Command
	// connect is called once an attempt is planned. It calls start with the command's files.
	connect func(start func(files []*os.File) error) error

	attempts  int
	cancelled bool
	plan      *plan.Plan
	process   backend.Process
}

// outcome is how an attempt ended.
type outcome struct {
	ran      bool // if not, the back end gave up first
	retried  bool // the job is running again
	exitCode int
	setAside []string // a sentence for each path
}

func (r *runner) start(j *job) error {
	planned, err := r.plan(j.command)
	if err != nil {
		return err
	}
	j.attempts++
	j.plan = planned
	return j.connect(func(files []*os.File) (err error) {
		j.process, err = r.backend.Start(planned, files)
		return err
	})
}

// finish is called when the job's process has ended. If a path went away before
// the back end had set the sandbox up, it starts the job again.
func (r *runner) finish(j *job, status syscall.WaitStatus) (outcome, error) {
	result := outcome{
		ran:      j.process.Release(status),
		exitCode: handoff.ExitCode(status),
		setAside: plan.Sweep(j.plan.Watches),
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
