package runner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"

	"picket/internal/base/hint"
	"picket/internal/base/strictjson"
	"picket/internal/confine/backend"
	"picket/internal/confine/handoff"
	"picket/internal/confine/hosts"
	"picket/internal/confine/hosts/filter"
)

// front stands between the agent and the process that runs a session's commands.
// It is outside all their namespaces, and serves their hand-offs and connections.
type front struct {
	backend backend.Backend
	filter  *filter.Supervisor
	agent   *eventWriter
	passing sync.WaitGroup // of the session's events

	mutex        sync.Mutex
	closed       bool
	handOffs     *handOffs       // opened for the first command
	tickets      map[int]tickets // of the running commands
	lastQuestion int
	waiting      map[int]chan<- verdict
}

// tickets are what is held for one command. Any may be nil.
type tickets struct {
	handOffs    *handoff.Ticket
	connections *filter.Ticket
	refusals    *refusals
}

func newFront(b backend.Backend) (*front, error) {
	supervisor, err := filter.New(b)
	if err != nil {
		return nil, err
	}
	supervisor.ServesAgent()
	return &front{
		backend: b,
		filter:  supervisor,
		agent:   &eventWriter{output: os.Stdout},
		tickets: map[int]tickets{},
		waiting: map[int]chan<- verdict{},
	}, nil
}

// connect takes the input and output of the session's process, before it starts.
func (f *front) connect(session *exec.Cmd) error {
	requests, err := session.StdinPipe()
	if err != nil {
		return err
	}
	events, err := session.StdoutPipe()
	if err != nil {
		return err
	}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // this process must outlive the agent, to clear up
	go f.passRequests(requests)
	f.passing.Go(func() { f.passEvents(events) })
	return nil
}

// passRequests closes the session's input when the agent's ends.
func (f *front) passRequests(session io.WriteCloser) {
	defer session.Close()
	requests := make(chan request)
	go func() {
		defer close(requests)
		if err := readRequests(os.Stdin, requests); err != nil {
			fmt.Fprintln(os.Stderr, err)
		}
	}()
	for r := range requests {
		if r.Verdict != nil {
			f.deliver(*r.Verdict)
			continue
		}
		if err := f.admit(&r); err != nil {
			f.agent.send(event{ID: r.ID, Error: hint.Text(err)})
			continue
		}
		line, _ := strictjson.Marshal(r)         // plain data
		_, _ = session.Write(append(line, '\n')) // if the session is gone, its events end too
	}
}

// admit lets a request's command hand off and connect.
func (f *front) admit(r *request) (err error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if r.Run == nil || r.Run.Env == nil || f.closed {
		return nil // the session has the answer to these
	}
	if f.handOffs == nil {
		f.handOffs, err = listenForHandOffs(runner{backend: f.backend, inbox: f.filter.Inbox(), follows: true}, r.Run)
	}
	if err != nil {
		return err
	}
	held := tickets{refusals: &refusals{profile: r.Run.Profile.Name}}
	judges := held.refusals.watch(f.judgesOf(r.ID))
	if r.Run, held.connections, err = f.filter.Admit(r.Run, judges.Connection); err != nil {
		return err
	}
	if r.Run, held.handOffs, err = f.handOffs.admit(r.Run, judges.HandOff); err != nil {
		return err
	}
	f.tickets[r.ID] = held
	return nil
}

func (f *front) judgesOf(id int) Judges {
	return Judges{
		HandOff: func(ctx context.Context, question handoff.Question) error {
			_, err := f.ask(ctx, event{ID: id, HandOff: &question})
			return err
		},
		Connection: func(ctx context.Context, connection hosts.Connection) (hosts.Grant, error) {
			v, err := f.ask(ctx, event{ID: id, Connection: &connection})
			return hosts.Grant{Reach: v.Reach}, err
		},
	}
}

// passEvents returns when the session has ended.
func (f *front) passEvents(session io.Reader) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	lines := strictjson.NewLines(session)
	for {
		line, err := lines.Next()
		if err != nil {
			return
		}
		// Within a string these quotes would be escaped.
		isOutput := bytes.Contains(line[:min(len(line), 40)], []byte(`,"data":"`))
		var last event
		if isOutput || strictjson.Unmarshal(line, &last) != nil {
			f.agent.sendLine(line)
		} else {
			f.passing.Go(func() { f.agent.send(f.conclude(ctx, last)) }) // it may wait for the person
		}
	}
}

// conclude adds what came of a command's hand-offs and connections to its last event,
// since a script may have silenced their errors.
func (f *front) conclude(ctx context.Context, last event) event {
	f.mutex.Lock()
	held := f.tickets[last.ID]
	delete(f.tickets, last.ID)
	f.mutex.Unlock()
	if last.Exit != nil {
		held.connections.Ended(*last.Exit)
	}
	notes := held.connections.Conclude(ctx)
	if held.handOffs != nil {
		var refusals []string
		if last.Exit != nil {
			*last.Exit, refusals = held.handOffs.Conclude(ctx, *last.Exit)
		}
		notes = slices.Concat(notes, held.handOffs.Notes(), refusals)
	}
	if len(notes) > 0 && last.Exit != nil {
		last.Failure = cmp.Or(last.Failure, held.refusals.failure(*last.Exit, notes))
	}
	notes = slices.DeleteFunc(notes, func(note string) bool { return slices.Contains(last.Said, note) })
	last.Said = nil
	if len(notes) > 0 {
		last.Note = strings.TrimSpace("[Picket: " + strings.Join(notes, " ") + "]\n" + last.Note)
	}
	return last
}

// ask has the agent get the guard's verdict on a hand-off or a connection.
func (f *front) ask(ctx context.Context, question event) (verdict, error) {
	answered := make(chan verdict, 1)
	f.mutex.Lock()
	f.lastQuestion++
	question.Question = f.lastQuestion
	f.waiting[question.Question] = answered
	f.mutex.Unlock()

	f.agent.send(question)
	select {
	case v := <-answered:
		if !v.Allowed {
			return v, errors.New(v.Reason)
		}
		return v, nil
	case <-ctx.Done():
		f.deliver(verdict{Question: question.Question})
		f.agent.send(event{ID: question.ID, Question: question.Question})
		return verdict{}, ctx.Err()
	}
}

func (f *front) deliver(v verdict) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if answered := f.waiting[v.Question]; answered != nil {
		answered <- v
		delete(f.waiting, v.Question)
	}
}

// close waits for the session's last event, and ends every hand-off and connection.
func (f *front) close() {
	f.passing.Wait()
	f.mutex.Lock()
	f.closed = true
	f.mutex.Unlock()
	if f.handOffs != nil {
		f.handOffs.close()
	}
	f.filter.Close()
}
