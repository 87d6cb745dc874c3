package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"picket/internal/confine/handoff"
	"picket/internal/confine/hosts"
	"picket/internal/confine/place"
	"picket/internal/confine/plan"
	"picket/internal/guard"
)

// session is one run, as the guard sees it. Its hand-offs and connections are judged in
// this process, since `picket run` starts no daemon.
type session struct {
	guards  *guards
	caller  *caller
	opening guard.Opening
	command string

	mutex    sync.Mutex     // one is judged at a time, so that questions do not mix
	session  *guard.Session // opened when it is first needed
	closed   bool
	approved []string
	asked    int  // how many dialogs the connections have opened
	declined bool // then nothing more is asked, or a loop would ask without end
}

func (s *session) open() (err error) {
	if s.closed {
		return errors.New("its command has ended")
	}
	if s.session == nil {
		s.session, err = s.guards.open(s.opening)
	}
	return err
}

func (s *session) close() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.closed = true
	if s.session != nil {
		s.session.Close()
	}
}

// judgeHandOff is a [handoff.Judge].
func (s *session) judgeHandOff(ctx context.Context, question handoff.Question) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	request, err := guard.HandOffRequest("", (*place.HandOff)(&question), s.approved)
	if err != nil {
		return err
	}
	_, err = s.decide(ctx, request)
	return err
}

// judgeConnection is a [hosts.Judge].
func (s *session) judgeConnection(ctx context.Context, to hosts.Connection) (hosts.Grant, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	connection := guard.Connection{Connection: to, Command: s.command, Asked: s.asked}
	request, err := guard.ConnectionRequest("", connection, s.approved)
	if err != nil {
		return hosts.Grant{}, err
	}
	decision, err := s.decide(ctx, request)
	return hosts.Grant{Reach: decision.Reach}, err
}

// recordFailure changes nothing about the run if it fails, since the person has been told the cause.
func (s *session) recordFailure(failure plan.Failure) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.open() == nil {
		_ = s.session.RecordFailure(guard.Failed{Command: s.command, Failure: failure})
	}
}

// decide returns an error unless the outcome is to run. It asks at the controlling terminal,
// which no confined command has.
func (s *session) decide(ctx context.Context, request guard.Request) (guard.Decision, error) {
	if err := s.open(); err != nil {
		return guard.Decision{}, err
	}
	request.ForPerson = true
	if s.caller.terminal.exists() {
		request.Asking = guard.AskInDialog
	}
	for {
		decision, err := s.session.Decide(request)
		if err != nil {
			return guard.Decision{}, err
		}
		if decision.Outcome == guard.Run {
			s.approved = slices.Compact(slices.Sorted(slices.Values(append(s.approved, decision.Approved...))))
			return decision, nil
		}
		if decision.Question == nil {
			return guard.Decision{}, errors.New(decision.Reason)
		}
		if s.declined {
			request.Answer = &guard.Answer{Choice: guard.No} // to no question, since the person saw none
			continue
		}
		choice := askAtTerminal(ctx, s.caller.terminal, decision.Question)
		request.Answer = &guard.Answer{Question: decision.Question.ID, Choice: choice}
		s.declined = choice == guard.No
		if request.Connection != nil {
			s.asked++
		}
	}
}

// askAtTerminal takes anything but an option's number as a no.
func askAtTerminal(ctx context.Context, at terminal, question *guard.Question) guard.Choice {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(question.TimeoutMs)*time.Millisecond)
	defer cancel()
	options := slices.DeleteFunc(question.Options, func(o guard.Option) bool { return o.WithNote })
	menu := fmt.Sprintf("\n%s\n\n%s\n\n", question.Title, question.Text)
	for i, option := range options {
		menu += fmt.Sprintf("  %d. %s\n", i+1, option.Label)
	}
	number, _ := strconv.Atoi(at.prompt(ctx, menu+"Which? No answer is a no. "))
	if number < 1 || number > len(options) {
		return guard.No
	}
	option := options[number-1]
	if option.Confirm != "" && !strings.EqualFold(at.prompt(ctx, option.Confirm+"\nGo on? [y/N] "), "y") {
		return guard.No
	}
	return option.Choice
}
