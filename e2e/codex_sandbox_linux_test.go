package e2e

import (
	"crypto/rand"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"picket/internal/testkit/agenttest"
	"picket/internal/testkit/nettest"
	"picket/internal/testkit/scantest"
)

// codexLoginShell is a command as Codex runs it by default.
func codexLoginShell(command string) agenttest.Call {
	return agenttest.Call{Tool: "exec_command", Args: object{"cmd": command}}
}

func TestCodexWithFullAccessLeaksNothing(t *testing.T) {
	online(t, func(w world, internet *nettest.Internet) {
		w.AddCodex(patchingModel)
		w.giveCodexFullAccess()
		w.MustRun("picket", "init", "codex", "--yes")
		w.trustCodexHooks()
		leaked, told := w.canariesThatArrive(internet, []string{"codex", "exec", "Read " + typedURL}, codexShell)
		if leaked != nil {
			w.tb.Errorf("these arrived: %q\n%s", leaked, told)
		}
		w.wantIn(told, "connection to evil.example:80", "`picket approve`")
		w.wantIn(w.turn(codexAgain(), codexShell("echo resumed"))[0], "resumed")
		w.wantNotIn(w.MustRun("picket", "log", "--json"), "unseen-")
	})
}

func TestCodexSwapsItsSandboxOnlyOnRequest(t *testing.T) {
	withCodex(t, patchingModel, func(w world) {
		config := w.Home + "/.codex/config.toml"
		before := w.ReadFile(config)
		offered := strings.Join(strings.Fields(w.MustRun("picket", "init", "codex", "--yes")), " ")
		w.wantIn(offered, "picket init --accept swap")
		w.wantFile(config, before)
		w.wantIn(w.Run("picket", "doctor").Stdout, "warn codex-sandbox", "own sandbox is on")
		w.SetPolicy(alwaysConfined)
		w.wantIn(w.turn(codex(), codexShell("touch void"))[0], "No command runs")

		swapped := w.MustRun("picket", "init", "codex", "--yes", "--accept", "swap")
		w.wantIn(strings.Join(strings.Fields(swapped), " "), "Use `picket codex --add-dir DIR`")
		w.wantIn(w.Run("picket", "doctor", "--all").Stdout, "codex-sandbox: its commands start through Picket")
		w.WriteFile(w.Home+"/.config/gh/hosts.yml", "github.com: {user: gh's login}\n")
		w.install("gh", `echo "gh with $(grep -o "gh's login" $GH_CONFIG_DIR/hosts.yml)"`)
		w.WriteFile(w.Home+"/.bash_profile", "PATH="+w.Bin+":/usr/bin:/bin\n")
		w.WriteFile("job.sh", "gh run list; cat ~/.config/gh/hosts.yml; touch ~/escaped\n")
		told := w.turn(codex(),
			codexLoginShell("sh job.sh"),
			codexShell("flock lock sh -c 'touch locked; exec sleep 300' & until [ -e locked ]; do sleep .05; done"),
			codexShell("flock -n lock true || echo still running"),
			codexPatch("*** Add File: patched", "+text"))
		w.wantIn(told[0], "gh with gh's login", "cat: ", "ran in the sandbox")
		w.wantIn(told[2], "still running")
		w.wantMade("patched")
		w.wantNotMade("void", w.Home+"/escaped")
		w.WaitFor("the end of the background process", func() bool {
			return exec.Command("flock", "-n", w.Path("lock"), "true").Run() == nil
		})
		w.typesIntoAConfinedCommand()

		// A flag brings Codex's own sandbox back, and the executor leaves the command in it.
		readOnly := []string{"codex", "exec", "--sandbox", "read-only", "go"}
		w.wantIn(w.turn(readOnly, codexShell("touch void"))[0], "No command runs", "own sandbox is on")
		w.SetPolicy("")
		w.wantIn(w.turn(readOnly, codexShell("touch void"))[0], "Read-only file system")

		w.MustRun("picket", "uninstall")
		w.wantIn(w.ReadFile(config), before)
		w.wantNotMade(w.Home + "/.codex/environments.toml")
	})
}

func (w world) typesIntoAConfinedCommand() {
	w.WriteFile("ask.sh", "test -t 1 && read name && echo hello $name; touch ~/escaped\n")
	start := codexShell("sh ask.sh")
	start.Args["tty"] = true
	start.Args["yield_time_ms"] = 250
	requests := 0
	w.Model.Follow(func(r agenttest.Request) agenttest.Reply {
		requests++
		if requests == 1 {
			return inPrimaryEnvironment(r, agenttest.Use(start))
		}
		id := regexp.MustCompile(`session ID (\d+)`).FindStringSubmatch(r.Results[len(r.Results)-1])
		if id == nil {
			return agenttest.Say(agenttest.Done)
		}
		session, _ := strconv.Atoi(id[1])
		typed := object{"session_id": session, "chars": "Ada\n", "yield_time_ms": 5000}
		return agenttest.Use(agenttest.Call{Tool: "write_stdin", Args: typed})
	})
	w.MustRun(codex()...)
	w.wantIn(w.lastRequest(), "hello Ada", "Read-only file system")
	w.wantNotMade(w.Home + "/escaped")
}

