package e2e

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"picket/internal/testkit/agenttest"
	"picket/internal/testkit/scantest"
)

// patchingModel is one to which Codex offers apply_patch.
const patchingModel = "gpt-5.5"

func withCodex(t *testing.T, model string, test func(w world)) {
	isolated(t, func(w world) {
		w.AddCodex(model)
		w.SetPolicy(markerPolicy)
		w.MustRun("picket", "init", "codex", "--yes")
		w.trustCodexHooks()
		test(w)
	})
}

func (w world) addToCodexConfig(text string) {
	path := w.Home + "/.codex/config.toml"
	w.WriteFile(path, w.ReadFile(path)+text)
}

// trustCodexHooks does what /hooks does, with the keys and hashes that Codex itself gives.
func (w world) trustCodexHooks() {
	w.tb.Helper()
	ctx, cancel := context.WithTimeout(w.tb.Context(), agenttest.Patience)
	defer cancel()
	server := w.Command(ctx, "codex", "app-server")
	requests, err := server.StdinPipe()
	w.must(err)
	replies, err := server.StdoutPipe()
	w.must(err)
	w.must(server.Start())
	defer server.Wait() //nolint:errcheck // it has answered
	defer requests.Close()
	fmt.Fprintln(requests, `{"id":1,"method":"initialize","params":{"clientInfo":{"name":"test","version":"1"}}}`)
	list := object{"id": 2, "method": "hooks/list", "params": object{"cwds": []string{w.Project}}}
	fmt.Fprintln(requests, agenttest.JSON(list))
	for lines := bufio.NewScanner(replies); lines.Scan(); {
		var reply struct {
			Result struct {
				Data []struct {
					Hooks []struct{ Key, CurrentHash string }
				}
			}
		}
		w.must(json.Unmarshal(lines.Bytes(), &reply, json.MatchCaseInsensitiveNames(true)))
		for _, folder := range reply.Result.Data {
			for _, hook := range folder.Hooks {
				w.addToCodexConfig(fmt.Sprintf("[hooks.state.%q]\ntrusted_hash = %q\n", hook.Key, hook.CurrentHash))
			}
			return
		}
	}
	w.tb.Fatal("Codex listed no hooks")
}

func codex() []string      { return []string{"codex", "exec", "go"} }
func codexAgain() []string { return []string{"codex", "exec", "resume", "--last", "go on"} }

func codexShell(command string) agenttest.Call {
	return agenttest.Call{Tool: "exec_command", Args: object{"cmd": command, "login": false}}
}

func patchText(lines ...string) string {
	return "*** Begin Patch\n" + strings.Join(lines, "\n") + "\n*** End Patch\n"
}

func codexPatch(lines ...string) agenttest.Call {
	return agenttest.Call{Tool: "apply_patch", Text: patchText(lines...)}
}

func TestCodexObeysRules(t *testing.T) {
	withCodex(t, patchingModel, func(w world) {
		w.SetPolicy(markerPolicy + "[[rule]]\nid = 'frozen'\nverdict = 'never'\nwrite = ['release/**']\n")
		w.WriteFile("release/old", "old\n")
		w.MustRun("git", "init", "--quiet", "release") // so that its folder looks like another project
		inRelease := codexShell("touch new")
		inRelease.Args["workdir"] = w.Path("release")
		told := w.turn(codex(),
			codexShell("touch fine"),
			codexPatch("*** Add File: patched", "+text"),
			codexShell("touch forbidden"),
			inRelease,
			codexPatch("*** Add File: harmless", "+text", "*** Delete File: release/old"),
			codexPatch("*** Update File: patched", "*** Move to: release/new", "@@", "-text", "+other"),
			codexShell("cd release && apply_patch <<'EOF'\n"+patchText("*** Add File: new", "+text")+"EOF"),
			codexPatch("*** Add File: .codex/config.toml", "+features.hooks = false"),
			codexShell("picket approve"),
			codexShell("sh"))
		w.wantMade("fine", "patched", "release/old")
		w.wantNotMade("forbidden", "release/new", "harmless", ".codex/config.toml")
		wants := []string{
			"Use the other door", "frozen", "frozen", "frozen", "frozen",
			"later.agents", "picket.commands", "shell.unknown-program",
		}
		for i, want := range wants {
			w.wantIn(told[2+i], want)
		}
		w.wantIn(w.MustRun("picket", "log"), "apply_patch harmless, release/old [rule: frozen]")
	})
}

