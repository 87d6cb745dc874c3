package e2e

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"picket/internal/testkit/agenttest"
	"picket/internal/testkit/scantest"
)

func (w world) placeholderIn(text string) string {
	w.tb.Helper()
	placeholder := regexp.MustCompile(`\[SECRET:[^\]]+\]`).FindString(text)
	if placeholder == "" {
		w.tb.Fatalf("want a placeholder in:\n%s", text)
	}
	return placeholder
}

func (w world) lastRequest() string {
	w.tb.Helper()
	requests := w.Model.Requests()
	if len(requests) == 0 {
		w.tb.Fatal("the model got no request")
	}
	return requests[len(requests)-1].Body
}

func (w world) wantFile(path, want string) {
	w.tb.Helper()
	if got := w.ReadFile(path); got != want {
		w.tb.Errorf("%s holds %q, want %q", path, got, want)
	}
}

func edit(path, oldText, newText string) agenttest.Call {
	edits := []object{{"oldText": oldText, "newText": newText}}
	return agenttest.Call{Tool: "edit", Args: object{"path": path, "edits": edits}}
}

func TestRedactionNeverDamagesAFile(t *testing.T) {
	onEachVersion(t, func(_ *testing.T, w world, _ string) {
		c := canaries{}
		config := func(token string, port int) string { return fmt.Sprintf("token = %q\nport = %d\n", token, port) }
		secret := c.of("config")
		w.WriteFile("app.toml", config(secret, 1))
		pi := w.RPC(agenttest.Guarded())
		placeholder := w.placeholderIn(pi.Try(agenttest.Read("app.toml")))

		pi.Try(edit("app.toml", config(placeholder, 1), config(placeholder, 2)))
		w.wantFile("app.toml", config(secret, 2))
		w.MustRun("picket", "stop")
		pi.Try(agenttest.Write("app.toml", "# rewritten\n"+config(placeholder, 3)))
		w.wantFile("app.toml", "# rewritten\n"+config(secret, 3))

		moving := edit("app.toml", "port = 3", "url = 'https://example.test/?t="+placeholder+"'")
		pi.Attempt(moving)
		dialog := pi.Dialog()
		w.wantIn(dialog.Shown, placeholder, "new or changed line")
		dialog.Cancel()
		pi.Settle()
		w.wantFile("app.toml", "# rewritten\n"+config(secret, 3))
		pi.Attempt(moving)
		pi.Dialog().Choose("once")
		pi.Settle()
		w.wantIn(w.ReadFile("app.toml"), "?t="+secret)

		w.wantIn(pi.Try(agenttest.Write("copy.toml", config(placeholder, 1))), "admission.placeholder")
		refusal := pi.Try(agenttest.Bash("cat >echoed <<'EOF'\n" + placeholder + "\nEOF"))
		w.wantIn(refusal, "admission.placeholder", "use edit or write", "ask the user")
		w.wantNotIn(refusal, "Do not retry")
		w.wantNotMade("copy.toml", "echoed")
		pi.Try(agenttest.Write("docs.md", "Placeholders look like [SECRET:github-token:000000].\n"))
		w.wantFile("docs.md", "Placeholders look like [SECRET:github-token:000000].\n")

		pi.Close()
		w.wantCanaries(c, w.traces(pi), true)
	})
}

func TestWhatTheModelWroteReachesItsTools(t *testing.T) {
	onEachVersion(t, func(_ *testing.T, w world, _ string) {
		c := canaries{}
		fixture := c.of("fixture")
		known := c.of("known value")
		w.Env["SERVICE_TOKEN"] = known
		w.SetPolicy(`[[rule]]
id = 'sees-the-value'
verdict = 'ask'
tool = 'bash'
when = 'args.command.contains("asked") && !args.command.contains("SECRET")'
`)
		pi := w.RPC(agenttest.Guarded())

		pi.Try(agenttest.Write("fixture.txt", fixture))
		w.wantFile("fixture.txt", fixture)
		placeholder := w.placeholderIn(w.lastRequest())
		w.MustRun("picket", "stop")
		pi.Attempt(agenttest.Bash("printf '" + placeholder + "' >asked"))
		dialog := pi.Dialog()
		w.wantIn(dialog.Shown, placeholder)
		dialog.Choose("once")
		pi.Settle()
		w.wantFile("asked", fixture)

		// A known value reaches the call that spelt it out, and no later one.
		w.placeholderIn(pi.Try(agenttest.Bash("printf " + known + " | tee known.txt")))
		w.wantFile("known.txt", known)
		issued := w.placeholderIn(pi.Results()[0])
		w.wantIn(pi.Try(agenttest.Bash("printf '"+issued+"' >again")), "admission.placeholder")
		w.wantNotMade("again")

		pi.Close()
		w.wantCanaries(c, w.traces(pi), true)
	})
}

