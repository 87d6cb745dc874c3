package outside

import (
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"

	"picket/internal/base/home"
	"picket/internal/core/action"
)

// A word that is taken as known must be just what bash hands to the program.
func TestKnownWordsAgreeWithBash(t *testing.T) {
	dir := t.TempDir()
	if err := home.WriteFile(dir+"/a/a", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	r := &checker{Command: &Command{Env: action.Env{Home: dir}}, dirs: []string{dir}}
	pieces := []string{
		"a", "b/", "/", "-", "=", ":", ",", "..", "~", "~/", "*", "?", "[a]", "{", "}", `\a`, `\ `, `\\`, `\*`,
		"\\\n", `''`, `'a b'`, `'\'`, `"a\b"`, `"\$"`, `"*"`, `$'\x61'`, `$"a"`, "${HOME}", `"$HOME"`,
		"\"$(cat <<'E'\n$a\\\n\nE\n)\"", "$(cat <<E\na\nE\n)",
	}
	random := rand.New(rand.NewPCG(1, 2))
	var script strings.Builder
	var words, wants []string
	for range 2000 {
		var word string
		for range 1 + random.IntN(4) {
			word += pieces[random.IntN(len(pieces))]
		}
		line := "show " + word + " end\n"
		file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
		if err != nil {
			continue
		}
		if values := r.values(file.Stmts[0].Cmd.(*syntax.CallExpr).Args[1:]); allKnown(values) {
			script.WriteString(line)
			words = append(words, word)
			wants = append(wants, strings.Join(values, "|")+"|")
		}
	}
	bash := exec.Command("bash")
	bash.Dir = dir
	bash.Env = []string{"HOME=" + dir, "PATH=/usr/bin:/bin"}
	bash.Stdin = strings.NewReader(`show() { printf '%s|' "$@"; printf '\0'; }` + "\n" + script.String())
	out, err := bash.Output()
	got := strings.Split(string(out), "\x00")
	if err != nil || len(wants) < 500 || len(got) != len(wants)+1 {
		t.Fatalf("got %d answers for %d words: %v", len(got)-1, len(wants), err)
	}
	for i, want := range wants {
		if got[i] != want {
			t.Errorf("%q: bash passes %q, not %q", words[i], got[i], want)
		}
	}
}
