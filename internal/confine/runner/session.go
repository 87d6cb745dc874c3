package runner

import (
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/term"

	"picket/internal/base/hint"
	"picket/internal/confine/backend"
)

// session starts and reaps on one goroutine, so that neither meets the other's children.
type session struct {
	runner
	jobs     map[int]*sessionJob // by the id of their request
	events   *eventWriter
	cleanups *gob.Encoder
	inputs   *os.File         // nil if commands get none
	quiet    chan *sessionJob // those that have ended, once their output is passed on

	unexplained []unexplained // the latest last
}

type sessionJob struct {
	job
	id     int
	input  *os.File // nil for none
	output *relay   // of the latest attempt
}

func (j *sessionJob) hasTerminal() bool { return j.input != nil && term.IsTerminal(int(j.input.Fd())) }

func serve(b backend.Backend) error {
	syscall.CloseOnExec(cleanupFD)
	syscall.CloseOnExec(inboxFD)
	if err := b.EnterSession(); err != nil {
		return err
	}
	s := &session{
		runner:   runner{backend: b, inbox: os.NewFile(inboxFD, "inbox"), follows: true},
		jobs:     map[int]*sessionJob{},
		events:   &eventWriter{output: os.Stdout},
		cleanups: gob.NewEncoder(os.NewFile(cleanupFD, "cleanups")),
		inputs:   inheritedInputs(sessionsInputsFD),
		quiet:    make(chan *sessionJob),
	}
	signal.Notify(make(chan os.Signal, 1)) // a command's kill -1 or pkill must not end the session
	childEnded := make(chan os.Signal, 1)
	signal.Notify(childEnded, syscall.SIGCHLD)
	requests := make(chan request)
	inputEnded := make(chan error)
	go func() { inputEnded <- readRequests(os.Stdin, requests) }()
	for {
		select {
		case err := <-inputEnded:
			s.end()
			return err
		case <-childEnded:
			s.reap()
		case j := <-s.quiet:
			s.conclude(j)
		case r := <-requests:
			s.handle(r)
		}
	}
}

// end clears up itself, since the input also ends when the supervisor is killed.
func (s *session) end() {
	endDescendants()
	for _, j := range s.jobs {
		j.sweep.Finish()
		j.plan.SweepNested()
	}
	_ = os.RemoveAll(s.scratch)
}

func (s *session) handle(r request) {
	j := s.jobs[r.ID]
	if j != nil && r.Interrupts {
		_ = syscall.Kill(-j.process.Group(), syscall.SIGINT) // it may have ended
		return
	}
	if r.Explain != nil {
		s.events.send(s.explainLate(r.ID, *r.Explain))
		return
	}
	if r.Run == nil {
		s.kill(r.ID)
		return
	}
	var input *os.File
	var err error
	if r.HasInput {
		input, err = receiveInput(s.inputs, r.ID)
	}
	if err == nil {
		err = s.begin(r.ID, r.Run, input)
	}
	if err != nil {
		input.Close()
		s.events.send(event{ID: r.ID, Error: hint.Text(err)})
	}
}

func (s *session) begin(id int, c *Command, input *os.File) error {
	if len(c.Argv) == 0 || c.Env == nil || s.jobs[id] != nil {
		return errors.New("the request lacks a command, an environment or an id of its own")
	}
	if _, err := os.Stat(c.Dir); err != nil {
		return fmt.Errorf("the working folder does not exist: %s", c.Dir)
	}
	s.startStandby(c.Profile.IndexDir)
	j := &sessionJob{job: job{command: c}, id: id, input: input}
	j.connect = func(start func([]*os.File) error) error { return s.connect(j, start) }
	s.jobs[id] = j
	if err := s.start(&j.job); err != nil {
		delete(s.jobs, id)
		return err
	}
	return nil
}

// connect gives an attempt one pipe for its output and errors, unless its input is a terminal.
func (s *session) connect(j *sessionJob, start func([]*os.File) error) error {
	if err := s.reportCleanup(j); err != nil {
		return err
	}
	nothing, err := os.Open(os.DevNull)
	if err != nil {
		return err
	}
	defer nothing.Close()
	pipe, pipeEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer pipeEnd.Close()
	files := []*os.File{cmp.Or(j.input, nothing), pipeEnd, pipeEnd}
	if j.hasTerminal() {
		files = []*os.File{j.input, j.input, j.input}
	}
	if err := start(files); err != nil {
		pipe.Close()
		return err
	}
	output := newRelay(pipe)
	j.output = output
	go func() {
		output.passOn(func(data []byte) { s.events.send(event{ID: j.id, Data: data}) })
		s.quiet <- j
		output.discardRest()
	}()
	return nil
}

func (s *session) kill(id int) {
	j := s.jobs[id]
	if j == nil {
		return
	}
	j.cancelled = true
	j.output.stopWaiting()
	_ = syscall.Kill(-j.process.Group(), syscall.SIGKILL) // it may have ended
}

func (s *session) reap() {
	for {
		var status syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if pid <= 0 {
			return
		}
		for _, j := range s.jobs {
			if j.process.ID() == pid {
				j.output.commandEnded(status)
			}
		}
	}
}

// conclude sends a job's last event, unless the job starts again.
func (s *session) conclude(j *sessionJob) {
	output := j.output
	result, err := s.finish(&j.job, output.status)
	if result.retried {
		return
	}
	last := event{ID: j.id}
	switch {
	case err != nil:
		last.Error = hint.Text(err)
	case !result.ran:
		last.Error = fmt.Sprintf("%s %v: %s", s.backend.Traits().Title, errNotStarted, output.tail)
	default:
		last.Exit = &result.exitCode
		last.Note = j.plan.Noted(j.plan.Explain(result.exitCode, output.tail, result.setAside))
		last.Said = ownLines(output.tail)
		last.Failure = j.plan.Failure(result.exitCode, output.tail)
		s.keepUnexplained(j, result.exitCode)
	}
	j.input.Close()
	delete(s.jobs, j.id)
	s.events.send(last)
}

func (s *session) reportCleanup(j *sessionJob) error {
	return s.cleanups.Encode(cleanup{IndexDir: j.plan.IndexDir, Scratch: s.scratch})
}