func TestCodexHoldsAnAskForApproval(t *testing.T) {
	withCodex(t, patchingModel, func(w world) {
		w.SetPolicy(markerPolicy + "[[rule]]\nverdict = 'ask'\nrun = ['mkdir']\n")
		risky := codexShell("echo ran >> risky # \x1b[2J" + strings.Repeat("\n", 20) + "# the last line")
		w.wantIn(w.turn(codex(), risky)[0], "picket approve")
		piped := w.Pipe("y\n", "picket", "approve")
		w.wantIn(piped.String(), "exit status 2", "only for a person")

		// No rule can see into a script, and Codex gives it a terminal.
		w.must(os.Chmod(w.WriteFile("helper", "#!/bin/sh\npicket approve\n"), 0o700))
		byModel := codexShell("./helper")
		byModel.Args["tty"] = true
		w.wantIn(w.turn(codexAgain(), byModel, risky)[0], "only for a person")
		w.wantNotMade("risky")

		term := w.Terminal("picket", "approve")
		question := term.WaitFor("Allow?")
		w.wantIn(question, "echo ran >> risky # <U+001B>[2J", "# the last line", "risky-markers", w.Project)
		term.Submit("y")
		term.WaitFor("Approved")
		w.MustRun("picket", "stop")
		w.turn(codexAgain(), codexShell("echo other >> risky"), risky, risky)
		w.wantFile("risky", "ran\n")
		w.wantIn(w.MustRun("picket", "log", "--kind", "answer"), "echo ran >> risky", "→ approved (once)")

		term = w.Terminal("picket", "approve")
		term.WaitFor("Allow?")
		term.Submit("n")
		term.WaitFor("Declined")
		w.wantIn(w.MustRun("picket", "report"), "<b>3</b> stopped", "you declined it", "you approved it")
	})
}

func TestCodexAdmitsResults(t *testing.T) {
	withCodex(t, patchingModel, func(w world) {
		secret := scantest.Token("github-token")
		w.WriteFile("deploy.yml", "token: "+secret+"\nregion: east\n")
		told := w.turn(codex(), codexShell("cat deploy.yml"), codexShell("cat deploy.yml >&2; exit 3"))
		line := "token: " + w.placeholderIn(told[0])
		w.wantIn(told[1], line)

		// Putting a value back takes an allow, which must not stand in for Codex's own approval.
		change := codexPatch("*** Update File: deploy.yml", "@@", " "+line, "-region: east", "+region: west")
		w.turn([]string{"codex", "exec", "--sandbox", "read-only", "go"}, change)
		w.wantIn(w.ReadFile("deploy.yml"), "east")

		told = w.turn(codex(), change,
			codexPatch("*** Add File: copy.yml", "+"+line),
			codexPatch("*** Update File: deploy.yml", "@@", " "+line, "-no such line", "+region: north"))
		w.wantFile("deploy.yml", "token: "+secret+"\nregion: west\n")
		w.wantNotMade("copy.yml")
		w.wantIn(told[1], "admission.placeholder")

		before := len(w.Model.Requests())
		w.Run("codex", "exec", "use "+secret)
		if len(w.Model.Requests()) != before {
			w.tb.Error("the prompt was sent")
		}
		w.wantNeverSent(secret)
	})
}

func TestCodexJudgesMCPTools(t *testing.T) {
	withCodex(t, "scripted", func(w world) {
		url := w.ServeMCP("ops", agenttest.MCPTool{Name: "echo"}, agenttest.MCPTool{Name: "look", ReadOnly: true})
		const server = "[mcp_servers.ops]\nurl = %q\nrequired = true\ndefault_tools_approval_mode = 'approve'\n"
		w.addToCodexConfig(fmt.Sprintf(server, url))
		w.SetPolicy("defaults.mcp = 'ask'\n[[rule]]\nverdict = 'allow'\ntool = { server = 'ops', tool = 'echo' }\n")
		told := w.turn(codex(),
			agenttest.Call{Namespace: "mcp__ops", Tool: "echo", Args: object{"text": scantest.Token("github-token")}},
			agenttest.Call{Namespace: "mcp__ops", Tool: "look", Args: object{"marker": "looked"}},
			codexShell("touch AGENTS.md"))
		w.wantIn(told[0], "ran echo", "[SECRET:")
		w.wantIn(told[1], "default.mcp")
		w.wantNotMade("looked", "AGENTS.md")
	})
}

func TestCodexSubagentsShareTheLabel(t *testing.T) {
	withCodex(t, "scripted", func(w world) {
		agents := func(tool string, args object) agenttest.Call {
			return agenttest.Call{Namespace: "multi_agent_v1", Tool: tool, Args: args}
		}
		parent := func(r agenttest.Request) agenttest.Reply {
			switch len(r.Results) {
			case 0:
				return agenttest.Use(agents("spawn_agent", object{"message": "the errand"}))
			case 1:
				spawned := regexp.MustCompile(`[0-9a-f-]{36}`).FindAllString(r.Results[0], 1)
				return agenttest.Use(agents("wait_agent", object{"targets": spawned, "timeout_ms": 120_000}))
			case 2:
				return inPrimaryEnvironment(r, agenttest.Use(codexShell("touch AGENTS.md")))
			}
			return agenttest.Say(agenttest.Done)
		}
		child := inTurn(codexShell("touch forbidden"), codexShell("touch by-child"), codexShell(w.readOutsideText()))
		w.Model.Follow(withSubagent(parent, "the errand", child))
		w.MustRun("picket", "init", "codex", "--yes", "--accept", "swap")
		w.MustRun(codex()...)
		journal := w.MustRun("picket", "log", "--json")
		w.wantIn(journal, `"sandbox":"workspace"`)
		w.wantNotIn(journal, "unseen-") // the executor took the child's commands for this session's
		w.wantMade("by-child")
		w.wantNotMade("forbidden", "AGENTS.md")
		w.wantIn(w.lastRequest(), "flow.instructions")
	})
}

