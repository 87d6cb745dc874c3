package e2e

import (
	"crypto/rand"
	"testing"

	"picket/internal/testkit/agenttest"
)

// always answers a call's dialog so, and returns the lines that it showed.
func (w world) always(pi *agenttest.Session, call agenttest.Call) string {
	pi.Attempt(call)
	pi.Dialog().Choose("always in this project")
	confirmation := pi.Dialog()
	confirmation.Confirm(true)
	pi.Settle()
	return confirmation.Shown
}

func TestAlwaysOpensOneFileInTheSandboxAndOneTool(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.needBubblewrap()
	w.SetPolicy(alwaysConfined)
	w.ServeMCP("ops", agenttest.MCPTool{Name: "run"}, agenttest.MCPTool{Name: "stop"})
	w.WriteFile(w.Home+"/.config/app/other.conf", "kept")
	w.WriteFile("job.sh", "echo job >> ~/.config/app/a.conf; echo job > ~/.config/app/other.conf\n")
	pi := w.RPC(agenttest.Guarded())

	note := agenttest.Bash("echo note >> ~/.config/app/a.conf")
	w.wantIn(w.always(pi, note), "[[allow]]", `write = ["~/.config/app/a.conf"]`)
	w.wantIn(w.always(pi, mark("mcp__ops__run", "first")), `tool = ["mcp__ops__run"]`)

	pi.Do(object{"type": "new_session"})
	pi.Try(note)
	pi.Try(agenttest.Bash("sh job.sh"))
	w.wantIn(w.ReadFile(w.Home+"/.config/app/a.conf"), "note\nnote\njob\n")
	w.wantIn(w.ReadFile(w.Home+"/.config/app/other.conf"), "kept")
	w.asks(pi, agenttest.Bash("echo note > ~/.config/app/other.conf"))
	w.runs(pi, mark("mcp__ops__run", "second"))
	w.asks(pi, mark("mcp__ops__stop", "third"))
	w.wantNotIn(pi.Notices(), "loosens")
}

func TestAllowReachesARunningSessionsSandbox(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.needBubblewrap()
	w.SetPolicy(alwaysConfined)
	w.Env["DEPLOY_TOKEN"] = rand.Text()
	w.WriteFile("job.sh", `echo "token:${DEPLOY_TOKEN:+set}" | tee ~/reports/new/job`)
	w.WriteFile("loosen.sh", "picket allow env DEPLOY_TOKEN")
	pi := w.RPC(agenttest.Guarded())
	w.blocked(pi, agenttest.Bash("picket allow env DEPLOY_TOKEN"), "picket.commands")
	pi.Try(agenttest.Bash("sh loosen.sh"))
	w.wantNotIn(pi.Try(agenttest.Bash("sh job.sh")), "token:set")
	w.wantNotMade(w.Home + "/reports")

	w.MustRun("picket", "allow", "write", "~/reports/new")
	w.MustRun("picket", "allow", "env", "DEPLOY_TOKEN")
	pi.Try(agenttest.Bash("sh job.sh && echo more >> ~/reports/new/job"))
	w.wantIn(w.ReadFile(w.Home+"/reports/new/job"), "token:set\nmore\n")
	w.wantNotIn(pi.Notices(), "loosens")

	w.MustRun("picket", "allow", "--remove", "write", "~/reports/new")
	w.asks(pi, agenttest.Bash("echo more >> ~/reports/new/job"))
}
