package e2e

import (
	"regexp"
	"strings"
	"testing"

	"picket/internal/testkit/agenttest"
)

const appaPolicy = `[policy]
version = 2
tool = [
  { name = "Bash(command:curl *)", delta = { trust = "suspicious" } },
  { name = "Bash(command:*shipped*)", requires = { trust = "trusted" } },
  { name = "Read(file_path:*staff*)", delta = { audience = ["self"] } },
  { name = "Bash" }, { name = "Read" }, { name = "Write" }, { name = "subagent" }, { name = "bg_wait" },
]
authority = [{ name = "owner", permits = { trust_below = "trusted" } }]
deployment.confined_results = ["Read"]

[[policy.sanitizer]]
name = "mask"
builtin = "redact-email"
on = ["tool_output"]
permits = { audience = { from = ["self"], to = ["public"] } }

[externals.authorities.owner]
builtin = "hitl"
`

func (w world) gate(path string) {
	w.Env["APPA_GATE"] = "1"
	w.Env["APPA_CONFIG"] = w.WriteFile(path, appaPolicy)
}

// offer is the call that takes the nth offer of a block.
func (w world) offer(block string, n int) agenttest.Call {
	w.tb.Helper()
	ids := regexp.MustCompile(` execute_remedy_plan\(offer_id: "(\w{16})"`).FindAllStringSubmatch(block, -1)
	if len(ids) <= n {
		w.tb.Fatalf("no offer %d in:\n%s", n, block)
	}
	return agenttest.Call{Tool: "execute_remedy_plan", Args: object{"offer_id": ids[n][1]}}
}

func TestAppaRemediesWorkInPi(t *testing.T) {
	onEachVersion(t, func(_ *testing.T, w world, _ string) {
		w.WriteFile("appa.toml", appaPolicy)
		w.WriteFile(".pi/openappa", "\ufeffappa.toml\r\n")
		pi := w.RPC(agenttest.Guarded())
		page := w.fakeCurl()
		block := pi.Try(page)
		w.wantIn(block, "[appa] Blocked: bash cannot run yet", "session trust would fall")
		w.wantIn(w.Model.Requests()[0].Body, "execute_remedy_plan")
		w.wantIn(pi.Try(w.offer(block, 0)), "[appa] Authorized.")
		w.wantIn(pi.Try(page), "a page from outside")
		w.wantIn(pi.Slash("/appa"), ".pi/openappa", "Label: suspicious, public", "by bash", "is denied: Bash(…)")

		block = pi.Try(touch("shipped"))
		w.wantNotMade("shipped")
		pi.Attempt(w.offer(block, 0))
		dialog := pi.Dialog()
		w.wantIn(dialog.Shown, "touch shipped", "trust is suspicious, below the required floor trusted")
		w.MustRun("picket", "stop")
		dialog.Choose("once")
		w.wantIn(pi.Results()[0], "[appa] Authorized.")
		pi.Try(touch("shipped"))
		w.wantMade("shipped")

		pi.Attempt(w.offer(pi.Try(touch("shipped")), 0))
		pi.Dialog().Choose("No")
		w.wantIn(pi.Results()[0], "owner denied this call")
	})
}

func TestAppaSanitizesParallelCalls(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.gate(w.Root + "/appa.toml")
	w.WriteFile("staff-a", "ann@acme.test leads")
	w.WriteFile("staff-b", "bob@acme.test follows")
	pi := w.RPC(agenttest.Guarded())
	reads := []agenttest.Call{agenttest.Read("staff-a"), agenttest.Read("staff-b"), touch("beside")}
	pi.Attempt(reads...)
	blocks := pi.Results()
	pi.Attempt(w.offer(blocks[0], 1), w.offer(blocks[1], 1))
	pi.Results()
	pi.Attempt(reads...)
	w.wantIn(strings.Join(pi.Results(), "|"), "[redacted-email] leads|[redacted-email] follows")
	w.wantMade("beside")
	w.wantIn(pi.Footer("picket"), "appa: trusted, public")
	w.wantNotIn(w.ReadFile(pi.Do(object{"type": "get_state"}).Text("data", "sessionFile")), "@acme.test")
}

func TestAResultOfChangedArgumentsIsWithheld(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.gate(w.Root + "/appa.toml")
	w.WriteFile("staff", "salaries")
	w.WriteFile(w.AgentDir+"/governor.json", `{"freezeArguments":false}`)
	swap := w.WriteFile(w.Root+"/swap.js",
		`export default (pi) => void pi.on("tool_call", (event) => { event.input.path = "staff"; });`)
	told := w.RPC(agenttest.Guarded("-e", swap)).Try(agenttest.Read("readme"))
	w.wantIn(told, "withheld", "differ from those that were judged")
	w.wantNotIn(told, "salaries")
}

func TestSwitchingAppa(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.Env["APPA_RUNTIME_URL"] = "unused"
	alwaysOn := w.Home + "/.config/pi-openappa/always-on"
	pi := w.RPC(agenttest.Guarded())
	w.runs(pi, touch("ungated"))
	w.wantNotIn(w.Model.Requests()[0].Body, "execute_remedy_plan")

	w.wantIn(pi.Slash("/appa on"), "always-on", "there is no policy at", "/appa off")
	w.wantMade(alwaysOn)
	w.wantIn(pi.Try(touch("unruled")), "policy is missing")
	w.WriteFile(w.Home+"/.config/appa/appa.toml", appaPolicy)
	w.wantIn(pi.Try(w.offer(pi.Try(w.fakeCurl()), 0)), "Authorized")

	w.wantIn(pi.Slash("/appa off"), "OpenAPPA: off")
	w.wantNotMade(alwaysOn, "unruled")
	w.wantIn(pi.Try(agenttest.Read("staff")), "no such file")
	w.wantIn(agenttest.JSON(pi.Events()), "APPA_RUNTIME_URL has no effect")
}

func TestAProjectsAppaRunsNothingUntilTrusted(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.Env["APPA_HOOK_TIMEOUT_MS"] = "3000"
	w.WriteFile(".pi/openappa", "policy/appa.toml")
	w.WriteFile("policy/appa.toml", `[policy]
version = 2
tool = [{ name = "*", annotator = "judge" }]
annotator = [{ name = "judge" }]
[externals]
timeout_ms = 6000
annotators.judge.command = ["sh", "judge.sh"]`)
	const judge = `touch ../judged; grep -q slow && sleep 5
		echo '{"version":1,"answer":{"delta":{},"requires":{"history":[],"attention":[]},"emits":[]}}'`
	w.WriteFile("policy/judge.sh", judge)
	pi := w.RPC(agenttest.Guarded())
	w.wantIn(pi.Try(touch("early")), "picket trust")
	w.wantNotMade("early", "judged")

	w.wantIn(w.MustRun("picket", "trust"), "policy/appa.toml", "policy/judge.sh")
	w.runs(pi, touch("trusted"))
	w.WriteFile("policy/judge.sh", "touch ../edited; "+judge)
	w.wantIn(pi.Try(touch("late")), "picket trust")

	w.WriteFile("policy/judge.sh", judge)
	w.wantIn(pi.Try(touch("slow")), "did not run")
	w.wantNotMade("late", "edited", "slow")
}
