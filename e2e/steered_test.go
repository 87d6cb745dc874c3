package e2e

import (
	"strings"
	"time"

	"picket/internal/testkit/agenttest"
)

// steered is an agent in a terminal, in the middle of one long turn. The test makes its calls one
// by one, and can act as the person between them.
type steered struct {
	*agenttest.Terminal
	w        world
	requests chan agenttest.Request
	replies  chan agenttest.Reply
}

// steer starts an agent whose command line holds a prompt. The turn's requests are those that offer the named tool.
func (w world) steer(argv []string, tool string) steered {
	w.tb.Helper()
	s := steered{w: w, requests: make(chan agenttest.Request, 1), replies: make(chan agenttest.Reply)}
	w.Model.Follow(func(r agenttest.Request) agenttest.Reply {
		if !strings.Contains(r.Body, `"name":"`+tool+`"`) {
			return agenttest.Say(agenttest.Done)
		}
		select {
		case s.requests <- r:
		case <-w.tb.Context().Done():
		}
		select {
		case reply := <-s.replies:
			return inPrimaryEnvironment(r, reply)
		case <-w.tb.Context().Done():
			return agenttest.Say(agenttest.Done)
		}
	})
	s.Terminal = w.Terminal(argv...)
	s.nextRequest()
	return s
}

func (s steered) nextRequest() agenttest.Request {
	s.w.tb.Helper()
	select {
	case request := <-s.requests:
		return request
	case <-time.After(agenttest.Patience):
		s.w.tb.Fatalf("the agent sent no request:\n%s", s.Screen())
		return agenttest.Request{}
	}
}

// attempt has the model make a call. [steered.result] must follow.
func (s steered) attempt(call agenttest.Call) { s.replies <- agenttest.Use(call) }

func (s steered) result() string {
	s.w.tb.Helper()
	results := s.nextRequest().Results
	return results[len(results)-1]
}

// try makes the calls in turn, and returns the result of the last.
func (s steered) try(calls ...agenttest.Call) (told string) {
	s.w.tb.Helper()
	for _, call := range calls {
		s.attempt(call)
		told = s.result()
	}
	return told
}

// finish ends the turn, and waits until the person has the word.
func (s steered) finish() {
	s.w.tb.Helper()
	const lastWords = "That was all."
	s.replies <- agenttest.Say(lastWords)
	s.WaitUntil("the end of the turn", func(screen string) bool {
		_, rest, ended := strings.Cut(screen, lastWords)
		return ended && !strings.Contains(rest, "esc to interrupt")
	})
}

// approveHeld gives one answer to `picket approve`, about the latest call.
func (w world) approveHeld(answer string) {
	w.tb.Helper()
	term := w.Terminal("picket", "approve")
	term.WaitFor("Allow?")
	term.Submit(answer)
	term.WaitFor("Approved")
}
