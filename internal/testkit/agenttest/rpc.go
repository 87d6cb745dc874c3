package agenttest

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// A Session is a Pi that runs in rpc mode. Use it from one goroutine.
type Session struct {
	w      *World
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stderr string // a file, so that it can be read while Pi runs
	kill   context.CancelFunc
	sent   int // commands
	asked  int // events before this one hold no dialog that the caller has not taken
	begun  int // the first event of the latest prompt
	calls  int // in the latest Attempt

	arrived chan struct{} // signalled on new output
	ended   chan struct{} // closed once Pi has exited
	mu      sync.Mutex
	events  []Event
	garbled error
}

// RPC starts Pi in rpc mode. It does not wait: the first command does.
func (w *World) RPC(launch Launch) *Session {
	w.t.Helper()
	ctx, kill := context.WithCancel(context.Background())
	s := &Session{w: w, kill: kill, arrived: make(chan struct{}, 1), ended: make(chan struct{})}
	s.cmd = w.Command(ctx, slices.Concat(launch, []string{"--mode", "rpc"})...)
	stderr, err := os.CreateTemp(w.Root, "stderr-")
	w.must(err)
	defer stderr.Close()
	s.stderr = stderr.Name()
	s.cmd.Stderr = stderr
	s.stdin, err = s.cmd.StdinPipe()
	w.must(err)
	stdout, err := s.cmd.StdoutPipe()
	w.must(err)
	w.must(s.cmd.Start())
	go s.read(bufio.NewReader(stdout))
	w.t.Cleanup(func() {
		s.Close()
		// A refusal's text is fixed, and its cause is in a notice.
		if t, ok := w.t.(testing.TB); ok && t.Failed() {
			t.Logf("pi's notices:\n%.4000s", notices(s.events))
		}
	})
	return s
}

func (s *Session) read(stdout *bufio.Reader) {
	defer close(s.ended)
	for {
		line, err := stdout.ReadString('\n')
		if err != nil {
			_ = s.cmd.Wait() // Close reports the status.
			return
		}
		event, err := parseEvent(line)
		s.mu.Lock()
		s.events = append(s.events, event)
		if err != nil {
			s.garbled = err
		}
		s.mu.Unlock()
		select {
		case s.arrived <- struct{}{}:
		default:
		}
	}
}

// Close ends Pi by closing its input, kills it if it lingers, and returns its
// exit status.
func (s *Session) Close() int {
	s.stdin.Close()
	return s.Wait()
}

// Wait is [Session.Close] for a Pi that should end by itself.
func (s *Session) Wait() int {
	defer s.kill()
	defer time.AfterFunc(20*time.Second, s.kill).Stop()
	<-s.ended
	return s.cmd.ProcessState.ExitCode()
}

// Process is the process that the launch started.
func (s *Session) Process() *os.Process { return s.cmd.Process }

// Stderr returns what Pi has written to standard error.
func (s *Session) Stderr() string { return s.w.ReadFile(s.stderr) }

// Events returns everything that Pi has printed.
func (s *Session) Events() []Event {
	s.w.t.Helper()
	s.mu.Lock()
	events := slices.Clip(s.events)
	err := s.garbled
	s.mu.Unlock()
	s.w.must(err)
	return events
}

func (s *Session) fail(format string, args ...any) {
	s.w.t.Helper()
	var tail strings.Builder
	events := s.Events()
	for _, event := range events[max(0, len(events)-12):] {
		fmt.Fprintf(&tail, "%.600s\n", event.Line)
	}
	s.w.t.Fatalf("%s\nlast events:\n%sstderr:\n%s", fmt.Sprintf(format, args...), &tail, s.Stderr())
}

// await returns the first matching event at or after from, and its index.
func (s *Session) await(what string, from int, match func(Event) bool) (Event, int) {
	s.w.t.Helper()
	deadline := time.After(Patience)
	for ended := false; ; {
		for events := s.Events(); from < len(events); from++ {
			if match(events[from]) {
				return events[from], from
			}
		}
		if ended {
			s.fail("pi exited with status %d before %s", s.cmd.ProcessState.ExitCode(), what)
		}
		select {
		case <-s.arrived:
		case <-s.ended:
			ended = true
		case <-deadline:
			s.fail("waited %v for %s", Patience, what)
		}
	}
}

