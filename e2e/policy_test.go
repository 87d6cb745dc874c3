package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"picket/internal/testkit/agenttest"
)

func TestPolicyFilesApplyAsTheyAreEdited(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	pi := w.RPC(agenttest.Guarded("-e", w.fixture("tools.js")))
	w.runs(pi, touch("forbidden-with-no-policy"))

	w.SetPolicy("\ufeff" + strings.ReplaceAll(markerPolicy, "\n", "\r\n"))
	w.blocked(pi, touch("forbidden"), "Use the other door.")

	w.SetPolicy("[[rule]]\nverdict = 'never'\ntool = 'deploy'\nargs = { replicas = 3, force = true }\n")
	forced := agenttest.Call{Tool: "deploy", Args: object{"marker": "forced", "replicas": 3, "force": true}}
	w.blocked(pi, forced, "Do not retry")
	w.runs(pi, agenttest.Call{Tool: "deploy", Args: object{"marker": "unforced", "replicas": 3, "force": "true"}})

	w.SetPolicy("[[rule]]\nverdict = 'never'\ntool = 'deploy'\nwhen = 'args.misspelt == 1'\n")
	w.blocked(pi, mark("deploy", "failed-predicate"), "Do not retry")

	w.SetPolicy("[[rule]]\ntool = 'bash'\n  Verdict = 'never'\n")
	w.asks(pi, touch("while-broken"))
	w.wantIn(pi.Notices(), `picket.toml:3:3: unknown key "Verdict"`, `write "verdict"`)
	w.wantIn(pi.Footer("picket"), "broken")

	w.SetPolicy("")
	w.runs(pi, touch("mended"))
	w.wantIn(pi.Footer("picket"), "picket: on")
}

func TestProjectPolicyOnlyTightensUntilTrusted(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.SetPolicy("defaults.extension = 'ask'\n[[rule]]\nverdict = 'never'\ntool = 'wipe'\n")
	project := markerPolicy +
		"[[rule]]\nverdict = 'allow'\ntool = 'deploy'\n" +
		"[[rule]]\nverdict = 'allow'\ntool = 'wipe'\n"
	w.WriteFile("picket.toml", project)
	pi := w.RPC(agenttest.Guarded("-e", w.fixture("tools.js")))

	w.wantNotIn(w.blocked(pi, touch("forbidden"), "Do not retry"), "other door", "forbidden-markers")
	w.wantNotIn(w.asks(pi, touch("risky")).Shown, "Take a risk")
	w.asks(pi, mark("deploy", "untrusted"))
	w.wantIn(pi.Slash("/picket"), "untrusted", "ignored:", "an allow rule")

	w.MustRun("picket", "trust")
	w.runs(pi, mark("deploy", "trusted"))
	w.blocked(pi, touch("forbidden"), "Use the other door.")
	w.blocked(pi, mark("wipe", "users-rule-still-wins"), "Do not retry")

	w.WriteFile("picket.toml", project+"# edited\n")
	w.asks(pi, mark("deploy", "edited"))
}

func TestGovernorSettings(t *testing.T) {
	onEachVersion(t, func(_ *testing.T, w world, _ string) {
		user := w.WriteFile(w.AgentDir+"/governor.json", `{"defaults": {"extension": "hints"}}`)
		pi := w.RPC(agenttest.Guarded("-e", w.fixture("tools.js")))
		w.runs(pi, touch("builtin"))
		w.runs(pi, mark("inspect", "read-only"))
		w.asks(pi, mark("deploy", "no-hint"))
		w.asks(pi, mark("ls", "overridden-builtin"))

		w.WriteFile(".pi/governor.json", `{"defaults": {"extension": "allow", "builtin": "never"}}`)
		w.asks(pi, mark("deploy", "project-cannot-loosen"))
		w.blocked(pi, touch("project-can-tighten"), "Do not retry")

		w.WriteFile(".pi/governor.json", `{}`)
		w.WriteFile(user, `{"freezeArguments": false, "default": {}}`)
		w.asks(pi, touch("unknown-key"))
		w.wantIn(pi.Slash("/governor"), user+": broken", `unknown key "default"`, "Argument freezing: on")
	})
}

const (
	ticketPolicy = "\n[[detector]]\nid = 'ticket'\npattern = 'TKT-[0-9]{8}'\n"
	ticketKey    = "TKT-20240917"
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
