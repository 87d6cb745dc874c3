package place

import (
	"errors"
	"io/fs"
	"os"
	"slices"

	"picket/internal/base/home"
	"picket/internal/confine/profile"
	"picket/internal/core/action"
	"picket/internal/core/rule"
)

// allowWrites returns the lines with which a command could make its barred writes
// in the sandbox. It is nil if no line as narrow as one of them would do.
func allowWrites(barred []*action.Action, all []action.Action, limits *profile.Profile) (lines []rule.Allowance) {
	for _, a := range barred {
		// What is opened is a mount, which cannot be deleted.
		if a.Kind != action.Write || !limits.CanOpen(a.Path) || home.Within(limits.Home, a.Path) {
			return nil
		}
		info, err := os.Lstat(a.Path)
		isMissing := errors.Is(err, fs.ErrNotExist)
		isFile := err == nil && info.Mode().IsRegular()
		switch {
		case isFile:
			lines = append(lines, rule.AllowFile(a.Path))
		case a.Traits.Has(action.Recursive):
			lines = append(lines, rule.AllowFolder(a.Path))
		case isMissing && !slices.ContainsFunc(all, makesOtherThanFiles):
			lines = append(lines, rule.AllowFile(a.Path)) // the approved run makes it
		default:
			return nil
		}
	}
	return lines
}

func makesOtherThanFiles(a action.Action) bool {
	return len(a.Argv) > 0 && slices.Contains([]string{"mkdir", "ln", "git"}, a.Argv[0])
}
