package outside

import (
	"os"
	"path/filepath"
	"slices"

	"picket/internal/confine/gitrepo"
)

// nothingIsPrepared looks at what a confined command can have left for git: a
// program in the place of one that it starts, a symlink for it to write through,
// a submodule whose config names code, or a hidden file to take in.
func (r *reader) nothingIsPrepared() bool {
	if r.shadowsHelper() {
		return false
	}
	repo := gitrepo.Find(r.Profile.Project)
	if repo == nil {
		return !hasRepository(r.Profile.Project)
	}
	git := r.git()
	if repo.HoldsSymlink() || !git.SubmodulesRunNothing(repo) {
		return false
	}
	if !r.stages {
		return true
	}
	tracked, err := git.Tracked(repo)
	untracked, otherErr := git.Untracked(repo)
	hidden := r.Profile.HiddenIn(r.Profile.Project)
	for path, id := range tracked {
		if hidden(path) && exists(path) && git.ContentID(repo, path) != id {
			return false
		}
	}
	return err == nil && otherErr == nil && !slices.ContainsFunc(untracked, hidden)
}

// shadowsHelper reports whether git or gh would find one of the programs that
// they start in a writable folder, such as an active virtualenv's.
func (r *reader) shadowsHelper() bool {
	const helpers = `^(?:git|git-(?:lfs|(?:credential|remote|merge)-.*)|gh|sh|ssh|ssh-keygen|ssh-askpass|gpg|gpgsm|editor|vi|vim|nano|pager|less|more|cat|true|:|` +
		`xdg-open|x-www-browser|www-browser|wslview)$`
	searchPath := r.Env.Vars["PATH"]
	return slices.ContainsFunc(filepath.SplitList(searchPath), func(dir string) bool {
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(r.Profile.Project, dir)
		}
		entries, err := os.ReadDir(dir)
		return os.IsPermission(err) && r.Profile.Writes(dir) || slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
			if !matches(helpers, entry.Name()) {
				return false
			}
			_, shadowed := r.Profile.Program(entry.Name(), searchPath)
			return shadowed
		})
	})
}
