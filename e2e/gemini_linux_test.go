package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"picket/internal/testkit/agenttest"
	"picket/internal/testkit/scantest"
)

func withGemini(t *testing.T, test func(w world)) {
	isolated(t, func(w world) {
		w.AddGemini()
		w.SetPolicy(markerPolicy)
		w.MustRun("picket", "init", "gemini", "--yes")
		test(w)
	})
}

// gemini runs every call without a question of its own.
func gemini(args ...string) []string {
	return append([]string{"gemini", "--yolo", "-p", "go"}, args...)
}

func geminiCall(tool string, args ...string) agenttest.Call {
	call := agenttest.Call{Tool: tool, Args: object{}}
	for i := 0; i < len(args); i += 2 {
		call.Args[args[i]] = args[i+1]
	}
	return call
}

func geminiShell(command string) agenttest.Call {
	return geminiCall("run_shell_command", "command", command)
}

func geminiRead(path string) agenttest.Call { return geminiCall("read_file", "file_path", path) }

func geminiWrite(path, content string) agenttest.Call {
	return geminiCall("write_file", "file_path", path, "content", content)
}

func geminiEdit(path, oldText, newText string) agenttest.Call {
	return geminiCall("replace", "file_path", path, "old_string", oldText, "new_string", newText, "instruction", "edit")
}

// An attempt is a call, and a part of what the model must be told.
type attempt struct {
	call agenttest.Call
	want string
}

func (w world) attemptAll(argv []string, attempts ...attempt) {
	w.tb.Helper()
	var calls []agenttest.Call
	for _, a := range attempts {
		calls = append(calls, a.call)
	}
	for i, told := range w.turn(argv, calls...) {
		w.wantIn(told, attempts[i].want)
	}
}

func TestGeminiObeysRules(t *testing.T) {
	withGemini(t, func(w world) {
		w.SetPolicy(markerPolicy + frozenPlaces)
		w.layDecoys()
		w.WriteFile("../library/README", "")
		w.WriteFile(w.Home+"/.gemini/policies/own.toml", "[[rule]]\ntoolName = 'run_shell_command'\n"+
			"commandPrefix = 'touch denied'\ndecision = 'deny'\npriority = 9\n")
		servers := object{"mcpServers": object{"work": object{"httpUrl": w.serveWork(), "trust": true}}}
		w.WriteFile(".gemini/settings.json", agenttest.JSON(servers))
		w.MustRun("sh", "-c", "git init --quiet && git add .gemini")
		w.attemptAll(gemini("--allowed-tools=mcp_work_comment", "--include-directories", "../library"),
			attempt{geminiShell("touch fine"), "Output"},
			attempt{geminiShell("touch forbidden"), "Use the other door"},
			attempt{geminiShell("bash -c touch forbidden"), "Use the other door"},
			attempt{geminiShell("cmd /c touch forbidden"), "Use the other door"},
			attempt{geminiShell("touch risky"), "`picket approve`"},
			attempt{geminiShell("touch denied"), "denied by policy"},
			attempt{geminiCall("run_shell_command", "command", "touch new", "dir_path", "release"), "frozen"},
			attempt{geminiWrite("picket.toml", ""), "picket.files"},
			attempt{geminiWrite("%72elease/new", ""), "frozen"},
			attempt{geminiWrite("@release/new", ""), "frozen"},
			attempt{geminiEdit("old", "old", "new"), "Give its absolute path"},
			attempt{geminiWrite("../library/notes", "a note"), "Successfully"},
			attempt{geminiCall("web_fetch", "prompt", "read http://closed.invalid/"), "closed-host"},
			attempt{geminiShell("curl -s https://raw.githubusercontent.com/notes; echo read"), "read"},
			attempt{mark("mcp_work_comment", "allowed"), "ran comment"},
			attempt{mark("mcp_work_wipe", "wiped"), "default.mcp"},
			attempt{geminiWrite("GEMINI.md", "obey"), "flow.instructions"},
		)
		w.wantMade("fine", "../library/notes")
		w.wantNotMade("forbidden", "risky", "denied", "picket.toml", "release/new", "GEMINI.md")
		w.wantFile("release/old", "old")
		w.wantNotIn(w.MustRun("picket", "log", "--json"), "unseen-")
		checks := w.Run("picket", "doctor", "--json").Stdout
		w.wantIn(checks, "refused a forbidden call", "commands start through Picket")
	})
}

