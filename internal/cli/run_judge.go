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

	"picket/internal/base/home"
	"picket/internal/confine/handoff"
	"picket/internal/confine/place"
	"picket/internal/guard"
	"picket/internal/serve/daemon"
)

// runSession is the daemon's session for one `picket run`.
type runSession struct {
	dirs    home.Dirs
	opening guard.Opening

	mutex    sync.Mutex // one hand-off is judged at a time, so that questions do not mix
	client   *daemon.Client
	approved []string
	declined bool // then nothing more is asked, or a loop would ask without end
}

// do connects if need be, and once more if the daemon has gone since the last operation.
func (s *runSession) do(op string, params, result any) error {
	if s.client != nil && s.client.Do(op, params, result) == nil {
		return nil
	}
	s.close()
	client, err := daemon.Connect(s.dirs)
	if err != nil {
		return err
	}
	s.client = client
	if err := client.Do("open", s.opening, nil); err != nil {
		return err
	}
	return client.Do(op, params, result)
}

func (s *runSession) close() {
	if s.client != nil {
		s.client.Close()
		s.client = nil
	}
}

// judge is a [handoff.Judge]. It asks at the controlling terminal, which no confined command has.
func (s *runSession) judge(ctx context.Context, question handoff.Question) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	terminal, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	params := daemon.HandOffParams{HandOff: (*place.HandOff)(&question), Approved: s.approved, CanAsk: err == nil}
	defer terminal.Close()
	for {
		var decision guard.Decision
		if err := s.do("handoff", params, &decision); err != nil {
			return err
		}
		if decision.Outcome == guard.Run {
			s.approved = slices.Compact(slices.Sorted(slices.Values(append(s.approved, decision.Approved...))))
			return nil
		}
		if decision.Question == nil {
			return errors.New(decision.Reason)
		}
		params.Answer = &guard.Answer{Question: decision.Question.ID, Choice: guard.No}
		if !s.declined {
			params.Answer.Choice = askAtTerminal(ctx, terminal, decision.Question)
			s.declined = params.Answer.Choice == guard.No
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
