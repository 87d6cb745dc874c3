package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"

	"picket/internal/testkit/agenttest"
	"picket/internal/testkit/scantest"
)

func TestEscapedPlaceholderNeverOverwritesItsValue(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	c := canaries{}
	config := `{"password": "` + c.of("config") + `"}` + "\n"
	w.WriteFile("app.json", config)
	pi := w.RPC(agenttest.Guarded())
	plain := w.placeholderIn(pi.Try(agenttest.Read("app.json")))
	inner := strings.Trim(plain, "[]")
	name := inner[:len(inner)-6]
	hash := inner[len(inner)-6:]

	calls := []agenttest.Call{
		agenttest.Bash(`sed -i 's/"password": .*/"password": "` + regexp.QuoteMeta(plain) + `"}/' app.json`),
		agenttest.Bash(`echo '[SEC'"` + inner[3:] + `"] >app.json`),
		agenttest.Bash(`echo $'\x5b` + inner + `\135' >app.json`),
		agenttest.Bash("cat >app.json <<EOF\n[" + name + "\\\n" + hash + "]\nEOF"),
		agenttest.Bash(`h=` + hash + `; echo "[` + name + `$h]" >app.json`),
		agenttest.Bash(`node -e 'require("fs").writeFileSync("app.json", "[` + name + `" + "` + hash + `]")'`),
		agenttest.Write("app.json", `{"password": "\u005b`+inner+`\u005d"}`),
		edit("app.json", plain, `\[`+inner+`\]`),
	}
	pi.Attempt(calls...)
	results := pi.Results()
	if len(results) != len(calls) {
		t.Fatalf("got the results %q", results)
	}
	for _, result := range results {
		w.wantIn(result, "admission.placeholder", "use edit or write")
	}
	w.wantFile("app.json", config)

	// A search runs, and a file that has the escaped text and no such value can be changed.
	notes := `SECRET is shown as \[` + inner + `\]` + "\n"
	w.WriteFile("notes.md", notes)
	w.wantIn(pi.Try(agenttest.Bash(`grep -c SECRET notes.md && grep -l '\[SECRET:' notes.md`)), "1\nnotes.md")
	pi.Try(agenttest.Write("notes.md", "# Notes\n"+notes))
	w.wantFile("notes.md", "# Notes\n"+notes)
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
