package e2e

import (
	"fmt"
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

		w.giveCodexFullAccess()
		environments := w.Home + "/.codex/environments.toml"
		w.MustRun("picket", "codex", "--version") // which starts no executor
		w.WaitFor("the launch's file to go", func() bool { return !w.Exists(environments) })

		w.WriteFile("escape.sh", "touch ~/escaped\n")
		local := codexShell("sh escape.sh")
		local.Args["environment_id"] = "local"
		show := agenttest.Call{Namespace: "mcp__ops", Tool: "show", Args: object{}}
		argv = launched(codex(), "--ephemeral", "-c", "approval_policy='never'")
		results := w.patientTurn(argv, codexShell("sh escape.sh"), local, codexShell("ls "+environments), show)
		w.wantIn(results[0], "Read-only file system")
		w.wantIn(results[1], `environment_id "confined"`)
		w.wantIn(results[2], "No such file")
		w.wantIn(results[3], "only a server reads this")
		w.wantNotMade(w.Home+"/escaped", w.Home+"/.codex/hooks.json")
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
