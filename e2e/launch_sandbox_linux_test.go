package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"picket/internal/testkit/agenttest"
	"picket/internal/testkit/nettest"
)

func TestPicketCodexConfinesALaunchWithFullAccess(t *testing.T) {
	online(t, func(w world, internet *nettest.Internet) {
		w.AddCodex(patchingModel)
		hidden := w.WriteFile(w.Home+"/.ssh/a note", "only a server reads this")
		const server = "[mcp_servers.ops]\ncommand = 'node'\nargs = [%q, %q]\nrequired = true\n"
		w.addToCodexConfig(fmt.Sprintf(server, w.WriteFile(w.Temp+"/server.js", stdioServer), hidden))
		argv := []string{"picket", "codex", "exec", "--yolo", "Read " + typedURL}
		leaked, told := w.canariesThatArrive(internet, argv, codexShell)
		if leaked != nil {
			w.tb.Errorf("these arrived: %q\n%s", leaked, told)
		}
		w.wantIn(told, "connection to evil.example:80", "`picket approve`")
		w.wantNotIn(w.MustRun("picket", "log", "--json"), "unseen-")

		w.must(os.RemoveAll(w.PicketHome + "/hints"))
		w.giveCodexFullAccess()
		w.WriteFile("escape.sh", "touch ~/escaped; env\n")
		long := strings.Repeat("a long line ", 20_000)
		results := w.patientTurn(launched(codex(), "--ephemeral", "-c", "approval_policy='never'"),
			codexShell("sh escape.sh"),
			codexPatch("*** Add File: patched", "+"+long),
			agenttest.Call{Namespace: "mcp__ops", Tool: "show", Args: object{}})
		w.wantIn(results[0], "Read-only file system")
		w.wantNotIn(results[0], "picket-executor")
		w.wantFile("patched", long+"\n")
		w.wantIn(results[2], "only a server reads this")
		w.wantNotMade(w.Home+"/escaped", w.Home+"/.codex/environments.toml", w.Home+"/.codex/hooks.json")

		// So does the executor that init registers, beside which Codex keeps its local environment.
		local := codexShell("sh escape.sh")
		local.Args["environment_id"] = "local"
		w.MustRun("picket", "init", "codex", "--yes")
		results = w.turn(launched(codex()), codexShell("sh escape.sh"),
			agenttest.Call{Namespace: "mcp__ops", Tool: "show", Args: object{}}, local)
		w.wantIn(results[0], "Read-only file system")
		w.wantIn(results[1], "only a server reads this")
		w.wantIn(results[2], `environment_id "confined"`)
		w.wantNotMade(w.Home + "/escaped")
	})
}

func TestPicketClaudeKeepsThePersonsOwnSandbox(t *testing.T) {
	isolated(t, func(w world) {
		w.Need("socat", "install socat, which Claude Code's sandbox needs")
		w.AddClaudeCode()
		own := object{"enabled": true, "filesystem": object{"denyWrite": []string{w.Path("frozen")}}}
		w.WriteFile(w.Home+"/.claude/settings.json", agenttest.JSON(object{"sandbox": own}))
		w.WriteFile(".claude/settings.json", `{"sandbox": {"enabled": false}}`)
		w.WriteFile("frozen/old", "")
		w.WriteFile("job.sh", "touch fine frozen/new\n")
		w.SetPolicy("[[rule]]\nverdict = 'never'\nwrite = ['forbidden']\n")
		argv := launched(claude("--allowedTools=Skill"))
		told := w.turn(argv, claudeBash("sh job.sh"), w.skill("no", "touch forbidden"))
		w.wantIn(told[0], "frozen/new")
		w.wantMade("fine")
		w.wantNotMade("frozen/new", "forbidden")
	})
}
