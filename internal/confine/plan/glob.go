package plan

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Expand lists the paths below dir that the components name, none of which is
// **. A plain name is listed whether or not it exists.
func Expand(dir string, parts ...string) []string { return expandWith(os.ReadDir, dir, parts) }

func expandWith(list func(string) ([]os.DirEntry, error), dir string, parts []string) []string {
	if len(parts) == 0 {
		return []string{dir}
	}
	if !hasWildcard(parts[0]) {
		return expandWith(list, filepath.Join(dir, parts[0]), parts[1:])
	}
	var paths []string
	entries, _ := list(dir) // what cannot be listed holds nothing to name
	for _, entry := range entries {
		if matchesName(parts[0], entry.Name()) {
			paths = append(paths, expandWith(list, filepath.Join(dir, entry.Name()), parts[1:])...)
		}
	}
	return paths
}

func hasWildcard(part string) bool { return strings.ContainsAny(part, `*?[\`) }

// MatchesAny reports whether a name matches one of the globs.
func MatchesAny(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return matchesName(glob, name) })
}

// matchesName spares most of a project's names the full match.
func matchesName(glob, name string) bool {
	const special = `*?[]{}\`
	if !strings.HasSuffix(name, glob[strings.LastIndexAny(glob, special)+1:]) {
		return false
	}
	return doublestar.MatchUnvalidated(glob, name)
}

// splitAtAnyDepth returns a glob's components before the first ** and after the
// last, leaving out a ** at its end. tail is nil if there is no other. What lies
// between need not be searched for: each find is matched against the whole glob.
func splitAtAnyDepth(parts []string) (head, tail []string) {
	for len(parts) > 0 && parts[len(parts)-1] == "**" {
		parts = parts[:len(parts)-1]
	}
	first := slices.Index(parts, "**")
	if first < 0 {
		return parts, nil
	}
	last := len(parts) - 1
	for parts[last] != "**" {
		last--
	}
	return parts[:first], parts[last+1:]
}
