package outside_test

import (
	"strings"
	"testing"
)

// Whatever the text, judging it ends, and no script gets out by standing after it.
func FuzzPlain(f *testing.F) {
	for _, text := range []string{
		"git add -A && git commit -m fix && git push",
		"git -c user.name=a -C api remote add up https://example.com/a", "git config set", "git clone -b",
		"gh repo clone", "gh api repos/a/b -q", "gh pr list | jq --arg a b . | sed -n '1p' | awk -F, '{print $1}'",
		`n=$(gh pr view --json number -q .number); gh pr view "$n"`, "git commit -m \"$(cat <<'E'\ntext\nE\n)\"",
		"for a in b ~/c; do echo ${a} > $a; done", "A= printf -", "gh pr list \\",
	} {
		f.Add(text)
	}
	p := newProject(f)
	f.Fuzz(func(t *testing.T, text string) {
		c := p.command(text)
		c.Needs()
		c.UsesRemote()
		if !c.Plain(c.Lists) || strings.Contains(text, "<<") { // a here-document may run to the end
			return
		}
		for _, script := range []string{"./build", "sh build", "echo $(./build)", "cat .env"} {
			if c := p.command(text + "\n\n" + script); c.Plain(c.Lists) {
				t.Errorf("%q is plain", c.Text)
			}
		}
	})
}
