package outside

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/base/home"
)

func (r *checker) namesHidden(word string) bool {
	for _, name := range pathsInWord(strings.ReplaceAll(word, unknownName, "")) {
		if name != "" && name != "/dev/stdin" && slices.ContainsFunc(r.resolve(name), r.isHidden) {
			return true
		}
	}
	return false
}

// pathsInWord lists each way in which a word can hold a path: by itself, after
// = or @, before gh's #label, and after an option's letters.
func pathsInWord(word string) []string {
	_, afterEquals, _ := strings.Cut(word, "=")
	_, afterAt, _ := strings.Cut(word, "@")
	beforeLabel, _, _ := strings.Cut(word, "#")
	paths := []string{word, afterEquals, afterAt, beforeLabel}
	if strings.HasPrefix(word, "-") && !strings.HasPrefix(word, "--") {
		const maxLetters = 32
		for i := 2; i < min(len(word), maxLetters); i++ {
			paths = append(paths, word[i:])
		}
	}
	return paths
}

func (r *checker) isHidden(path string) bool {
	if home.Within(path, "/proc") {
		return true
	}
	return hides(r.Profile.LimitOn(path)) && exists(path)
}

// resolve returns the real paths that a name has in any of the command's folders.
func (r *checker) resolve(name string) (paths []string) {
	for _, dir := range r.dirs {
		path := name
		if !filepath.IsAbs(name) {
			path = dir + "/" + name
		}
		if _, err := os.Stat(path); err != nil {
			continue
		}
		if target, err := filepath.EvalSymlinks(path); err == nil {
			paths = append(paths, target)
		}
	}
	return paths
}
