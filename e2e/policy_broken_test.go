package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"picket/internal/guard"
	"picket/internal/testkit/agenttest"
)

func (w world) policyChanges() (outcomes string) {
	for _, entry := range w.journal("--kind", "policy") {
		outcomes += entry.Outcome + " "
	}
	return outcomes
}

func TestLastGoodPolicyOutlastsATypoAndARestart(t *testing.T) {
	k := withEgress(newWorld(t, agenttest.Config{}))
	k.needBubblewrap()
	k.configure("[sandbox]\nmode = 'always'\n"+markerPolicy+ticketPolicy, "key_file = '~/keys/model'")
	good := k.ReadFile(k.PicketHome + "/picket.toml")
	k.WriteFile("picket.toml", "[[rule]]\nverdict = 'never'\nwrite = ['frozen']\n")
	k.WriteFile("notes.txt", ticketKey+"\n")
	k.WriteFile("peek.sh", "cat notes.txt ~/keys/model \"$PICKET_HOME\"/last-good/*\n")
	first := k.RPC(agenttest.Guarded())
	k.runs(first, touch("before"))
	first.Close()

	k.MustRun("picket", "stop")
	k.SetPolicy("[[rules]]\n" + good)
	k.WriteFile("picket.toml", "[[rule]]\nverdict = never\n")
	pi := k.RPC(agenttest.Guarded())
	k.blocked(pi, touch("forbidden"), "Use the other door.")
	k.blocked(pi, touch("frozen"), "Do not retry")
	k.wantIn(fmt.Sprint(pi.Events()), `picket.toml:1:3: unknown key`, "picket.toml:2:11", "last good version stays")
	k.wantIn(pi.Footer("picket"), "policy broken", "sandbox: workspace")
	k.wantIn(pi.Try(agenttest.Bash("cat ~/keys/model")), "Picket blocked")

	pi.Attempt(agenttest.Bash("sh peek.sh"))
	dialog := pi.Dialog()
	k.wantIn(dialog.Shown, "picket.toml:1:3")
	k.wantNotIn(dialog.Line, "for this session", "always:")
	dialog.Choose("once")
	peeked := pi.Results()[0]
	k.wantIn(peeked, "[SECRET:ticket:")
	k.wantNotIn(peeked, "known-value", "forbidden-markers")
	k.wantNeverSent(ticketKey)
	k.wantNeverSent(k.key)

	k.wantIn(k.Run("picket", "check", "touch forbidden").Stdout, "never", "forbidden-markers")
	k.wantIn(k.MustRun("picket", "scan", "--redact", "notes.txt"), "[SECRET:ticket:")
	confined := k.Run("picket", "run", "--", "sh", "peek.sh")
	k.wantIn(confined.Stdout+confined.Stderr, ticketKey, "last good version stays")
	k.wantNotIn(confined.Stdout, k.key, "forbidden-markers")
	k.wantIn(k.Run("picket", "doctor", "--json").Stdout, `"state":"broken"`, `"lastGood":true`)

	k.WriteFile("picket.toml", "[[rule]]\nverdict = 'never'\nwrite = ['frozen']\n")
	k.configure(ticketPolicy, "key_file = '~/keys/model'")
	k.runs(pi, touch("forbidden-no-more"))
	k.wantIn(pi.Notices(), "drops the never rule forbidden-markers", `loosens the sandbox (mode is no longer "always")`)
	k.wantIn("["+k.policyChanges()+"]", "[loaded loaded broken broken loaded loaded ]")
}

func TestNoRequestIsSentWithoutAGoodPolicy(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.SetPolicy(ticketPolicy + "outcom = 'redact'\n")
	w.WriteFile("notes.txt", ticketKey+"\n")
	w.Model.Follow(func(agenttest.Request) agenttest.Reply { return agenttest.Say("An answer.") })
	pi := w.RPC(agenttest.Guarded("-e", w.fixture("egress.js")))
	w.wantIn(pi.Slash("Look at "+ticketKey), "picket.toml:5:1", "no model request is sent", "/picket off")
	pi.Slash("/aside")
	pi.Do(object{"type": "bash", "command": "cat notes.txt"})
	if printed := w.Run("picket", "pi", "-p", "Hello."); printed.Status == 0 {
		t.Errorf("a script would go on after %v", printed)
	}
	if sent := w.Model.Requests(); len(sent) > 0 {
		t.Fatalf("the model was sent %s", sent[0].Body)
	}

	other := w.RPC(agenttest.Guarded())
	switchOff(other, true)
	w.wantIn(lastReply(other, "Switched off."), "An answer.")

	// What came in meanwhile meets the detector before it goes out.
	w.SetPolicy(ticketPolicy)
	w.wantIn(lastReply(pi, "Mended."), "An answer.")
	w.wantIn(w.lastRequest(), "[SECRET:ticket:")
	w.wantNeverSent(ticketKey)
}