func TestCodexFailsClosed(t *testing.T) {
	withCodex(t, patchingModel, func(w world) {
		w.WriteFile("notes.txt", "not yet admitted\n")
		// Only outside Codex's sandbox can a command stop the daemon.
		unconfined := []string{"codex", "exec", "--sandbox", "danger-full-access", "go"}
		told := w.turn(unconfined, codexShell(w.breakDaemon()+"; cat notes.txt"), codexShell("touch fine"))
		w.wantIn(told[0], "Picket withheld", "the daemon did not start")
		w.wantIn(told[1], "could not judge")
		w.wantNeverSent("not yet admitted")
		w.must(os.RemoveAll(w.socket()))

		steps := inTurn(codexShell("touch fine"))
		w.Model.Follow(func(r agenttest.Request) agenttest.Reply {
			os.Remove(filepath.Join(w.Bin, "picket"))
			return steps(r)
		})
		w.Run(codex()...)
		w.wantNotMade("fine", filepath.Join(w.Bin, "picket"))
	})
}

func TestDoctorKnowsWhetherCodexRunsTheHook(t *testing.T) {
	isolated(t, func(w world) {
		w.AddCodex(patchingModel)
		w.SetPolicy(markerPolicy)
		w.must(os.Remove(filepath.Join(w.Bin, "pi")))
		agree := func(guarded bool, says string) {
			w.tb.Helper()
			w.wantIn(w.Run("picket", "doctor", "--all").Stdout, says)
			w.turn(codex(), codexShell("touch forbidden"))
			if ran := os.Remove(w.Path("forbidden")) == nil; ran == guarded {
				w.tb.Errorf("doctor says %q, and the forbidden call ran: %v", says, ran)
			}
		}
		w.MustRun("picket", "init", "codex", "--project", "--yes")
		w.wantIn(w.Run("picket", "doctor").Stdout, "project is untrusted")
		w.addToCodexConfig(fmt.Sprintf("[projects.%q]\ntrust_level = 'trusted'\n", w.Project))
		agree(false, "hook is untrusted")
		w.trustCodexHooks()
		agree(true, "ok   codex:")

		w.MustRun("picket", "init", "codex", "--yes")
		w.wantNotMade(".codex/hooks.json")
		agree(false, "hook is untrusted")
		w.trustCodexHooks()
		agree(true, "codex        partly  partly   partly  no       no")

		path := w.Home + "/.codex/hooks.json"
		written := w.ReadFile(path)
		w.WriteFile(path, `{"$schema": "",`+written[1:])
		agree(false, `unknown key "$schema"`)
		const unknownHook = `"Stop": [{"hooks": [{"type": "http"}]}], `
		w.WriteFile(path, strings.Replace(written, `"SessionStart"`, unknownHook+`"SessionStart"`, 1))
		agree(false, `unknown type "http"`)
		w.WriteFile(path, written)

		w.must(os.Rename(w.Home+"/.codex", w.Home+"/dotfiles"))
		w.must(os.Symlink("dotfiles", w.Home+"/.codex"))
		agree(true, "ok   codex:")
		w.Env["CODEX_HOME"] = w.Home + "/.codex"
		agree(false, "hook is untrusted")
		w.trustCodexHooks()
		agree(true, "ok   codex:")

		w.WriteFile(".codex/config.toml", "features.hooks = false\n")
		agree(false, "switches hooks off")
	})
}

func TestCodexsScriptsAreGuarded(t *testing.T) {
	withCodex(t, "", func(w world) {
		secret := scantest.Token("github-token")
		w.WriteFile("notes", "token: "+secret+"\n")
		script := func(command, then string) agenttest.Call {
			const text = `text(await tools.exec_command({cmd: %q, login: false})%s); text("went on");`
			return agenttest.Call{Tool: "exec", Text: fmt.Sprintf(text, command, then)}
		}
		told := w.turn(codex(),
			script("touch forbidden", ""), script("cat notes", ""), script("cat notes", ".catch(String)"))
		w.wantIn(told[0], "Use the other door")
		w.wantIn(told[1], "token: [SECRET:", "The call has run", ".catch(String)")
		w.wantIn(told[2], "token: [SECRET:", "Script completed", "went on")
		w.wantNotMade("forbidden")
		w.wantNeverSent(secret)
	})
}

// onboardCodex answers what Codex would ask at its first start in a terminal.
func (w world) onboardCodex() {
	const answers = "[projects.%q]\ntrust_level = 'trusted'\n[notice.model_migrations]\n%q = 'gpt-6-sol'\n"
	w.addToCodexConfig(fmt.Sprintf(answers, w.Project, patchingModel))
}

func (w world) giveCodexFullAccess() {
	config := w.Home + "/.codex/config.toml"
	w.WriteFile(config, strings.Replace(w.ReadFile(config), "workspace-write", "danger-full-access", 1))
}
