package policy

import (
	"path/filepath"
	"strings"

	"picket/internal/base/disk"
)

// projectKey limits a table to one project.
type projectKey struct {
	Project *string `toml:"project"`
}

func (k projectKey) project() string {
	if k.Project == nil {
		return ""
	}
	return *k.Project
}

func (l *layer) checkProject(key projectKey, path ...any) error {
	if key.Project == nil || filepath.IsAbs(l.where.expandHome(*key.Project)) {
		return nil
	}
	return l.Errorf(append(path, "project"), "the project %q is not a full path", *key.Project).
		With(`write it like "~/code/app", or remove the key for every project`)
}

// holdsHere reports whether a table with this project applies. A guest's
// commands run elsewhere, so its project must be the same one too.
func (w Where) holdsHere(project string) bool {
	if project == "" {
		return true
	}
	named := w.mainTreeOf(project)
	guestBelongs := w.Guest == "" || mainTree(w.Guest) == named
	return w.Project != "" && mainTree(w.Project) == named && guestBelongs
}

func (w Where) sameProject(a, b string) bool {
	if a == "" || b == "" {
		return a == b
	}
	return w.mainTreeOf(a) == w.mainTreeOf(b)
}

// ProjectName is what a project key says for this project.
func (w Where) ProjectName() string { return w.shortenHome(mainTree(w.Project)) }

func (w Where) mainTreeOf(project string) string { return mainTree(realPath(w.expandHome(project))) }

// mainTree returns the work tree that a linked worktree belongs to, or its bare
// repository. Any folder can claim to be one, so the repository must name it in turn.
func mainTree(tree string) string {
	dotGit := filepath.Join(tree, ".git")
	record := followPointer(dotGit)
	isListed := filepath.Base(filepath.Dir(record)) == "worktrees"
	if !isListed || followPointer(filepath.Join(record, "gitdir")) != dotGit {
		return tree
	}
	common := filepath.Dir(filepath.Dir(record))
	if filepath.Base(common) == ".git" {
		return filepath.Dir(common)
	}
	return common
}

// followPointer reads one of git's files that hold a path. It returns "" for anything else.
func followPointer(file string) string {
	const maxBytes = 4096
	text, err := disk.ReadRegular(file, maxBytes)
	if err != nil {
		return ""
	}
	path := strings.TrimSpace(strings.TrimPrefix(text, "gitdir:"))
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(file), path)
	}
	return realPath(path)
}

// realPath follows symlinks as far as an absolute path exists.
func realPath(path string) string {
	path = filepath.Clean(path)
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(realPath(parent), filepath.Base(path))
	}
	return path
}

func (w Where) expandHome(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return w.Dirs.User + path[1:]
	}
	return path
}

// shortenHome spells a real path so that the file can be shared among machines.
func (w Where) shortenHome(path string) string {
	if rest, ok := strings.CutPrefix(path, realPath(w.Dirs.User)+"/"); ok {
		return "~/" + rest
	}
	return path
}
