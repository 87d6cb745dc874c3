package runner

import (
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/confine/gitrepo"
	"picket/internal/confine/profile"
	"picket/internal/core/action"
)

// gitLimit makes read-only whatever tells git which code to run, wherever this
// repository keeps it.
func (p *plan) gitLimit() (profile.Limit, error) {
	limit := profile.Limit{Access: profile.ReadOnly}
	add := func(base string, rest ...string) {
		limit.Paths = append(limit.Paths, action.Glob{Base: base, Rest: rest})
	}
	if !p.Writes(p.Project) {
		return limit, nil
	}
	dotGit := filepath.Join(p.Project, ".git")
	if p.repo == nil {
		if t := p.paths.resolve(dotGit); !t.exists {
			p.watches = append(p.watches, watch{Path: dotGit, Git: p.git.Program})
		}
		return limit, nil
	}
	settings, err := p.settings()
	if err != nil {
		return limit, err
	}
	for _, hooks := range []string{filepath.Join(p.repo.Common, "hooks"), settings.Hooks} {
		if hooks == "" {
			continue
		}
		// Git never shows an empty folder, and only what exists can be made read-only.
		if t := (resolver{}).resolve(hooks); !t.exists && p.Writes(t.path) {
			_ = os.MkdirAll(t.path, 0o755) // failing that, it is watched
		}
		add(hooks, "**")
	}
	for _, file := range append(slices.Clip(settings.Files), dotGit, filepath.Join(p.repo.Common, "config")) {
		add(file)
	}
	add(filepath.Join(p.repo.Common, "worktrees"), "*", "commondir")
	add(filepath.Join(p.repo.Common, "worktrees"), "*", "config.worktree")
	add(filepath.Join(p.repo.Common, "modules"), "**", "config")
	add(filepath.Join(p.repo.Common, "modules"), "**", "hooks", "**")
	// This file would send git to another folder for its config.
	p.watches = append(p.watches, watch{Path: filepath.Join(p.repo.Common, "commondir")})
	return limit, nil
}

func (p *plan) settings() (settings gitrepo.Settings, err error) {
	x := p.index
	if p.git.Program == "" {
		return settings, nil
	}
	key := func() string {
		stamps := stampsKey(x.Settings.Files...)
		if stamps == "" {
			return ""
		}
		env := maps.Clone(p.env)
		maps.DeleteFunc(env, func(name, _ string) bool {
			return !strings.HasPrefix(name, "GIT_CONFIG_") && !strings.HasSuffix(name, "HOME")
		})
		return digest(stamps, *p.repo, env)
	}
	if x.SettingsKey == "" || x.SettingsKey != key() {
		if x.Settings, err = p.git.Settings(p.repo); err != nil {
			return settings, hint.Errorf("cannot tell where git's hooks are: %w", err).With("mend git's configuration")
		}
		x.SettingsKey, x.changed = key(), true
	}
	return x.Settings, nil
}

// heedIndex fits what is hidden in the project to what git tracks, so that git
// neither sees a change that is none nor commits one.
func (p *plan) heedIndex() error {
	var hidden []string
	for _, e := range p.limits {
		for path, named := range e.paths {
			if named && e.Access == profile.Hidden && home.Within(path, p.Project) && path != p.Project {
				hidden = append(hidden, path)
			}
		}
	}
	x := p.index
	if hidden = sortedSet(hidden); hidden == nil {
		return nil
	}
	stamps := "no repository"
	if p.repo != nil {
		stamps = stampsKey(filepath.Join(p.repo.Dir, "index"))
	}
	if key := digest(stamps, hidden); stamps == "" || key != x.TrackedKey {
		p.findTracked(hidden)
		x.TrackedKey, x.changed = key, true
	}
	for _, e := range p.limits {
		for _, path := range hidden {
			holdsTracked := func(file string) bool { return home.Within(file, path) }
			switch {
			case !e.paths[path] || e.Access != profile.Hidden:
			case e.SparesTracked && x.Tracked[path] != "":
				delete(e.paths, path)
			case p.isDir[path] && slices.ContainsFunc(slices.Collect(maps.Keys(x.Tracked)), holdsTracked):
				if err := p.hideEach(e, path); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// findTracked counts a file that was once untracked as tracked only when git
// holds its very content: a command can add any name to the index.
func (p *plan) findTracked(hidden []string) {
	x := p.index
	x.Tracked = nil
	if p.repo != nil && p.git.Program != "" {
		x.Tracked, _ = p.git.Tracked(p.repo, hidden...) // without an answer, all stay hidden
	}
	for _, path := range x.Untracked {
		if id := x.Tracked[path]; id != "" && id != p.git.ContentID(p.repo, path) {
			delete(x.Tracked, path)
		}
	}
	x.Untracked = slices.DeleteFunc(slices.Clone(hidden), func(path string) bool { return x.Tracked[path] != "" })
}

// hideEach hides a folder file by file. Git would take an empty one for a deletion.
func (p *plan) hideEach(e extent, folder string) error {
	delete(e.paths, folder)
	return filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if named, listed := e.paths[path]; listed && !named && entry.IsDir() {
			return fs.SkipDir
		}
		if err == nil && entry.Type().IsRegular() && !e.Excepts(path) {
			e.paths[path], p.isDir[path] = true, false
		}
		return err
	})
}

// exclusions returns the repository's exclude file, and what the command is to
// see in it: the hidden files too, so that git add -A passes over them.
func (p *plan) exclusions() (file string, text []byte) {
	if p.repo == nil {
		return "", nil
	}
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")
	for _, m := range p.mounts {
		if m.access == profile.Hidden && home.Within(m.path, p.Project) {
			text = fmt.Appendf(text, "\n/%s", escape.Replace(p.shown(m.path)))
		}
	}
	t := p.paths.resolve(filepath.Join(p.repo.Common, "info", "exclude"))
	if text == nil || len(t.links) > 0 || t.dir || p.access(t.path) == profile.Hidden {
		return "", nil
	}
	if !t.exists && (os.MkdirAll(filepath.Dir(t.path), 0o755) != nil || createEmpty(t.path) != nil) {
		return "", nil
	}
	own, err := readPlainFile(t.path)
	if err != nil {
		return "", nil
	}
	return t.path, append(append(own, text...), '\n')
}

func createEmpty(path string) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	return file.Close()
}

// readPlainFile follows no symlink and waits on no pipe, whatever a running
// command swaps in meanwhile.
func readPlainFile(path string) ([]byte, error) {
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_RDONLY | unix.O_NONBLOCK | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), path)
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, fs.ErrInvalid
	}
	return io.ReadAll(io.LimitReader(file, 1<<20))
}
