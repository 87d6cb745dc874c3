package e2e

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"picket/internal/testkit/agenttest"
)

// suffixed is Pi's name for an MCP tool whose plain name collides or is too long.
func suffixed(plain, server, tool string) string {
	return fmt.Sprintf("%.55s_%.4x", plain, sha256.Sum256([]byte(server+"\x00"+tool)))
}

func TestMCPNamesAndHints(t *testing.T) {
	onEachVersion(t, func(_ *testing.T, w world, _ string) {
		long := strings.Repeat("very_", 14) + "long"
		w.ServeMCP("my-srv",
			agenttest.MCPTool{Name: "look", ReadOnly: true}, agenttest.MCPTool{Name: "change"},
			agenttest.MCPTool{Name: "a-b"}, agenttest.MCPTool{Name: "a_b"},
			agenttest.MCPTool{Name: long, ReadOnly: true})
		dash := suffixed("mcp__my_srv__a_b", "my-srv", "a-b")
		underscore := suffixed("mcp__my_srv__a_b", "my-srv", "a_b")
		longName := suffixed("mcp__my_srv__"+long, "my-srv", long)
		w.ServeMCP("one__two", agenttest.MCPTool{Name: "three"})
		rule := func(verdict, tool string) string {
			return fmt.Sprintf("[[rule]]\nverdict = %q\ntool = %s\n", verdict, tool)
		}
		pi := w.RPC(agenttest.Guarded())

		w.runs(pi, mark("mcp__my_srv__look", "read-only"))
		w.runs(pi, mark(longName, "long-read-only"))
		w.approve(pi, mark("mcp__my_srv__change", "approved"), "Allow once")

		allowDash := rule("allow", `{ server = "my-srv", tool = "a-b" }`)
		neverLong := rule("never", `{ server = "my-srv", tool = "`+long+`" }`)
		w.SetPolicy(allowDash + neverLong)
		w.runs(pi, mark(dash, "named-by-server"))
		w.asks(pi, mark(underscore, "its-twin"))
		w.blocked(pi, mark(longName, "long"), "Do not retry")

		w.SetPolicy(rule("allow", `{ server = "one", tool = "two__three" }`))
		w.asks(pi, mark("mcp__one__two__three", "another-servers-tool"))

		w.SetPolicy(rule("allow", `"mcp__my_srv__a_b"`))
		w.asks(pi, mark(dash, "allow-ignores-suffixed"))
		w.SetPolicy(rule("never", `"mcp__my_srv__a_b"`) + rule("allow", `"mcp__my_srv__*"`))
		w.blocked(pi, mark(dash, "never-sees-through-suffix"), "Do not retry")
		w.blocked(pi, mark(underscore, "and-its-twin"), "Do not retry")
		w.runs(pi, mark("mcp__my_srv__change", "by-wildcard"))
	})
}

// script is a codemode call that makes the calls at once, and reports on each.
func script(calls ...agenttest.Call) agenttest.Call {
	var started []string
	for _, call := range calls {
		started = append(started, fmt.Sprintf("tools.%s(%s)", call.Tool, agenttest.JSON(call.Args)))
	}
	const script = "return (await Promise.allSettled([%s])).map((r) => r.reason?.message ?? r.status);"
	code := fmt.Sprintf(script, strings.Join(started, ", "))
	return agenttest.Call{Tool: "codemode", Args: object{"code": code}}
}

func TestNestedCalls(t *testing.T) {
	onEachVersion(t, func(t *testing.T, w world, _ string) {
		w.ServeMCP("ops", agenttest.MCPTool{Name: "change"})
		w.SetSetting("defaultTools", []string{"+codemode"})
		w.SetPolicy(markerPolicy)
		pi := w.RPC(agenttest.Guarded())

		w.wantIn(pi.Try(script(touch("fine"), touch("forbidden"))), "Use the other door.")
		w.wantMade("fine")

		pi.Attempt(script(touch("risky-yes"), mark("mcp__ops__change", "changed")))
		for open := range 2 {
			dialog := pi.Dialog()
			w.wantIn(dialog.Shown, "Called by: codemode")
			// A round trip to the daemon gives a second dialog the time to appear.
			pi.Do(object{"type": "get_state"})
			w.daemonPID()
			pi.Do(object{"type": "get_state"})
			shown := 0
			for _, event := range pi.Events() {
				if event.Text("method") == "select" {
					shown++
				}
			}
			if shown != open+1 {
				t.Errorf("got %d dialogs after %d answers, want one at a time", shown, open)
			}
			if strings.Contains(dialog.Shown, "Tool: bash") {
				dialog.Choose("Allow once")
			} else {
				dialog.Cancel()
			}
		}
		w.wantIn(pi.Results()[0], "fulfilled", "declined")
		w.wantMade("risky-yes")
		w.wantNotMade("forbidden", "changed")

		w.SetPolicy(markerPolicy + "trusted_parents = ['codemode']\n")
		pi.Try(script(touch("risky-trusted")))
		w.wantMade("risky-trusted")
		w.asks(pi, touch("risky-direct"))

		w.SetPolicy(markerPolicy)
		pi.Attempt(script(touch("risky-one"), touch("risky-two")))
		pi.Dialog().Choose("for this session")
		pi.Settle()
		w.wantMade("risky-one", "risky-two")
	})
}

func meddled(how string) agenttest.Call {
	args := object{"marker": how, "meddle": how, "options": object{"list": []string{}}}
	return agenttest.Call{Tool: "deploy", Args: args}
}

func TestLaterExtensionCannotEditAJudgedCall(t *testing.T) {
	onEachVersion(t, func(_ *testing.T, w world, _ string) {
		pi := w.RPC(agenttest.Guarded("-e", w.fixture("tools.js")))
		w.blocked(pi, meddled("top"), "read only")
		w.blocked(pi, meddled("deep"), "not extensible")
		w.wantNotMade("meddled")

		w.WriteFile(w.AgentDir+"/governor.json", `{"freezeArguments": false}`)
		pi.Try(meddled("top"))
		w.wantMade("meddled")
		w.wantIn(pi.Slash("/governor"), "Argument freezing: off")

		w.WriteFile(".pi/governor.json", `{"freezeArguments": true}`)
		w.blocked(pi, meddled("deep"), "not extensible")
	})
}

func TestEarlierExtensionCannotSlipAnythingPast(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.MustRun("picket", "init", "pi", "--yes")
	pi := w.RPC(agenttest.Plain("-e", w.fixture("tools.js")))
	for _, kind := range []string{"Map", "Set", "Date", "binary", "Proxy", "function", "accessor"} {
		odd := agenttest.Call{Tool: "deploy", Args: object{"marker": kind, "odd": kind}}
		w.blocked(pi, odd, "cannot be judged", kind)
	}
	w.wantNotMade("getter-was-called")

	w.SetPolicy("[[rule]]\nverdict = 'ask'\ntool = 'deploy'\n")
	pi.Attempt(meddled("later"))
	dialog := pi.Dialog()
	pi.Slash("/meddle-now")
	dialog.Choose("Allow once")
	w.wantIn(pi.Results()[0], "changed after Picket judged them")
	w.wantNotMade("later", "meddled")
}
