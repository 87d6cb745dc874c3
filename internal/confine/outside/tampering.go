package outside

import (
	"os"
	"path/filepath"
	"slices"

	"picket/internal/base/home"
	"picket/internal/confine/gitrepo"
)

// mayBeTampered looks at what a confined command can have left for git: a
// program in the place of one that it starts, a symlink for it to write through,
// a submodule whose config names code, or a hidden file to take in.
func (r *checker) mayBeTampered() bool {
	if slices.ContainsFunc(filepath.SplitList(r.Env.Vars["PATH"]), r.shadowsHelper) {
		return true
	}
	repo := gitrepo.Find(r.Profile.Project)
	if repo == nil {
		return hasRepository(r.Profile.Project)
	}
	if repo.HoldsSymlink() || !r.git().SubmodulesRunNothing(repo) {
		return true
	}
	return r.readsWorkTree && r.mayTakeInHidden(repo)
}

func (r *checker) mayTakeInHidden(repo *gitrepo.Repo) bool {
	git := r.git()
	isHidden := r.Profile.HiddenIn(r.Profile.Project)
	tracked, err := git.Tracked(repo)
	if err != nil {
		return true
	}
	for path, id := range tracked {
		if isHidden(path) && exists(path) && git.ContentID(repo, path) != id {
			return true
		}
	}
	untracked, err := git.Untracked(repo)
	return err != nil || slices.ContainsFunc(untracked, isHidden)
}

// helpers are the programs that git and gh start.
const helpers = `^(?:git|git-(?:lfs|(?:credential|remote|merge)-.*)|gh|sh|ssh|ssh-keygen|ssh-askpass|gpg|gpgsm` +
	`|editor|vi|vim|nano|pager|less|more|cat|true|:|xdg-open|x-www-browser|www-browser|wslview)$`

// shadowsHelper reports whether a folder on PATH, such as an active virtualenv's,
// holds a helper that a confined command could have written.
func (r *checker) shadowsHelper(dir string) bool {
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(r.Profile.Project, dir)
	}
	entries, err := os.ReadDir(dir)
	if os.IsPermission(err) && r.Profile.Writes(dir) {
		return true
	}
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		return matches(helpers, entry.Name()) && r.isShadowed(entry.Name())
	})
}

func (r *checker) isShadowed(program string) bool {
	_, shadowed := r.Profile.Program(program, r.Env.Vars["PATH"])
	return shadowed
}

// mayFindOtherRepository reports whether git, started in a folder, may find a
// repository other than the project's. Its config may be a confined command's work.
func (r *checker) mayFindOtherRepository(dir string) bool {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil || !r.isWorkFolder(dir) {
		return true
	}
	// Git looks further up if a command has damaged the project's own.
	for ; dir != "/"; dir = filepath.Dir(dir) {
		isBare := exists(dir+"/HEAD") && (exists(dir+"/objects") || exists(dir+"/commondir"))
		isOther := dir != r.Profile.Project && hasRepository(dir) && r.isWorkFolder(dir)
		if isBare || isOther {
			return true
		}
	}
	return false
}

func (r *checker) isWorkFolder(dir string) bool {
	return r.Profile.Writes(dir) || home.Within(dir, r.Profile.Project)
}

func hasRepository(dir string) bool {
	return exists(dir+"/.git/HEAD") || gitrepo.IsPointer(dir+"/.git")
}