// followsABrokenPolicy drives an agent with hooks, whose user's file has not loaded yet.
func (w world) followsABrokenPolicy(argv, inTerminal []string, bash func(string) agenttest.Call) {
	w.must(os.RemoveAll(w.PicketHome + "/last-good"))
	w.SetPolicy("[[rules]]\n")
	w.Run(argv...)
	if sent := w.Model.Requests(); len(sent) > 0 {
		w.tb.Fatalf("the model was sent %q", sent[0].Prompts)
	}

	w.SetPolicy(markerPolicy + ticketPolicy)
	w.turn(argv, bash("touch fine"))
	w.MustRun("picket", "stop")
	w.SetPolicy("[[rules]]\n")
	told := w.turn(argv, bash("touch forbidden"), bash("touch unasked"))
	w.wantIn(told[0], "Use the other door")
	w.wantIn(told[1], "policy.broken")
	w.wantMade("fine")
	w.wantNotMade("forbidden", "unasked")

	w.SetPolicy(markerPolicy)
	w.Model.Follow(func(agenttest.Request) agenttest.Reply { return agenttest.Say("An answer.") })
	terminal := w.Terminal(inTerminal...)
	terminal.WaitUntil("the notice and the answer", func(screen string) bool {
		unwrapped := strings.Join(strings.Fields(screen), " ")
		return strings.Contains(unwrapped, "drops the detector ticket") && strings.Contains(screen, "An answer.")
	})
	w.wantNeverSent("drops the detector")
}

func TestClaudeCodeFollowsABrokenPolicy(t *testing.T) {
	withClaude(t, func(w world) {
		w.onboardClaude()
		w.followsABrokenPolicy(claude(), []string{"claude", "go"}, claudeBash)
	})
}

func TestCodexFollowsABrokenPolicy(t *testing.T) {
	withCodex(t, "scripted", func(w world) { // for a model that it knows, Codex would offer a newer one
		w.addToCodexConfig(fmt.Sprintf("[projects.%q]\ntrust_level = 'trusted'\n", w.Project))
		w.followsABrokenPolicy(codex(), []string{"codex", "--no-daemon", "go"}, codexShell)
	})
}

func TestHalfWrittenPolicy(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	whole := "[[detector]]\nid = 'ticket'\npattern = 'TKT-[0-9]{8}'\n" + markerPolicy
	w.SetPolicy(whole)
	w.WriteFile("notes.txt", "TKT-12345678\n")
	pi := w.RPC(agenttest.Guarded())
	w.runs(pi, touch("before"))

	half, _, _ := strings.Cut(whole, "never")
	w.SetPolicy(half)
	w.blocked(pi, touch("forbidden"), "Use the other door.")
	w.wantIn(pi.Notices(), "picket.toml:7:", "Every call asks until it is mended")
	pi.Attempt(agenttest.Read("notes.txt"))
	pi.Dialog().Choose("once")
	w.wantIn(pi.Results()[0], "[SECRET:ticket:")

	w.SetPolicy(whole)
	w.blocked(pi, touch("forbidden"), "Use the other door.")
}

func TestPolicyIsNotReadWhileItIsEmptied(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.SetPolicy(markerPolicy)
	w.MustRun("picket", "serve", "--detach")
	c := w.session("s")
	runs := func() bool {
		decision, err := c.call("", touch("forbidden"))
		w.must(err)
		return decision.Outcome == guard.Run
	}
	for saves := 0; saves < 10; {
		if runs() {
			t.Fatal("the rule does not hold")
		}
		start := time.Now()
		took := make(chan time.Duration)
		w.SetPolicy("")
		go func() {
			time.Sleep(60 * time.Millisecond)
			w.SetPolicy(markerPolicy)
			took <- time.Since(start)
		}()
		// On a busy machine a save can pause for longer than the daemon waits; that one does not count.
		ran := runs()
		if <-took >= 200*time.Millisecond {
			continue
		}
		if ran {
			t.Fatal("a call was judged by the empty file")
		}
		saves++
	}
}