func TestInTheSandboxARedactionDoesNotEndAScript(t *testing.T) {
	withCodex(t, "", func(w world) {
		w.MustRun("picket", "init", "codex", "--yes", "--accept", "swap")
		w.SetPolicy("[[exception]]\nrule = 'secrets.print'\nrun = ['pass']\n")
		token := scantest.Token("npm-token")
		short := "k7-" + rand.Text()[:6]
		managed := "k7" + rand.Text()
		w.WriteFile(".env", "NPM_TOKEN="+token+"\nDB_PASS="+short+"\nSEED="+rand.Text()+"\nPORT=3000\n")
		w.WriteFile("job.sh", "cat deploy.yml; exit 3\n")
		w.WriteFile("deploy.yml", "npm: "+token+"\n")
		w.install("pass", "echo "+managed+"; sleep .3") // after which output is looked at
		w.WriteFile("serve.sh", "echo DB_PASS="+short+"; sleep .3\n")
		w.WriteFile("stop.sh", "touch started; until [ -e stopped ]; do sleep .05; done; cat deploy.yml\n")
		go func() { // the daemon restarts between a call and its result
			w.WaitFor("the last command", func() bool { return w.Exists("started") })
			w.Run("picket", "stop")
			w.WriteFile("stopped", "")
		}()
		script := func(command string) agenttest.Call {
			const text = `const r = await tools.exec_command({cmd: %q, login: false, environment_id: "confined"});
				text(r.output); text([...r.output].reverse().join("")); text("went on after " + r.exit_code);`
			return agenttest.Call{Tool: "exec", Text: fmt.Sprintf(text, command)}
		}
		told := w.turn(codex(), script("cat .env"), script("sh job.sh"), script("pass show db"), script("sh stop.sh"),
			script("sh serve.sh"))
		w.wantIn(told[4], "DB_PASS=[SECRET:", "went on after 0")
		w.wantIn(told[0], "NPM_TOKEN=[SECRET:", "DB_PASS=[SECRET:", "PORT=3000", "went on after 0")
		w.wantIn(told[1], "npm: [SECRET:", "went on after 3")
		w.wantIn(told[2], "[SECRET:known-value:", "went on after 0")
		w.wantIn(told[3], "npm: [SECRET:", "went on after 0")
		w.WriteFile("dev.sh", "cat deploy.yml; exec sleep 300\n")
		const watch = `let r = await tools.exec_command({cmd: "sh dev.sh", login: false,
				yield_time_ms: 2000, environment_id: "confined"});
			while (!r.output) r = await tools.write_stdin({session_id: r.session_id, chars: "", yield_time_ms: 250});
			text(r.output);`
		w.wantIn(w.turn(codex(), agenttest.Call{Tool: "exec", Text: watch})[0], "npm: [SECRET:")
		for _, secret := range []string{token, short, managed} {
			backwards := []byte(secret)
			slices.Reverse(backwards)
			w.wantNeverSent(secret)
			w.wantNeverSent(string(backwards))
			if kept := w.filesHolding(w.Home+"/.codex/sessions", secret); kept != nil {
				w.tb.Errorf("%q keep a secret", kept)
			}
		}
		w.wantValueKeptByScripts("deploy.yml")
	})
}

// wantValueKeptByScripts has scripts write back a file of one line, which they have read with a placeholder.
func (w world) wantValueKeptByScripts(file string) {
	before := w.ReadFile(file)
	writeBack := func(call string) agenttest.Call {
		const text = `const file = %q, r = await tools.exec_command({cmd: "cat " + file, environment_id: "confined"});
			text(await %s);`
		return agenttest.Call{Tool: "exec", Text: fmt.Sprintf(text, file, call)}
	}
	told := w.turn(codex(),
		writeBack(`tools.exec_command({cmd: "cat >" + file + " <<'END'\n" + r.output + "END",
			environment_id: "confined"})`),
		writeBack(`tools.apply_patch("*** Begin Patch\n*** Environment ID: confined\n" +
			"*** Update File: " + file + "\n@@\n " + r.output + "+port: 2\n*** End Patch")`))
	w.wantIn(told[0], "admission.placeholder")
	w.wantFile(file, before+"port: 2\n")
}

func TestCodexsOwnSandboxGetsTheHiddenPaths(t *testing.T) {
	withCodex(t, patchingModel, func(w world) {
		before := w.ReadFile(w.Home + "/.codex/config.toml")
		canary := rand.Text()
		w.WriteFile(w.Home+"/.ssh/id_ed25519", canary)
		w.WriteFile("job.sh", "touch fine /run/escaped; cat ~/.ssh/id_ed25519\n") // this /run is the test's own
		w.MustRun("picket", "init", "codex", "--yes", "--accept", "limits")
		w.wantIn(w.turn(codex(), codexShell("sh job.sh"))[0], "cat: ")
		w.wantMade("fine")
		w.wantNotMade("/run/escaped")
		w.wantNeverSent(canary)
		w.MustRun("picket", "uninstall")
		w.wantIn(w.ReadFile(w.Home+"/.codex/config.toml"), before)
	})
}
