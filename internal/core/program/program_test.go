package program

import (
	"fmt"
	"strings"
	"testing"
)

func parse(line string) *Command {
	var words []Word
	for text := range strings.FieldsSeq(line) {
		words = append(words, Word{Text: text})
	}
	c := Parse(Name(words[0].Text), words[1:])
	c.Typed = words[0].Text
	return c
}

func describe(c *Command) string {
	parts := append([]string{c.Name}, c.Subcommands...)
	for _, o := range c.Options {
		if o.HasValue {
			o.Name += "=" + o.Value.Text
		}
		parts = append(parts, o.Name)
	}
	for _, o := range c.Operands {
		parts = append(parts, fmt.Sprintf("%s:%s", o.Role, o.Text))
	}
	if c.Rest != nil {
		parts = append(parts, fmt.Sprint(Texts(c.Rest)))
	}
	return strings.Join(parts, " ")
}

func TestParse(t *testing.T) {
	for line, want := range map[string]string{
		"/bin/rm -rf a -- -b":    "rm --recursive --force delete:a delete:-b",
		"rm --rec a":             "rm --recursive delete:a",
		"git -C api push -f":     "git push -C=api --force",
		"grep x a":               "grep pattern:x read:a",
		"sed -i x a":             "sed --in-place pattern:x write:a",
		"tar cf out.tar":         "tar --create --file=out.tar",
		"timeout -s9 5 rm -r a":  "timeout --signal=9 text:5 [rm -r a]",
		"tool.exe --env=prod up": "tool --env=prod guess:up",
	} {
		if got := describe(parse(line)); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestDryRuns(t *testing.T) {
	for line, want := range map[string]bool{
		"git push --dry-run":                  true,
		"git push --help":                     true,
		"git push --dry-run --no-dry-run":     false,
		"kubectl delete pod a --dry-run=none": false,
		"npm publish --dry-run false":         false,
		"tool --help":                         false,
	} {
		if got := parse(line).Modes.Has(DryRun); got != want {
			t.Errorf("%s: got %t, want %t", line, got, want)
		}
	}
}

func TestLookup(t *testing.T) {
	for name, want := range map[string]bool{"python3.12": true, "mkfs.ext4": true, "pythonista": false} {
		if got := Lookup(name) != nil; got != want {
			t.Errorf("%s: got %t, want %t", name, got, want)
		}
	}
}

func TestEveryOptionBeginsWithADash(t *testing.T) {
	var visit func(command string, rows map[string]*Row)
	visit = func(command string, rows map[string]*Row) {
		for name, row := range rows {
			for spelling := range row.options {
				if !strings.HasPrefix(spelling, "-") {
					t.Errorf("%s%s has the option %q", command, name, spelling)
				}
			}
			visit(command+name+" ", row.subcommands)
		}
	}
	visit("", table())
}

func TestQuote(t *testing.T) {
	const want = `a '' 'b c' 'it'\''s'`
	if got := Quote([]string{"a", "", "b c", "it's"}); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
