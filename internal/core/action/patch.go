package action

import (
	"path"
	"strings"
)

// The lines of a patch that name a file.
const (
	PatchAdd    = "*** Add File:"
	PatchUpdate = "*** Update File:"
	PatchDelete = "*** Delete File:"
	PatchMove   = "*** Move to:"
)

// PatchHeader returns the marker and the path of a line that names a file. Codex
// takes an indented one in some places, so one counts in all.
func PatchHeader(line string) (marker, name string) {
	line = strings.TrimSpace(line)
	for _, marker := range []string{PatchAdd, PatchUpdate, PatchDelete, PatchMove} {
		if name, ok := strings.CutPrefix(line, marker); ok {
			return marker, strings.TrimPrefix(name, " ") // any further space is part of the name
		}
	}
	return "", ""
}

// PatchedFiles lists the paths that a patch names, as it spells them.
func PatchedFiles(patch string) (names []string) {
	for line := range strings.Lines(patch) {
		marker, name := PatchHeader(line)
		if marker != "" {
			names = append(names, name)
		}
	}
	return names
}

// ReplacedFiles lists the paths that a patch writes whatever is there: those that it adds, or moves a file to.
func ReplacedFiles(patch, dir string) (paths []string) {
	for line := range strings.Lines(patch) {
		marker, name := PatchHeader(line)
		if marker != PatchAdd && marker != PatchMove {
			continue
		}
		if !path.IsAbs(name) {
			name = path.Join(dir, name)
		}
		paths = append(paths, path.Clean(name))
	}
	return paths
}
