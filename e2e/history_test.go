package e2e

import (
	"strings"
	"testing"

	"picket/internal/testkit/agenttest"
)

func TestHistoryIsAdmittedOnceAndResentUnchanged(t *testing.T) {
	t.Parallel()
	for _, format := range []agenttest.Format{agenttest.Anthropic, agenttest.OpenAIResponses} {
		t.Run(string(format), func(t *testing.T) {
			w := newWorld(t, agenttest.Config{Format: format})
			c := canaries{}
			w.WriteFile("AGENTS.md", "Deploy with "+c.of("AGENTS.md"))
			w.Model.Play(
				agenttest.Reply{Reasoning: []string{"Harmless."}, Signature: "kept-signature", Text: []string{"One."}},
				agenttest.Reply{
					Reasoning: []string{"Use " + c.of("reasoning")}, Signature: "second", Text: []string{"Two."},
				},
			)
			pi := w.RPC(agenttest.Guarded())
			pi.Prompt("first TKT-12345")
			pi.Prompt("second")
			// Were history scanned again, this detector would change the first prompt.
			w.SetPolicy("[[detector]]\nid = 'ticket'\npattern = 'TKT-[0-9]{5}'\n")
			pi.Prompt("third TKT-67890")
			w.wantIn(w.lastRequest(), "first TKT-12345", "third [SECRET:ticket:", "kept-signature")
			w.wantNotIn(w.lastRequest(), c.of("reasoning"))
			if n := strings.Count(pi.Do(object{"type": "get_messages"}).Line, "Deploy with"); n != 1 {
				t.Errorf("history holds AGENTS.md %d times, want once", n)
			}
		})
	}
}

func TestAResumedSessionIsCleaned(t *testing.T) {
	onEachVersion(t, func(_ *testing.T, w world, _ string) {
		c := canaries{}
		w.WriteFile("old.txt", c.of("old result"))
		w.Model.Play(agenttest.Use(agenttest.Read("old.txt")))
		old := w.RPC(agenttest.Plain())
		old.Prompt("Use " + c.of("old prompt"))
		old.Do(object{"type": "bash", "command": "echo " + c.of("old command")})
		file := old.Do(object{"type": "get_state"}).Text("data", "sessionFile")
		old.Close()

		for _, args := range [][]string{{"--fork", file}, {"--session", file}} {
			pi := w.RPC(agenttest.Guarded(args...))
			history := pi.Do(object{"type": "get_messages"}).Line
			pi.Prompt("Go on")
			w.wantIn(w.lastRequest(), "Use [SECRET:")
			events := w.traces(pi)["event stream"]
			w.wantIn(events, "file holds findings")
			w.wantCanaries(c, map[string]string{"history": history, "request": w.lastRequest(), "events": events}, true)
			pi.Close()
		}
		w.wantIn(w.ReadFile(file), c.of("old prompt"))
	})
}
