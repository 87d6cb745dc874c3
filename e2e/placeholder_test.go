package e2e

import (
	"regexp"
	"strings"
	"testing"

	"picket/internal/pitest"
)

func TestEscapedPlaceholderNeverOverwritesItsValue(t *testing.T) {
	w, c := newWorld(t, pitest.Config{}), canaries{}
	config := `{"password": "` + c.of("config") + `"}` + "\n"
	w.WriteFile("app.json", config)
	pi := w.RPC(pitest.Guarded())
	plain := w.placeholderIn(pi.Try(pitest.Read("app.json")))
	inner := strings.Trim(plain, "[]")
	name, hash := inner[:len(inner)-6], inner[len(inner)-6:]

	calls := []pitest.Call{
		pitest.Bash(`sed -i 's/"password": .*/"password": "` + regexp.QuoteMeta(plain) + `"}/' app.json`),
		pitest.Bash(`echo '[SEC'"` + inner[3:] + `"] >app.json`),
		pitest.Bash(`echo $'\x5b` + inner + `\135' >app.json`),
		pitest.Bash("cat >app.json <<EOF\n[" + name + "\\\n" + hash + "]\nEOF"),
		pitest.Bash(`h=` + hash + `; echo "[` + name + `$h]" >app.json`),
		pitest.Bash(`node -e 'require("fs").writeFileSync("app.json", "[` + name + `" + "` + hash + `]")'`),
		pitest.Write("app.json", `{"password": "\u005b`+inner+`\u005d"}`),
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
	w.wantIn(pi.Try(pitest.Bash(`grep -c SECRET notes.md && grep -l '\[SECRET:' notes.md`)), "1\nnotes.md")
	pi.Try(pitest.Write("notes.md", "# Notes\n"+notes))
	w.wantFile("notes.md", "# Notes\n"+notes)
}
