package e2e

import (
	"crypto/rand"
	"encoding/base64"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"picket/internal/testkit/agenttest"
)

// A dialect is one API's way with reasoning. The scripted provider fails a test that breaks its rules.
type dialect struct {
	format            agenttest.Format
	signed, encrypted bool
}

var dialects = map[string]dialect{
	"OpenAI":            {format: agenttest.OpenAIResponses, signed: true},
	"Anthropic":         {format: agenttest.Anthropic, signed: true, encrypted: true},
	"Google":            {format: agenttest.Google, signed: true, encrypted: true},
	"OpenRouter Gemini": {format: agenttest.OpenAIChat, encrypted: true},
	"OpenRouter Claude": {format: agenttest.OpenAIChat, signed: true},
	"Kimi":              {format: agenttest.OpenAIChat},
}

// step is a reply that reasons and then runs a command.
func (d dialect) step(reasoning, command string) agenttest.Reply {
	reply := agenttest.Reply{Reasoning: []string{reasoning}, Text: []string{"Next."}}
	reply.Calls = []agenttest.Call{agenttest.Bash(command)}
	if d.signed {
		reply.Signature = base64.StdEncoding.EncodeToString([]byte(rand.Text()))
	}
	if d.encrypted {
		reply.Encrypted = base64.StdEncoding.EncodeToString([]byte(rand.Text()))
	}
	return reply
}

// completes plays the steps, and checks that the turn gets to its end.
func (w world) completes(pi *agenttest.Session, prompt string, steps ...agenttest.Reply) {
	w.tb.Helper()
	w.Model.Play(steps...)
	w.wantIn(lastReply(pi, prompt), agenttest.Done)
	w.must(w.Model.TakeFaults())
}

func sessionFile(pi *agenttest.Session) string {
	return pi.Do(object{"type": "get_state"}).Text("data", "sessionFile")
}

func inEachDialect(t *testing.T, version string, test func(w world, d dialect)) {
	t.Parallel()
	for name, d := range dialects {
		t.Run(name, func(t *testing.T) {
			test(newWorld(t, agenttest.Config{Version: version, Format: d.format}), d)
		})
	}
}

func TestReasoningWithAFindingLeavesTheSessionUsable(t *testing.T) {
	t.Parallel()
	for _, version := range agenttest.Versions() {
		t.Run(version, func(t *testing.T) { inEachDialect(t, version, checkNewReasoning) })
	}
}

func checkNewReasoning(w world, d dialect) {
	c := canaries{}
	pi := w.RPC(agenttest.Guarded())
	// The call still gets what the model wrote.
	tainted := d.step("Use "+c.of("reasoning"), "printf "+c.of("call")+" >fixture")
	later := d.step("Nearly there.", "true")
	w.completes(pi, "Go.", d.step("Harmless.", "true"), tainted, later)
	w.wantFile("fixture", c.of("call"))
	w.completes(pi, "Again.")
	w.wantIn(w.lastRequest(), later.Signature, later.Encrypted)
	file := sessionFile(pi)
	pi.Do(object{"type": "get_messages"})
	pi.Close()

	plain := w.RPC(agenttest.Plain("--session", file))
	w.completes(plain, "Without Picket.")
	w.wantCanaries(c, w.traces(pi, plain), true)
}

func TestAResumedSessionWithReasoningStaysUsable(t *testing.T) {
	inEachDialect(t, agenttest.Newest, func(w world, d dialect) {
		c := canaries{}
		w.WriteFile("old.txt", c.of("result"))
		old := w.RPC(agenttest.Plain())
		first := d.step("Read it.", "cat old.txt")
		w.completes(old, "Go.", first, d.step("Harmless.", "true"), d.step("It is "+c.of("reasoning"), "true"))
		file := sessionFile(old)
		old.Close()

		pi := w.RPC(agenttest.Guarded("--session", file))
		later := d.step("Go on.", "true")
		w.completes(pi, "Resumed.", later)
		w.wantIn(w.lastRequest(), first.Signature, later.Signature, later.Encrypted)
		history := pi.Do(object{"type": "get_messages"}).Line
		w.wantCanaries(c, map[string]string{"history": history, "request": w.lastRequest()}, true)
		pi.Close()

		w.completes(w.RPC(agenttest.Plain("--session", file)), "Without Picket.")
	})
}

func TestRedactionOnTheNetworkKeepsReasoningValid(t *testing.T) {
	inEachDialect(t, agenttest.Newest, func(w world, d dialect) {
		c := canaries{}
		pi := withEgress(w).RPC(agenttest.Guarded())
		switchOff(pi, true)
		w.completes(pi, "Go.", d.step("Use "+c.of("reasoning"), "true"), d.step("Harmless.", "true"))
		w.wantIn(pi.Notices(), "on the network only")
		copied := w.WriteFile(filepath.Join(w.Temp, "copy.jsonl"), w.ReadFile(sessionFile(pi)))
		pi.Slash("/picket on")
		later := d.step("Go on.", "true")
		w.completes(pi, "On again.", later)
		w.wantIn(w.lastRequest(), later.Signature, later.Encrypted)
		w.wantCanaries(c, map[string]string{"requests": w.traces()["requests"]}, true)

		w.completes(w.RPC(agenttest.Plain("--session", copied)), "Without Picket or the egress.")
	})
}

// firstSignature matches the first thinkingSignature of a line of a session file, and the rest of that line.
var firstSignature = regexp.MustCompile(`,"thinkingSignature":"(?:[^"\\]|\\.)*"(.*)`)

func TestASessionThatLostASignatureIsMended(t *testing.T) {
	t.Parallel()
	for name, refusal := range map[string]string{
		"OpenAI":    "without its required 'reasoning' item",
		"Kimi":      "reasoning_content is missing",
		"Anthropic": "cannot be modified",
	} {
		t.Run(name, func(t *testing.T) {
			d := dialects[name]
			w := newWorld(t, agenttest.Config{Format: d.format})
			old := w.RPC(agenttest.Plain())
			w.completes(old, "Go.", d.step("Lost.", "echo the result"), d.step("Kept.", "true"))
			saved := w.ReadFile(sessionFile(old))
			old.Close()
			line := firstSignature.FindStringSubmatch(saved)
			file := w.WriteFile(filepath.Join(w.Temp, "damaged.jsonl"), strings.Replace(saved, line[0], line[1], 1))

			plain := w.RPC(agenttest.Plain("--session", file))
			w.wantIn(lastReply(plain, "Without Picket."), refusal)
			plain.Close()
			if w.Model.TakeFaults() == nil {
				t.Error("the provider noted no fault")
			}

			w.completes(w.RPC(agenttest.Guarded("--session", file)), "With Picket.")
			if results := w.Model.Results(""); len(results) != 2 || !strings.Contains(results[0], "the result") {
				t.Errorf("got the results %q, want the two that were saved", results)
			}
		})
	}
}
