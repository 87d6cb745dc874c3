package flow

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

// A selector must match what the plain regular expression for it does.
func FuzzSelector(f *testing.F) {
	for _, name := range []string{
		"Bash", "Bash(command:*git push*)", `t(a:x|y*z,b:\*\,\)\|\\)`, "t(a:**a*a)", "t(a:", "t(a:b)c",
	} {
		f.Add(name, "aya git push z")
	}
	f.Fuzz(func(t *testing.T, name, value string) {
		tool, selector, err := ParseSelector(name)
		if err != nil || !utf8.ValidString(name) || !utf8.ValidString(value) {
			return
		}
		if (len(selector) == 0) != (tool == name) {
			t.Fatalf("got the tool %q and %d conditions", tool, len(selector))
		}
		for _, condition := range selector {
			var alternatives []string
			for _, pieces := range condition.alternatives {
				if own := strings.Join(pieces, value); !condition.meets(own) {
					t.Errorf("%q does not match %q", pieces, own)
				}
				quoted := make([]string, len(pieces))
				for i, piece := range pieces {
					quoted[i] = regexp.QuoteMeta(piece)
				}
				alternatives = append(alternatives, strings.Join(quoted, ".*"))
			}
			plain, err := regexp.Compile(`^(?s:` + strings.Join(alternatives, "|") + `)$`)
			if err == nil && plain.MatchString(value) != condition.meets(value) {
				t.Errorf("%s and the selector disagree on %q", plain, value)
			}
		}
	})
}
