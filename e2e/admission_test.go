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
		w.wantIn(pi.Slash("/picket all"), "Images")

		pi.Close()
		for _, text := range w.traces(pi) {
			w.wantNotIn(text, ssn)
		}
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

func TestAdmissionOutlastsInterruptions(t *testing.T) {
	onEachVersion(t, func(_ *testing.T, w world, _ string) {
		c := canaries{}
		w.SetSetting("retry", object{"enabled": true, "baseDelayMs": 1})
		pi := w.RPC(agenttest.Guarded("-e", w.fixture("own-bash.js")))
		lastText := func() string { return pi.Do(object{"type": "get_last_assistant_text"}).Line }

		chunks := []string{"first " + c.of("aborted reply") + "\nsecond ", "line"}
		w.Model.Play(agenttest.Reply{Text: chunks, Pause: func(ctx context.Context, chunk string) {
			if chunk == "line" {
				<-ctx.Done()
			}
		}})
		pi.Begin("go")
		w.WaitFor("the first line", func() bool { return streamed(pi, "message_update", "first [") })
		pi.Do(object{"type": "abort"})
		w.wantIn(lastText(), "first [SECRET:", "second")

		failed := agenttest.Reply{Text: []string{c.of("failed reply") + "\n"}, Error: "overloaded"}
		w.Model.Play(failed, agenttest.Say("recovered"))
		pi.Prompt("retry")
		w.wantIn(lastText(), "recovered")

		for route, end := range map[string]string{"spill of a failure": "exit 1", "spill of a timeout": "sleep 20"} {
			w.WriteFile("long.txt", c.of(route)+"\n"+strings.Repeat("filler\n", 20_000))
			call := agenttest.Call{Tool: "bash", Args: object{"command": "cat long.txt; " + end, "timeout": 2}}
			w.wantIn(pi.Try(call), "Full output:")
		}

		placeholder := w.placeholderIn(pi.Try(agenttest.Bash("echo " + c.of("fixture"))))
		pi.Slash("/again")
		pi.Try(agenttest.Write("fixture.txt", placeholder))
		w.wantFile("fixture.txt", c.of("fixture"))

		pi.Close()
		w.wantCanaries(c, w.traces(pi), true)
	})
}
