package e2e

import (
	"regexp"
	"strings"
	"testing"

	"picket/internal/testkit/agenttest"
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
