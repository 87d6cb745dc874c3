package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"picket/internal/agent/pi"
	"picket/internal/base/home"
	"picket/internal/confine/handoff"
	"picket/internal/confine/hosts"
	"picket/internal/confine/place"
	"picket/internal/confine/plan"
	"picket/internal/guard"
	"picket/internal/store"
)

// runSession judges the hand-offs and connections of one `picket run`. It does so in this
// process, since `picket run` starts no daemon.
type runSession struct {
	dirs    home.Dirs
	opening guard.Opening
	command string

	mutex    sync.Mutex // one is judged at a time, so that questions do not mix
	db       *store.Store
	session  *guard.Session // opened for the first
	approved []string
	asked    int  // how many dialogs the connections have opened
	declined bool // then nothing more is asked, or a loop would ask without end
}

func (s *runSession) open() (err error) {
	if s.db == nil {
		s.db, err = openStore(s.dirs)
	}
	if err == nil && s.session == nil {
		g := guard.New(guard.Config{Dirs: s.dirs, Store: s.db})
		s.session, err = g.Open(s.opening, guard.Adapter{Codec: pi.Codec{}})
	}
	return err
}

func (s *runSession) close() {
	if s.session != nil {
		s.session.Close()
	}
	if s.db != nil {
		s.db.Close()
	}
}

// judgeHandOff is a [handoff.Judge].
func (s *runSession) judgeHandOff(ctx context.Context, question handoff.Question) error {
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
func (s *runSession) judgeConnection(ctx context.Context, to hosts.Connection) (hosts.Grant, error) {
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
func (s *runSession) recordFailure(failure plan.Failure) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.open() == nil {
		_ = s.session.RecordFailure(guard.Failed{Command: s.command, Failure: failure})
	}
}

// decide returns an error unless the outcome is to run. It asks at the controlling terminal,
// which no confined command has.
func (s *runSession) decide(ctx context.Context, request guard.Request) (guard.Decision, error) {
	if err := s.open(); err != nil {
		return guard.Decision{}, err
	}
	terminal, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err == nil {
		defer terminal.Close()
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
		choice := askAtTerminal(ctx, terminal, decision.Question)
		request.Answer = &guard.Answer{Question: decision.Question.ID, Choice: choice}
		s.declined = choice == guard.No
		if request.Connection != nil {
			s.asked++
		}
	}
}

// askAtTerminal takes anything but an option's number as a no.
func askAtTerminal(ctx context.Context, terminal *os.File, question *guard.Question) guard.Choice {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(question.TimeoutMs)*time.Millisecond)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = terminal.SetReadDeadline(time.Now()) })()
	keyboard := bufio.NewReader(terminal)
	prompt := func(text string) string {
		fmt.Fprint(terminal, text)
		line, _ := keyboard.ReadString('\n')
		return strings.TrimSpace(line)
	}

	options := slices.DeleteFunc(question.Options, func(o guard.Option) bool { return o.WithNote })
	fmt.Fprintf(terminal, "\n%s\n\n%s\n\n", question.Title, question.Text)
	for i, option := range options {
		fmt.Fprintf(terminal, "  %d. %s\n", i+1, option.Label)
	}
	number, _ := strconv.Atoi(prompt("Which? No answer is a no. "))
	if number < 1 || number > len(options) {
		return guard.No
	}
	option := options[number-1]
	if option.Confirm != "" && !strings.EqualFold(prompt(option.Confirm+"\nGo on? [y/N] "), "y") {
		return guard.No
	}
	return option.Choice
}
