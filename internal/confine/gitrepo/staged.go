package gitrepo

import (
	"path/filepath"
	"strings"
)

// Staged returns the text that the index holds for a file, which is empty if it holds none.
// The name's case is ignored, as it is on some disks.
func (g Git) Staged(repo *Repo, file string) (string, error) {
	name, err := filepath.Rel(repo.Tree, file)
	if err != nil {
		return "", err
	}
	entries, err := g.run(repo, "--no-literal-pathspecs", "ls-files", "--stage", "-z", "--", ":(icase,literal)"+name)
	if err != nil || len(entries) == 0 {
		return "", err
	}
	id := strings.Fields(entries[0])[1]
	parts, err := g.run(repo, "cat-file", "blob", id)
	return strings.Join(parts, "\x00"), err
}
