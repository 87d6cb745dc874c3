package e2e

import (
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
	w.wantIn(pi.Slash("/picket all"), "untrusted", "ignored:", "an allow rule")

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