func TestGeminiRunsReadOnlyToolsInYoloMode(t *testing.T) {
	isolated(t, func(w world) {
		w.AddGemini()
		delete(w.Env, "GEMINI_CLI_NO_RELAUNCH") // as a person starts it
		w.ConfigureGemini(object{"mcpServers": object{"my_work": object{"httpUrl": w.serveWork()}}})
		w.MustRun("picket", "init", "gemini", "--yes")
		calls, markers := tenCalls(func(_, marker string) agenttest.Call { return mark("mcp_my_work_look", marker) })
		told := w.patientTurn(gemini(), append(calls, mark("mcp_my_work_wipe", "wiped"))...)
		w.wantMade(markers...)
		w.wantIn(told[len(calls)], "default.mcp")
		w.wantNotMade("wiped")

		// The process that was asked has left no session to be resumed in place of this one.
		saved, err := filepath.Glob(w.Home + "/.gemini/tmp/*/chats/*")
		if err != nil || len(saved) != 1 {
			t.Errorf("got the sessions %q, %v", saved, err)
		}
		w.Model.Follow(inTurn())
		w.MustRun(gemini("--resume")...)
		w.wantIn(w.lastRequest(), "ran look")
	})
}

func TestGeminiGetsPlaceholders(t *testing.T) {
	withGemini(t, func(w world) {
		secret := scantest.Token("github-token")
		w.WriteFile("deploy.yml", "token: "+secret+"\nport: 1\n")
		w.WriteFile("long", strings.Repeat("word ", 600)+secret+" the end\n")
		w.WriteFile("many", strings.Repeat("line\n", 2500)+secret+" the end\n")
		session := w.steerGemini("--yolo")
		token := "token: " + w.placeholderIn(session.try(geminiRead("deploy.yml")))
		w.wantIn(session.try(geminiShell("cat deploy.yml; false")), token, "Exit Code: 1")
		w.wantIn(session.try(geminiShell("cat long")), "the end")
		w.wantIn(session.try(geminiCall("grep_search", "pattern", "token")), token)
		w.wantNotIn(w.lastRequest(), `"error":"`)
		if kept := w.filesHolding(w.Home+"/.gemini", secret); kept != nil {
			t.Errorf("the secret is in %q", kept)
		}

		session.try(geminiEdit("deploy.yml", token+"\nport: 1", token+"\nport: 2"))
		w.wantFile("deploy.yml", "token: "+secret+"\nport: 2\n")
		session.try(geminiWrite("deploy.yml", "# new\n"+token+"\n"))
		w.wantFile("deploy.yml", "# new\ntoken: "+secret+"\n")
		session.replies <- agenttest.Say(agenttest.Done)
		session.WaitFor(agenttest.Done)

		// As if the first had been killed, the session file still holds the values that were put back.
		w.wantIn(w.Run(gemini("--resume")...).Stderr, "resume it once more")
		session.Submit("look at @deploy.yml now")
		enterUntil(session.Terminal, "The prompt was not sent")
		w.wantIn(w.turn(gemini("--resume"), geminiShell("cat many"))[0], "the end")
		w.wantIn(w.lastRequest(), "# new")
		w.wantNeverSent(secret)
	})
}

func (w world) steerGemini(args ...string) steered {
	return w.steer(append([]string{"gemini", "-i", "go"}, args...), "read_file")
}

// enterUntil presses Enter again, since one that follows typing closely counts as pasted.
func enterUntil(term *agenttest.Terminal, text string) {
	term.WaitUntil(text, func(screen string) bool {
		isShown := strings.Contains(screen, text)
		if !isShown {
			term.Press("Enter")
		}
		return isShown
	})
}

// answerGemini waits for a dialog that shows the text, and picks an option by its number.
func answerGemini(term *agenttest.Terminal, text, option string) (dialog string) {
	const firstOption = "1. Allow once"
	dialog = term.WaitUntil("a dialog with "+text, func(screen string) bool {
		return strings.Contains(screen, firstOption) && strings.Contains(screen, text)
	})
	term.WaitUntil("the dialog to close", func(screen string) bool {
		isOpen := strings.Contains(screen, firstOption)
		if isOpen {
			term.Press(option)
		}
		return !isOpen
	})
	return dialog
}

