package admit

import (
	"path/filepath"
	"strings"

	"picket/internal/core/call"
	"picket/internal/core/rule"
	"picket/internal/core/scan"
	"picket/internal/policy/dotenv"
)

func isDotenvFile(path string) bool {
	target, _ := filepath.EvalSymlinks(path)
	return dotenv.IsMasked(path) || dotenv.IsMasked(target)
}

// uncoversDotenv asks about an edit that would leave a value unmasked, as one that turns its name into a comment does.
func uncoversDotenv(op call.Op) []rule.Objection {
	edit, isEdit := op.(call.Edit)
	if !isEdit || !isDotenvFile(edit.Path[0]) {
		return nil
	}
	before, err := readDotenv(edit.Path[0])
	if err != nil {
		return nil // nor can it be shown unasked
	}
	before = strings.ReplaceAll(before, "\r\n", "\n")
	// Agents differ in whether they replace one place or all.
	for _, places := range []int{1, -1} {
		after := before
		written := ""
		for _, replacement := range edit.Replacements {
			old := strings.ReplaceAll(replacement.Old, "\r\n", "\n")
			if !strings.Contains(after, old) {
				old = strings.TrimSpace(old) // Pi overlooks the blanks that end a line
			}
			after = strings.Replace(after, old, replacement.New, places)
			written += replacement.New + "\n"
		}
		if scan.UncoversDotenv(before, after, written) {
			reason := "This edit leaves a masked value of " + edit.Path[0] + " where it would be shown."
			return object("admission.uncovered-value", rule.Ask, reason)
		}
	}
	return nil
}