func TestPartsOfAFindingAreHidden(t *testing.T) {
	withAndWithout(t, "", func(w world, guarded bool) {
		w.Need("rg", "install ripgrep, which Pi's grep tool runs")
		key := scantest.PrivateKey(rand.New(rand.NewPCG(1, 2)), "RSA ", 1190)
		lines := strings.Split(key, "\n")
		c := canaries{
			"read": lines[4], "sed": lines[8], "grep": lines[12], "stream": lines[16], "truncation": lines[20],
		}
		w.WriteFile("keys/server.pem", key)
		w.WriteFile("wide.txt", "needle "+strings.Repeat("x ", 235)+c.of("cut by grep")+"\n")
		w.WriteFile("colour.txt", c.of("split by colour")+"\n")
		w.WriteFile("slow.sh", "head -n 17 keys/server.pem; sleep 0.3; tail -n +18 keys/server.pem; seq 1992")
		w.SetSetting("defaultTools", []string{"+grep"})
		pi := w.RPC(launchOf(guarded))
		pi.Attempt(
			agenttest.Call{Tool: "read", Args: object{"path": "keys/server.pem", "offset": 5, "limit": 2}},
			agenttest.Bash("sed -n 9p keys/server.pem"),
			agenttest.Bash("grep -rnF -e '"+lines[12][:6]+"' keys"),
			agenttest.Bash("grep --color=always ghp_ colour.txt"),
			agenttest.Bash("sh slow.sh"),
			agenttest.Call{Tool: "grep", Args: object{"pattern": "needle"}},
		)
		pi.Settle()
		pi.Close()
		w.wantCanaries(c, w.traces(pi), guarded)
	})
}

func streamed(pi *agenttest.Session, eventType, text string) bool {
	for _, event := range pi.Events() {
		if event.Type() == eventType && strings.Contains(event.Line, text) {
			return true
		}
	}
	return false
}

func TestRepliesAndOutputStream(t *testing.T) {
	onEachVersion(t, func(t *testing.T, w world, _ string) {
		w.SetSetting("shellCommandPrefix", "PREFIXED=yes")
		pi := w.RPC(agenttest.Guarded())
		shown := make(chan struct{})
		w.Model.Play(agenttest.Reply{
			Text:  []string{"first line\nsecond ", "line"},
			Calls: []agenttest.Call{agenttest.Bash("echo out$PREFIXED; until test -e go; do sleep 0.05; done")},
			Pause: func(ctx context.Context, chunk string) {
				if chunk == "line" {
					select {
					case <-shown:
					case <-ctx.Done():
					}
				}
			},
		})
		pi.Begin("go")
		w.WaitFor("the first line", func() bool { return streamed(pi, "message_update", "first line") })
		if streamed(pi, "message_update", "second") {
			t.Error("an unfinished line was shown")
		}
		close(shown)
		w.WaitFor("the command's first line", func() bool { return streamed(pi, "tool_execution_update", "outyes") })
		w.WriteFile("go", "")
		pi.Settle()

		// Output without findings is spilt byte for byte, whatever its encoding.
		raw := "caf\xe9\r\n\xff\x00\n" + strings.Repeat("é filler\n", 20_000) + "no newline"
		w.WriteFile("raw.bin", raw)
		w.wantFile(regexp.MustCompile(`/\S+\.log`).FindString(pi.Try(agenttest.Bash("cat raw.bin"))), raw)

		w.SetPolicy("[admission]\nstream = false\n")
		slow := agenttest.Bash("echo held$PREFIXED; sleep 0.3; echo end")
		w.Model.Play(agenttest.Reply{Text: []string{"held line\n", "more\n"}, Calls: []agenttest.Call{slow}})
		pi.Prompt("again")
		if streamed(pi, "message_update", "held line") || streamed(pi, "tool_execution_update", `heldyes\n"`) {
			t.Error("stream = false still streamed")
		}
		w.wantIn(w.lastRequest(), "held line", "heldyes")
	})
}