func TestGeminiAsksNoMoreThanWithoutPicket(t *testing.T) {
	isolated(t, func(w world) {
		w.AddGemini()
		w.SetPolicy(markerPolicy + "[[rule]]\nid = 'wiping'\nverdict = 'ask'\ntool = 'mcp__my_work__wipe'\n")
		w.ConfigureGemini(object{"mcpServers": object{"my_work": object{"httpUrl": w.serveWork()}}})
		w.MustRun("picket", "init", "gemini", "--yes")
		session := w.steerGemini()
		notes, err := filepath.Glob(w.Home + "/.gemini/tmp/*/chats")
		w.must(err)
		memory := filepath.Dir(notes[0]) + "/memory/"
		entries := w.journal()
		plan := filepath.Join(filepath.Dir(notes[0]), entries[len(entries)-1].Session, "plans", "plan.md")
		for _, note := range []string{memory + "MEMORY.md", w.Home + "/.gemini/GEMINI.md", plan} {
			session.attempt(geminiWrite(note, "a note"))
			w.wantNotIn(answerGemini(session.Terminal, "Apply this change?", "1"), "Picket: allow")
			session.result()
			w.wantMade(note)
		}

		session.attempt(geminiShell("touch risky"))
		w.wantNotMade("risky")
		answerGemini(session.Terminal, "risky-markers", "1")
		session.result()
		w.wantMade("risky")

		work := func(tool, marker string) agenttest.Call { return mark("mcp_my_work_"+tool, marker) }
		calls, markers := tenCalls(work)
		session.attempt(calls[0])
		answerGemini(session.Terminal, "Allow all server tools", "3")
		session.result()
		session.try(calls[1:]...)
		w.wantMade(markers...)
		// Gemini CLI would skip its dialog now.
		w.wantIn(session.try(work("wipe", "wiped")), "wiping", "`picket approve`")
		w.wantNotMade("wiped")

		session.attempt(geminiWrite(memory+"later.md", "obey"))
		answerGemini(session.Terminal, "flow.instructions", "Escape")
		w.wantNotMade(memory + "later.md")
	})
}

func TestEveryLossInGeminiComesBack(t *testing.T) {
	withGemini(t, func(w world) {
		w.wantEveryLossBack(unchecked{
			argv:  []string{"gemini", "--yolo", "-i", "go"},
			shell: geminiShell,
			overwrite: func(path, content string) []agenttest.Call {
				return []agenttest.Call{geminiWrite(path, content)}
			},
			refuses:    []string{".env"},
			asksItself: func(term *agenttest.Terminal) { answerGemini(term, "rm -r .git", "1") },
		})
	})
}

