package policy

import (
	"path/filepath"
	"strings"

	"picket/internal/base/home"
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
	guestBelongs := w.Guest == "" || home.MainTree(w.Guest) == named
	return w.Project != "" && home.MainTree(w.Project) == named && guestBelongs
}

func (w Where) sameProject(a, b string) bool {
	if a == "" || b == "" {
		return a == b
	}
	return w.mainTreeOf(a) == w.mainTreeOf(b)
}

// ProjectName is what a project key says for this project.
func (w Where) ProjectName() string { return w.shortenHome(home.MainTree(w.Project)) }

func (w Where) mainTreeOf(project string) string {
	return home.MainTree(realPath(w.expandHome(project)))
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