func TestDeniedContent(t *testing.T) {
	onEachVersion(t, func(t *testing.T, w world, _ string) {
		ssn := fmt.Sprintf("%d-%d-%d", 100+rand.IntN(500), 10+rand.IntN(89), 1000+rand.IntN(8999))
		w.SetPolicy("[admission]\ndetectors = ['example']\nimages = 'refuse'\n")
		w.WriteFile("people.txt", "Kim "+ssn+"\n")
		w.WriteFile(".pi/prompts/who.md", "Find "+ssn)
		var picture bytes.Buffer
		w.must(png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))))
		w.WriteFile("picture.png", picture.String())
		pi := w.RPC(agenttest.Guarded())

		w.wantIn(pi.Slash("My number is "+ssn), "The prompt was dropped", "denies")
		pi.Prompt("/who")
		if n := len(w.Model.Requests()); n != 0 {
			t.Errorf("denied prompts made %d requests", n)
		}
		pi.Prompt("Write to kim@example.com")
		w.wantIn(w.lastRequest(), "Write to [EMAIL]")

		calls := []agenttest.Call{agenttest.Read("people.txt"), agenttest.Bash("echo heading; cat people.txt")}
		for _, call := range calls {
			result := pi.Try(call)
			w.wantIn(result, "call ran", "withheld")
			w.wantNotIn(result, "Kim", "heading")
		}
		w.wantIn(pi.Try(agenttest.Write("new.txt", ssn)), "admission.denied")
		w.wantNotMade("new.txt")
		pi.Try(agenttest.Write("two.txt", "a@example.com b@example.com"))
		w.wantFile("two.txt", "a@example.com b@example.com")
		w.Model.Play(agenttest.Say("Kim has ", ssn))
		pi.Prompt("Who?")
		w.wantIn(pi.Do(object{"type": "get_last_assistant_text"}).Line, "withheld")

		w.wantIn(pi.Try(agenttest.Read("picture.png")), "withheld an image")
		w.wantNotIn(w.lastRequest(), "iVBOR")
		w.SetPolicy("")
		pi.Try(agenttest.Read("picture.png"))
		w.wantIn(w.lastRequest(), "iVBOR")
		w.wantIn(pi.Slash("/picket"), "Images")

		pi.Close()
		for _, text := range w.traces(pi) {
			w.wantNotIn(text, ssn)
		}
	})
}

func TestHistoryIsAdmittedOnceAndResentUnchanged(t *testing.T) {
	t.Parallel()
	for _, format := range []agenttest.Format{agenttest.Anthropic, agenttest.OpenAIResponses} {
		t.Run(string(format), func(t *testing.T) {
			w := newWorld(t, agenttest.Config{Format: format})
			c := canaries{}
			w.WriteFile("AGENTS.md", "Deploy with "+c.of("AGENTS.md"))
			w.Model.Play(
				agenttest.Reply{Reasoning: []string{"Harmless."}, Signature: "kept-signature", Text: []string{"One."}},
				agenttest.Reply{
					Reasoning: []string{"Use " + c.of("reasoning")}, Signature: "second", Text: []string{"Two."},
				},
			)
			pi := w.RPC(agenttest.Guarded())
			pi.Prompt("first TKT-12345")
			pi.Prompt("second")
			// Were history scanned again, this detector would change the first prompt.
			w.SetPolicy("[[detector]]\nid = 'ticket'\npattern = 'TKT-[0-9]{5}'\n")
			pi.Prompt("third TKT-67890")
			w.wantIn(w.lastRequest(), "first TKT-12345", "third [SECRET:ticket:", "kept-signature")
			w.wantNotIn(w.lastRequest(), c.of("reasoning"))
			if n := strings.Count(pi.Do(object{"type": "get_messages"}).Line, "Deploy with"); n != 1 {
				t.Errorf("history holds AGENTS.md %d times, want once", n)
			}
		})
	}
}