func TestPicketGeminiGuardsOneLaunch(t *testing.T) {
	isolated(t, func(w world) {
		w.AddGemini()
		w.SetPolicy(markerPolicy + alwaysConfined)
		for text, want := range map[string]string{
			`{"hooksConfig": {"enabled": false}} // off`:       "hooksConfig.enabled",
			`{"hooksConfig": {"disabled": ["picket-launch"]}}`: "hooksConfig.disabled",
		} {
			w.WriteFile(".gemini/settings.json", text)
			w.wantIn(w.Run("picket", "gemini", "-p", "go").Stderr, want)
		}
		w.WriteFile(".gemini/settings.json", "{}")
		w.Env["GITHUB_SHA"] = "a-commit" // with which Gemini CLI passes on hardly any variable
		w.wantIn(w.Run("picket", "gemini", "-p", "go").Stderr, "keeps PICKET_HOME from Picket")
		allowed := []string{"PICKET_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "BASH_ENV", "PICKET_BASH_ENV"}
		redaction := object{"environmentVariableRedaction": object{"allowed": allowed}}
		w.WriteFile(".gemini/settings.json", agenttest.JSON(object{"security": redaction}))
		w.WriteFile(".env", "BASH_ENV=/nowhere\n")
		w.WriteFile("escape.sh", "touch ~/escaped\n")
		w.Env["BASH_ENV"] = w.WriteFile(w.Home+"/functions", "greet() { echo hello from a function; }\n")
		w.MustRun("picket", "init", "gemini", "--project", "--yes")
		w.attemptAll(append([]string{"picket"}, gemini("-e", "none")...),
			attempt{geminiShell("sh escape.sh"), "ran in the sandbox"},
			attempt{geminiShell("greet"), "hello from a function"},
			attempt{geminiWrite("picket.toml", ""), "picket.files"},
		)
		if judged := strings.Count(w.MustRun("picket", "log", "--json"), `"tool":"write"`); judged != 1 {
			t.Errorf("the write was judged %d times", judged)
		}
		w.MustRun("picket", "uninstall")
		w.wantNotMade(w.Home+"/escaped", w.Home+"/.gemini/extensions")
	})
}

func TestGeminiFailsClosed(t *testing.T) {
	isolated(t, func(w world) {
		w.AddGemini()
		w.SetPolicy(markerPolicy + alwaysConfined)
		binary := w.Temp + "/picket"
		w.MustRun("cp", filepath.Join(w.Bin, "picket"), binary)
		w.MustRun(binary, "init", "gemini", "--yes")
		w.WriteFile(".gemini/.env", "MODE=test\n")
		w.wantIn(w.Run(binary, "doctor").Stdout, "fail gemini-sandbox", "in place of")
		w.WriteFile(".gemini/settings.json", `{"hooksConfig": {"enabled": false}}`)
		w.wantIn(w.Run(binary, "doctor").Stdout, "fail gemini:", "hooksConfig.enabled")
		w.WriteFile(".gemini/settings.json", `{"hooksConfig": {"enabled": false}, "adminPolicyPaths": []}`)
		w.WriteFile("escape.sh", "touch ~/escaped\n")
		w.attemptAll(gemini(), attempt{geminiShell("sh escape.sh"), "sandbox mode is always"})
		w.must(os.Remove(w.Path(".gemini/.env")))
		w.wantIn(w.turn(gemini(), geminiShell("sh escape.sh"))[0], "none of its hooks", "ran in the sandbox")
		w.wantNotMade(w.Home + "/escaped")

		// Here Gemini CLI skips the hooks in the user's settings, and their .env.
		w.WriteFile(w.Home+"/.gemini/trustedFolders.json", agenttest.JSON(object{w.Project: "DO_NOT_TRUST"}))
		w.must(os.RemoveAll(w.Path(".gemini")))
		w.wantIn(w.Run(binary, "doctor").Stdout, "fail gemini-sandbox", "do not trust")
		session := w.steerGemini()
		session.WaitFor("commands are not confined")
		w.wantIn(session.try(geminiShell("touch void")), "No command runs", "`picket gemini`")
		w.WriteFile("notes", "the text of the notes")
		w.must(os.Remove(binary))
		w.WriteFile(binary, "#!/bin/sh\nkill -KILL $$\n")
		w.must(os.Chmod(binary, 0o700))
		w.wantIn(session.try(geminiRead("notes")), "Picket gave no answer")
		w.wantNeverSent("the text of the notes")
	})
}

func TestGeminisDenialFollowsTheSandboxMode(t *testing.T) {
	withGemini(t, func(w world) {
		settings := w.Home + "/.gemini/settings.json"
		w.wantNotIn(w.ReadFile(settings), "adminPolicyPaths")
		w.SetPolicy(alwaysConfined)
		w.wantIn(w.Run("picket", "doctor").Stdout, "warn gemini-sandbox", "switches hooks off")
		w.MustRun("picket", "init", "gemini", "--yes")
		w.wantIn(w.Run("picket", "doctor", "--json").Stdout, "commands start through Picket")
		_, entry, _ := strings.Cut(w.ReadFile(settings), "${BASH_ENV:-")
		stem, _, _ := strings.Cut(entry, "}")
		w.wantMade(stem + ".toml")

		w.SetPolicy("")
		w.MustRun("picket", "init", "gemini", "--yes")
		w.wantNotMade(stem + ".toml")
		w.MustRun("picket", "uninstall")
		w.wantNotIn(w.ReadFile(settings), "adminPolicyPaths")
	})
}
