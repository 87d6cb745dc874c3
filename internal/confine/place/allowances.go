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
	var folders []string
	for _, a := range barred {
		// What is opened is a mount, which cannot be deleted.
		if a.Kind != action.Write || !limits.CanOpen(a.Path) || home.Within(limits.Home, a.Path) {
			return nil
		}
		info, err := os.Lstat(a.Path)
		isMissing := errors.Is(err, fs.ErrNotExist)
		isFile := err == nil && info.Mode().IsRegular()
		holdsIt := func(folder string) bool { return home.Within(a.Path, folder) }
		switch {
		case slices.ContainsFunc(folders, holdsIt):
		case isFile:
			lines = append(lines, rule.AllowFile(a.Path))
		case a.Traits.Has(action.Recursive), isMissing && MakesFolder(a, all):
			folders = append(folders, a.Path)
			lines = append(lines, rule.AllowFolder(a.Path))
		case isMissing && !slices.ContainsFunc(all, makesOtherThanFiles):
			lines = append(lines, rule.AllowFile(a.Path)) // the approved run makes it
		default:
			return nil
		}
	}
	return lines
}

// MakesFolder reports whether one of a command's writes is that of mkdir.
func MakesFolder(write *action.Action, all []action.Action) bool {
	run := action.RunBehind(write, all)
	if run == nil || run.Argv[0] != "mkdir" {
		return false
	}
	// A later redirection with no program of its own also follows that run.
	return run.Span.Start <= write.Span.Start && write.Span.End <= run.Span.End
}

func makesOtherThanFiles(a action.Action) bool {
	return len(a.Argv) > 0 && slices.Contains([]string{"mkdir", "ln", "git"}, a.Argv[0])
}
