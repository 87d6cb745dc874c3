package action

import "strings"

// A hole is a private-use character that stands for text known only at run
// time. Being text itself, it passes through variables, pipes, quoting and
// nested shells, and what is known on either side of it is kept.
const (
	anyText     = "\uE000" // anything at all
	foreignText = "\uE001" // anything, and it was downloaded or decoded
	someName    = "\uE002" // a plain name that is not empty: a number, a date
	anyDepth    = "\uE003" // as a path component: whatever find comes across

	fileText     = anyText + someName          // the whole of a file that was there before the command
	changedFiles = anyText + anyText + anyText // the names of all files with uncommitted changes
	holePrefix   = "\xEE\x80"                  // the bytes with which every hole begins
)

func hasHole(s string) bool { return strings.Contains(s, holePrefix) }

func isForeign(s string) bool { return strings.Contains(s, foreignText) }

func isUnknown(s string) bool { return strings.Contains(s, anyText) || isForeign(s) }

func startsUnknown(s string) bool {
	return strings.HasPrefix(s, anyText) || strings.HasPrefix(s, foreignText)
}

// climbsOutOfHole reports whether cleaning a path could cancel a hole with "..".
func climbsOutOfHole(name string) bool {
	_, after, _ := strings.Cut(name, holePrefix)
	return strings.Contains(after, "/..")
}

// derived stands for text computed in an unknown way from the sources.
func derived(sources ...string) string {
	for _, s := range sources {
		if isForeign(s) {
			return foreignText
		}
	}
	return anyText
}

// fill puts the given text in place of every hole.
func fill(s, text string) string {
	if hasHole(s) {
		for _, hole := range [...]string{anyText, foreignText, someName, anyDepth} {
			s = strings.ReplaceAll(s, hole, text)
		}
	}
	return s
}

func shown(s string) string { return fill(s, "…") }

// quoteAll joins words so that a shell would split them again.
func quoteAll(words []string) string {
	quoted := make([]string, len(words))
	for i, w := range words {
		if w == "" || strings.ContainsAny(w, " \t\r\n'\"\\$`|&;<>()*?[]{}#~!") {
			w = "'" + strings.ReplaceAll(w, "'", `'\''`) + "'"
		}
		quoted[i] = w
	}
	return strings.Join(quoted, " ")
}