func TestAResumedSessionIsCleaned(t *testing.T) {
	onEachVersion(t, func(_ *testing.T, w world, _ string) {
		c := canaries{}
		w.WriteFile("old.txt", c.of("old result"))
		w.Model.Play(agenttest.Use(agenttest.Read("old.txt")))
		old := w.RPC(agenttest.Plain())
		old.Prompt("Use " + c.of("old prompt"))
		old.Do(object{"type": "bash", "command": "echo " + c.of("old command")})
		file := old.Do(object{"type": "get_state"}).Text("data", "sessionFile")
		old.Close()

		for _, args := range [][]string{{"--fork", file}, {"--session", file}} {
			pi := w.RPC(agenttest.Guarded(args...))
			history := pi.Do(object{"type": "get_messages"}).Line
			pi.Prompt("Go on")
			w.wantIn(w.lastRequest(), "Use [SECRET:")
			events := w.traces(pi)["event stream"]
			w.wantIn(events, "file holds findings")
			w.wantCanaries(c, map[string]string{"history": history, "request": w.lastRequest(), "events": events}, true)
			pi.Close()
		}
		w.wantIn(w.ReadFile(file), c.of("old prompt"))
	})
}

func TestContentIsWithheldWithoutTheDaemon(t *testing.T) {
	t.Parallel()
	for name, disable := range map[string]func(w world){
		"stalled": func(w world) { w.must(syscall.Kill(w.daemonPID(), syscall.SIGSTOP)) },
		"dead": func(w world) {
			pid := w.daemonPID()
			w.must(os.Rename(w.PicketHome+"/key", w.PicketHome+"/key.away")) // so that it cannot start again
			w.must(syscall.Kill(pid, syscall.SIGKILL))
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, agenttest.Config{})
			w.Env["PICKET_TIMEOUT_MS"] = "3000"
			// These are no findings: without an answer nothing passes.
			c := canaries{
				"output": "harmless-output-of-a-command",
				"prompt": "ordinary-words-in-the-prompt",
				"name":   "innocent-title-for-a-session",
			}
			w.WriteFile("out.txt", c["output"]+"\n")
			pi := w.RPC(agenttest.Guarded())
			pi.Attempt(agenttest.Bash("touch started; until test -e go; do sleep 0.05; done; cat out.txt"))
			w.WaitFor("the command to start", func() bool { return w.Exists("started") })
			disable(w)
			w.WriteFile("go", "")
			pi.Settle()
			w.wantIn(pi.Do(object{"type": "get_messages"}).Line, "The bash call ran", "Picket withheld", "To repair it")
			w.wantIn(pi.Slash(c["prompt"]), "The prompt was dropped", "/picket off")
			pi.Do(object{"type": "set_session_name", "name": c["name"]})
			w.wantCanaries(c, w.traces(pi), true)

			w.MustRun("picket", "stop")
			if name == "dead" {
				w.must(os.Rename(w.PicketHome+"/key.away", w.PicketHome+"/key"))
			}
			w.runs(pi, touch("repaired"))
		})
	}
}

func TestADroppedPromptFailsAScript(t *testing.T) {
	onEachVersion(t, func(t *testing.T, w world, _ string) {
		w.SetPolicy("[[detector]]\nid = 'project-name'\npattern = 'Bluebird'\noutcome = 'deny'\n")
		got := w.Print(agenttest.Guarded(), "Describe Bluebird.")
		if got.Status != 1 || !strings.Contains(got.Stderr, "project-name") {
			t.Errorf("got %v\nwant exit status 1 and the detector's name", got)
		}
	})
}
