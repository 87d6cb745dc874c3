package guard

import (
	"path/filepath"

	"picket/internal/confine/gitrepo"
)

// Staged returns the version of a file that git tracks, which is empty if it tracks none.
func Staged(path string, env map[string]string) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", err
	}
	repo := gitrepo.Around(filepath.Dir(resolved))
	if repo == nil {
		return "", nil
	}
	return gitrepo.SystemGit(env).Staged(repo, resolved)
}
