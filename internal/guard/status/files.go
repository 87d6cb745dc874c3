package status

import (
	"fmt"

	"picket/internal/base/display"
	"picket/internal/base/hint"
	"picket/internal/policy"
)

// DescribeFiles says in lines what became of each policy file.
func DescribeFiles(files []policy.File) (lines []string) {
	for _, file := range files {
		switch file.State {
		case policy.Broken:
			lines = append(lines, file.Path+": broken, with no last good version, so every call asks at least")
			lines = append(lines, "  "+file.Problem)
		case policy.Stale:
			lines = append(lines, file.Path+": broken, so every call asks at least, beside its last good version")
			lines = append(lines, "  "+file.Problem)
		case policy.Untrusted:
			lines = append(lines, fmt.Sprintf("%s: untrusted, so it only tightens until `picket trust`", file.Path))
		default:
			lines = append(lines, fmt.Sprintf("%s: %s", file.Path, file.State))
		}
		for _, ignored := range file.Ignored {
			lines = append(lines, "  ignored: "+ignored)
		}
	}
	return lines
}

// DescribeFault tells a person where a file does not load, and what holds meanwhile.
func DescribeFault(file policy.File) string {
	text := display.Line(file.Problem) + ". Every call asks until it is mended"
	if file.State == policy.Stale {
		return text + ", and its last good version stays in force."
	}
	return text + "."
}

// Halt returns why no model request may be sent, or nil. Without the user's file,
// nobody knows which detectors a request must pass, or which way it must take.
func Halt(current *policy.Policy) error {
	file := current.UserFile()
	if file.State != policy.Broken {
		return nil
	}
	return hint.Errorf("%s. Your policy has no earlier good version, so no model request is sent until you mend it",
		display.Line(file.Problem))
}