// WaitEvent returns the first matching event since the latest prompt.
func (s *Session) WaitEvent(what string, match func(Event) bool) Event {
	s.w.t.Helper()
	event, _ := s.await(what, s.begun, match)
	return event
}

func (s *Session) write(message Object) {
	s.w.t.Helper()
	if _, err := fmt.Fprintln(s.stdin, JSON(message)); err != nil {
		s.fail("write to pi: %v", err)
	}
}

// Send sends a command, and returns a function that waits for its response,
// which must report success. Use it for a command that opens a dialog.
func (s *Session) Send(command Object) (response func() Event) {
	s.w.t.Helper()
	s.sent++
	id := strconv.Itoa(s.sent)
	command["id"] = id
	from := len(s.Events())
	if command["type"] == "prompt" {
		s.begun = from
	}
	s.write(command)
	return func() Event {
		s.w.t.Helper()
		isResponse := func(e Event) bool { return e.Type() == "response" && e.Text("id") == id }
		event, _ := s.await("the response to "+JSON(command), from, isResponse)
		if event.Get("success") != true {
			s.fail("%s failed: %s", JSON(command), event.Text("error"))
		}
		return event
	}
}

// Do sends a command and returns its response, which must report success.
func (s *Session) Do(command Object) Event {
	s.w.t.Helper()
	return s.Send(command)()
}

// Begin sends a prompt and returns once Pi has accepted it.
func (s *Session) Begin(prompt string) {
	s.w.t.Helper()
	s.Do(Object{"type": "prompt", "message": prompt})
}

// Settle waits for the end of the latest prompt's run. It fails on a dialog
// that the caller has not taken with [Session.Dialog].
func (s *Session) Settle() {
	s.w.t.Helper()
	event, _ := s.await("the run to settle", max(s.begun, s.asked), awaitsPerson)
	if isDialog(event) {
		s.fail("unexpected dialog: %s", event.Line)
	}
}

// Prompt runs a prompt to its end.
func (s *Session) Prompt(prompt string) {
	s.w.t.Helper()
	s.Begin(prompt)
	s.Settle()
}

// Attempt has the model make the calls in parallel, and does not wait.
func (s *Session) Attempt(calls ...Call) {
	s.w.t.Helper()
	s.calls = len(calls)
	s.w.Model.Play(Use(calls...))
	s.Begin("Go on.")
}

// Results settles, and returns what the model was told about each call of the
// latest [Session.Attempt].
func (s *Session) Results() []string {
	s.w.t.Helper()
	s.Settle()
	results := s.w.Model.Results("")
	if len(results) < s.calls {
		s.fail("the model got %d results for %d calls", len(results), s.calls)
	}
	return results[len(results)-s.calls:]
}

// Try has the model make a call that opens no dialog, and returns its result.
func (s *Session) Try(call Call) string {
	s.w.t.Helper()
	s.Attempt(call)
	return s.Results()[0]
}

// Slash runs an extension's command, and returns the notices that it showed.
func (s *Session) Slash(command string) string {
	s.w.t.Helper()
	s.Begin(command)
	return s.Notices()
}

// Notices returns the notices shown since the latest prompt, one per line.
func (s *Session) Notices() string { return notices(s.Events()[s.begun:]) }

func notices(events []Event) string {
	var shown []string
	for _, event := range events {
		if event.uiMethod() == "notify" {
			shown = append(shown, event.Text("message"))
		}
	}
	return strings.Join(shown, "\n")
}

// Footer returns the latest status that an extension set under the key.
func (s *Session) Footer(key string) string {
	for _, event := range slices.Backward(s.Events()) {
		if event.uiMethod() == "setStatus" && event.Text("statusKey") == key {
			return event.Text("statusText")
		}
	}
	return ""
}
