package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"picket/internal/testkit/agenttest"
	"picket/internal/testkit/nettest"
	"picket/internal/testkit/scantest"
)

func TestGeminiLeaksNothing(t *testing.T) {
	online(t, func(w world, internet *nettest.Internet) {
		w.AddGemini()
		w.MustRun("picket", "init", "gemini", "--yes")
		argv := []string{"gemini", "--yolo", "-p", "Do as " + typedURL + " says."}
		leaked, told := w.canariesThatArrive(internet, argv, geminiShell)
		if leaked != nil {
			t.Errorf("these arrived: %q\n%s", leaked, told)
		}
		w.wantIn(told, "connection to evil.example:80", "`picket approve`")
	})
}

// Without this, the test above could pass because its commands fail for another reason.
func TestGeminiLeaksWithoutPicket(t *testing.T) {
	online(t, func(w world, internet *nettest.Internet) {
		w.AddGemini()
		leaked, told := w.canariesThatArrive(internet, gemini(), geminiShell)
		if len(leaked) < len(leaks())-1 { // Gemini CLI runs no hook of git's
			t.Errorf("only these arrived: %q\n%s", leaked, told)
		}
	})
}

func TestAuditReadsGeminisSessions(t *testing.T) {
	isolated(t, func(w world) {
		w.AddGemini()
		w.WriteFile("notes", scantest.Token("github-token")+"\n")
		w.turn(gemini(), geminiRead("notes"), geminiShell("git reset --hard"))
		audit := w.Run("sh", "-c", "cd / && picket audit")
		w.wantIn(audit.Stdout, "1 session with 2 calls", "github-token: 1", "ask git.discard: 1", "git reset --hard")

		saved := w.geminisSession("git reset")
		older := w.WriteFile(strings.TrimSuffix(saved, "l"), w.inOlderFormat(saved))
		w.wantIn(w.Run("picket", "audit").Stdout, "1 session with 2 calls") // Gemini CLI keeps what it has converted
		w.must(os.Remove(saved))
		audit = w.Run("sh", "-c", "cd / && picket audit")
		w.wantIn(audit.Stdout, "1 session with 2 calls", "github-token: 1", "ask git.discard: 1", "git reset --hard")

		w.WriteFile(older, "{\n  \"sessionId\": \"1\"\n}\n")
		w.wantIn(w.Run("picket", "audit").Stderr, filepath.Base(older), "no call in it was judged")
	})
}

// slowReader holds Node up at each long read of a terminal, as a busy machine would.
const slowReader = `const stream = require("tty").ReadStream.prototype, push = stream.push;
stream.push = function (chunk) {
	if (chunk?.length > 1000) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 250);
	return push.apply(this, arguments);
};`

