package e2e

import (
	"context"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"picket/internal/testkit/agenttest"
	"picket/internal/testkit/scantest"
)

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

func TestFilesSurviveAsTheyWereSaved(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	c := canaries{}
	key := scantest.PrivateKey(rand.New(rand.NewPCG(1, 2)), "RSA ", 1190)
	c["key"] = strings.Split(key, "\n")[5]
	c["pair"] = c.of("pair")[4:]
	pi := w.RPC(agenttest.Guarded())
	for name, middle := range map[string]string{
		"windows": "token: " + c.of("windows") + "\n" + key,
		"yaml": "key: |\n  " + strings.ReplaceAll(key, "\n", "\n  ") +
			"\nenv:\n- name: DB_PASSWORD\n  value: " + c["pair"],
		"json":   agenttest.JSON(object{"private_key": key}),
		"colour": "red = '\x1b[31m'\ntoken: " + c.of("colour"),
	} {
		text := func(a, b string) string {
			text := a + "\n" + middle + "\n" + b + "\n"
			if name == "windows" {
				text = "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")
			}
			return text
		}
		w.WriteFile(name, text("a: 1", "b: 2"))
		pi.Try(agenttest.Write(name, strings.Replace(pi.Try(agenttest.Read(name)), "a: 1", "a: 3", 1)))
		pi.Try(edit(name, "b: 2", "b: 4"))
		w.wantFile(name, text("a: 3", "b: 4"))
	}

	w.WriteFile("wide.txt", "\xff\xfe"+strings.Join(strings.Split("token "+c.of("UTF-16")+"\r\n", ""), "\x00")+"\x00")
	w.placeholderIn(pi.Try(agenttest.Read("wide.txt")))
	w.placeholderIn(pi.Try(agenttest.Bash("cat wide.txt")))

	w.WriteFile("counted.txt", c.of("counted")+"1\n")
	if count := pi.Try(agenttest.Bash("grep -c . counted.txt")); count != "1\n" {
		t.Errorf("got the count %q", count)
	}

	w.must(os.Symlink(".env", w.Path(".env")))
	w.wantIn(pi.Slash("/picket"), "dotenv file that cannot be read", w.Path(".env"))
	pi.Close()
	w.wantCanaries(c, w.traces(pi), true)
}

func TestPlaceholdersAreNotWrittenUnaskedWhileOff(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	config := "token = " + scantest.Token("github-token") + "\n"
	w.WriteFile("app.toml", config)
	pi := w.RPC(agenttest.Guarded())
	seen := pi.Try(agenttest.Read("app.toml"))
	switchOff(pi, true)
	escaped := strings.NewReplacer("[", `\[`, "]", `\]`).Replace(w.placeholderIn(seen))
	pi.Attempt(agenttest.Bash("sed -i 's/=.*/= " + escaped + "/' app.toml"))
	pi.Dialog().Confirm(false)
	pi.Settle()
	for _, want := range []string{config, seen} {
		pi.Attempt(agenttest.Write("app.toml", seen))
		dialog := pi.Dialog()
		w.wantIn(dialog.Shown, "Picket is off", w.placeholderIn(seen))
		dialog.Confirm(want == seen)
		pi.Settle()
		w.wantFile("app.toml", want)
	}
}
