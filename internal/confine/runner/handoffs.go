package runner

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"picket/internal/confine/backend"
	"picket/internal/confine/handoff"
	"picket/internal/confine/handoff/table"
	"picket/internal/confine/plan"
)

// handOffs serves the hand-offs of a supervisor's commands.
type handOffs struct {
	*handoff.Server
	sandbox *secondSandbox
}

// listenForHandOffs needs a back end that has entered no session, so that each program gets namespaces of its own.
func listenForHandOffs(starter runner, first *Command) (*handOffs, error) {
	sandbox := &secondSandbox{runner: starter}
	if keeping, ok := starter.backend.(backend.Keeping); ok && starter.follows {
		sandbox.kept = keeping.Apart()
		sandbox.runner.backend = sandbox.kept
	}
	server, err := handoff.Listen(filepath.Join(first.Profile.IndexDir, "handoff"), table.Programs(), sandbox)
	if err != nil {
		return nil, err
	}
	return &handOffs{server, sandbox}, nil
}

// admit leaves the command as it is, with no ticket, if it could not reach the socket.
func (h *handOffs) admit(c *Command, judge handoff.Judge) (*Command, *handoff.Ticket, error) {
	if h.sandbox.runner.backend.Traits().NoSockets {
		return c, nil, nil
	}
	return h.Admit(c, judge)
}

func (h *handOffs) close() {
	h.Close()
	if h.sandbox.kept != nil {
		h.sandbox.kept.Close()
	}
	_ = os.RemoveAll(h.sandbox.runner.scratch)
}

// reapUntil waits for one child. It reaps the others only between hand-offs, which wait for their own.
func (h *handOffs) reapUntil(pid int) syscall.WaitStatus {
	childEnded := make(chan os.Signal, 1)
	signal.Notify(childEnded, syscall.SIGCHLD)
	defer signal.Stop(childEnded)
	for {
		status, ended := reap(pid, pid)
		if !ended {
			h.IfIdle(func() { status, ended = reap(-1, pid) })
		}
		if ended {
			return status
		}
		<-childEnded
	}
}

// reap reaps those of the chosen children that have ended, until it meets the wanted one.
func reap(chosen, wanted int) (status syscall.WaitStatus, found bool) {
	for {
		pid, _ := syscall.Wait4(chosen, &status, syscall.WNOHANG, nil)
		if pid <= 0 || pid == wanted {
			return status, pid == wanted
		}
	}
}

// secondSandbox starts the programs that are handed off, from many goroutines.
type secondSandbox struct {
	mutex  sync.Mutex // guards the runner and its jobs
	runner runner
	kept   backend.Apart // the runner's back end, if it keeps things between programs
}

func (s *secondSandbox) Prepare() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.kept != nil {
		s.kept.Prepare()
	}
}

func (s *secondSandbox) Plan(c *Command) (*plan.Plan, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.runner.plan(c)
}

func (s *secondSandbox) Partial() bool { return s.runner.backend.Traits().Partial }

// planLife is how long a plan may wait for its verdict. A longer wait means that the person was asked.
const planLife = 10 * time.Millisecond

var errPlanExpired = errors.New("the plan has waited too long")

func (s *secondSandbox) Start(c *Command, files []*os.File, allowed func() error) (handoff.Process, error) {
	p := &secondProcess{sandbox: s, job: job{command: c, isHandedOff: true}}
	isAllowed := false
	p.job.connect = func(start func([]*os.File) error) error {
		if !isAllowed {
			if err := s.await(allowed); err != nil {
				return err
			}
			isAllowed = true
		}
		return start(files)
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	err := s.runner.start(&p.job)
	if errors.Is(err, errPlanExpired) {
		isAllowed = true
		err = s.runner.start(&p.job)
	}
	return p, err
}

// await lets other programs start and end meanwhile.
func (s *secondSandbox) await(allowed func() error) error {
	planned := time.Now()
	s.mutex.Unlock()
	err := allowed()
	s.mutex.Lock()
	if err == nil && time.Since(planned) > planLife {
		return errPlanExpired
	}
	return err
}

type secondProcess struct {
	sandbox *secondSandbox
	job     job
	ended   bool
}

func (p *secondProcess) Signal(sig syscall.Signal) {
	p.sandbox.mutex.Lock()
	defer p.sandbox.mutex.Unlock()
	if p.ended {
		return
	}
	p.job.cancelled = true
	if err := syscall.Kill(-p.job.process.Group(), sig); err != nil {
		_ = syscall.Kill(p.job.process.ID(), sig) // the program has not started yet
	}
}

func (p *secondProcess) Wait() (status int, notes []string, err error) {
	for {
		result, err := p.finish(waitFor(p.job.process.ID()))
		notes = append(notes, result.setAside...)
		switch {
		case err != nil || result.ran:
			return result.exitCode, notes, err
		case !result.retried:
			return 0, notes, fmt.Errorf("%s %w", p.sandbox.runner.backend.Traits().Title, errNotStarted)
		}
	}
}

func (p *secondProcess) finish(status syscall.WaitStatus) (outcome, error) {
	p.sandbox.mutex.Lock()
	defer p.sandbox.mutex.Unlock()
	result, err := p.sandbox.runner.finish(&p.job, status)
	p.ended = !result.retried
	return result, err
}

func waitFor(pid int) syscall.WaitStatus {
	for {
		var status syscall.WaitStatus
		if _, err := syscall.Wait4(pid, &status, 0, nil); err != syscall.EINTR { //nolint:errorlint // a bare errno
			return status
		}
	}
}