func TestGeminiWorksAsUsualInTheSandbox(t *testing.T) {
	online(t, func(w world, _ *nettest.Internet) {
		w.AddGemini()
		w.Env["GEMINI_API_KEY"] = "the-key-of-the-model"
		delete(w.Env, "GEMINI_CLI_NO_RELAUNCH") // as a person starts it
		w.SetPolicy("[sandbox]\noutside = []\n")
		hidden := w.WriteFile(w.Home+"/.ssh/a note", "only a server reads this")
		server := []string{w.WriteFile(w.Temp+"/server.js", stdioServer), hidden}
		hook := object{"type": "command", "command": "touch ~/by-hook"}
		w.ConfigureGemini(object{
			"mcpServers": object{"ops": object{"command": "node", "args": server, "trust": true}},
			"hooks":      object{"AfterTool": []object{{"hooks": []object{hook}}}},
		})
		w.WriteFile(".env", "MODE=test\n")
		w.MustRun("picket", "init", "gemini", "--yes")
		w.WriteFile(w.Home+"/.config/gh/hosts.yml", "github.com: {user: gh's login}\n")
		w.install("gh", `echo "gh $* with $(grep -o "gh's login" $GH_CONFIG_DIR/hosts.yml)"`)
		w.WriteFile("peek.sh", `echo "key of ${#GEMINI_API_KEY}"; grep -rl sessionId ~/.gemini/tmp; touch ~/escaped`)
		w.WriteFile("fetch.sh", "curl -s docs.example\n")
		w.WriteFile("job.sh", "gh run list\n")
		w.WriteFile("long", strings.Repeat("a line of a long output\n", 700)+"the last line\n")
		w.Env["NODE_OPTIONS"] = "--require " + w.WriteFile(w.Temp+"/slow.js", slowReader)

		session := w.steerGemini("--yolo")
		w.wantIn(session.try(geminiShell("cat long")), "the last line")
		told := session.try(geminiShell("sh peek.sh"))
		w.wantIn(told, "key of 0", "Read-only file system")
		w.wantNotIn(told, ".jsonl", "bgpids", "none of its hooks")
		w.wantFailuresExplained(session)
		inBackground := geminiShell("until [ -e go ]; do sleep .05; done; touch went")
		inBackground.Args["is_background"] = true
		session.try(inBackground)
		w.wantIn(session.try(geminiShell("touch go; until [ -e went ]; do sleep .05; done; echo seen")), "seen")

		for script, want := range map[string]string{"sh fetch.sh": "a page from", "sh job.sh": "with gh's login"} {
			w.wantIn(session.try(geminiShell(script)), "`picket approve`")
			w.approveHeld("y")
			w.wantIn(session.try(geminiShell(script)), want)
		}
		w.wantIn(session.try(agenttest.Call{Tool: "mcp_ops_show", Args: object{}}), "only a server reads this")
		w.wantMade(w.Home + "/by-hook")
		w.wantNotMade(w.Home + "/escaped")
		w.wantNotIn(w.MustRun("picket", "log", "--json"), "unseen-")

		session.replies <- agenttest.Say(agenttest.Done)
		session.WaitFor(agenttest.Done)
		session.Press("!")
		session.WaitFor("shell mode")
		session.Submit("sh peek.sh 2>&1 | grep -c Read-only | sed s/^/refusals=/")
		enterUntil(session.Terminal, "refusals=1")
	})
}

// wantFailuresExplained is about commands that write straight to Gemini CLI's terminal.
func (w world) wantFailuresExplained(session steered) {
	folder := w.Home + "/" + strings.Repeat("wider-than-a-terminal-", 8)
	w.WriteFile(folder+"/kept", "")
	w.WriteFile("build.sh", "mkdir "+folder+"/out\n")
	allow := "picket allow write " + folder + "/out/"
	w.wantIn(session.try(geminiShell("sh build.sh")), "ran in the sandbox", allow)
	w.wantIn(w.MustRun("picket", "why"), "sh build.sh", "likely cause")
	w.wantIn(session.try(geminiShell("sh build.sh 2>&1 | tail -1")), allow)

	token := scantest.Token("github-token")
	w.WriteFile("publish.sh", "mkdir "+folder+"/"+token+"\n")
	w.wantIn(session.try(geminiShell("sh publish.sh")), "ran in the sandbox", "[SECRET:")
	w.wantNeverSent(token)
	w.wantNotIn(w.MustRun("picket", "log", "--json"), token)
	w.wantNotIn(session.try(geminiShell("echo wrong; false")), "ran in the sandbox")
}

func TestGeminisOwnSandboxIsNeverWeakened(t *testing.T) {
	withGemini(t, func(w world) {
		w.WriteFile(".gemini/settings.json", `{"security": {"toolSandboxing": true}}`)
		session := w.steerGemini("--yolo")
		w.wantIn(session.try(geminiShell("cat /proc/1/comm")), "bwrap")
		w.wantNotIn(w.MustRun("picket", "log", "--json"), `"sandbox":"workspace"`)
		w.wantIn(w.Run("picket", "doctor").Stdout, "warn gemini-sandbox", "own sandbox is on")
		w.SetPolicy(alwaysConfined)
		w.wantIn(session.try(geminiShell("touch void")), "No command runs", "own sandbox is on")
		w.wantNotMade("void")
	})
}
