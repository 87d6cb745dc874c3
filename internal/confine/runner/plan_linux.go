package runner

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/confine/gitrepo"
	"picket/internal/confine/profile"
	"picket/internal/core/action"
	"picket/internal/core/scan"
)

// plan is a profile laid over the files as they stand, in real paths.
type plan struct {
	profile.Profile
	env map[string]string // what the command gets

	mounts  []mount  // each path at which the access changes, folders before what they hold
	pins    []string // folders that must keep their names, or a limit could be carried off in them
	watches []watch
	sockets []string // those among the hidden mounts
	repo    *gitrepo.Repo
	git     gitrepo.Git

	paths  resolver
	index  *index
	limits []extent
	isDir  map[string]bool // every path at which the access may change
}

type mount struct {
	path   string
	access profile.Access
	dir    bool
}

// extent is what one limit comes to: true for a path that it names, and false
// for one that it excepts. Each holds for all below it.
type extent struct {
	*profile.Limit
	paths map[string]bool
}

// newPlan takes scratch as a further writable folder and as TMPDIR, unless it is empty.
func newPlan(c *Command, x *index, scratch string) (*plan, error) {
	p := &plan{Profile: c.Profile, env: visibleEnv(c), paths: resolver{}, index: x, isDir: map[string]bool{}}
	if p.Project == "/" {
		return nil, hint.Errorf("the project is the root folder, which leaves nothing to confine").With("start in a project's folder")
	}
	p.Home = p.paths.resolve(p.Home).path
	p.repo, p.git = gitrepo.Find(p.Project), gitrepo.Git{Env: c.Env}
	p.git.Program, _ = p.Program("git", c.Env["PATH"])
	p.findWritable(scratch)

	own, err := p.gitLimit()
	if err != nil {
		return nil, err
	}
	p.Limits = append(slices.Clip(p.Limits), own)
	if err := p.findLimits(); err != nil {
		return nil, err
	}
	if err := p.heedIndex(); err != nil {
		return nil, err
	}
	p.hideSockets(c.Env)
	if p.access(p.Project) == profile.Hidden || p.access(p.paths.resolve(c.Dir).path) == profile.Hidden {
		return nil, hint.Errorf("the profile %s hides the working folder %s", p.Name, c.Dir).With("work in another folder, or narrow the rule that names it")
	}
	p.layOut()
	return p, x.save()
}

func visibleEnv(c *Command) map[string]string {
	env := maps.Clone(c.Env)
	maps.DeleteFunc(env, func(name, value string) bool {
		return fits(c.Profile.HideEnv, name) || scan.IsSecretVariable(name, value) && !fits(c.Profile.KeepEnv, name)
	})
	return env
}

func (p *plan) environ() (pairs []string) {
	for name, value := range p.env {
		pairs = append(pairs, name+"="+value)
	}
	return sortedSet(pairs)
}

func (p *plan) findWritable(scratch string) {
	for program, folder := range p.Caches {
		if _, err := os.Lstat(folder); err == nil || !p.Writes(folder) {
			continue
		}
		if found, shadowed := p.Program(program, p.env["PATH"]); found != "" || shadowed {
			_ = os.MkdirAll(folder, 0o755) // the program will say so itself
		}
	}
	named := slices.Clip(p.Writable)
	if p.repo != nil && p.Writes(p.Project) {
		named = append(named, p.repo.Common)
	}
	if scratch != "" {
		named, p.env["TMPDIR"] = append(named, scratch), scratch
	}
	var folders []string
	for _, folder := range named {
		if t := p.paths.resolve(folder); t.exists && !p.redirected(t) {
			folders, p.isDir[t.path] = append(folders, t.path), t.dir
		}
	}
	p.Writable = folders
	if p.paths.resolve(p.Home).exists {
		p.isDir[p.Home] = true
	}
}

// redirected reports whether an earlier command could have chosen where the path leads.
func (p *plan) redirected(t target) bool {
	return slices.ContainsFunc(t.links, func(l link) bool { return p.Writes(l.path) })
}

// findLimits works out what each limit names. Globs that reach to any depth
// share one search.
func (p *plan) findLimits() error {
	type deferred struct {
		extent
		glob  action.Glob
		below []string
	}
	var searches []deferred
	var roots, names []string
	for i := range p.Limits {
		e := extent{&p.Limits[i], map[string]bool{}}
		p.limits = append(p.limits, e)
		for _, glob := range e.Paths {
			above, below := split(glob.Rest)
			if below != nil && glob.Base == "/" && len(above) == 0 {
				glob.Base = p.Project // the whole machine cannot be searched
			}
			if e.Access == profile.ReadOnly && len(glob.Rest) > 0 && !p.mayWriteIn(glob.Base) {
				continue
			}
			if below == nil {
				for _, path := range expand(glob.Base, above) {
					p.limit(e, path, glob.Deep())
				}
			} else if base := p.paths.resolve(glob.Base); base.exists {
				p.hold(base)
				glob.Base = base.path
				searches, roots, names = append(searches, deferred{e, glob, below}), append(roots, base.path), append(names, below[0])
			}
		}
	}
	found, err := p.index.search(sortedSet(roots), sortedSet(names))
	for _, s := range searches {
		for _, start := range found {
			if !fits(s.below[:1], filepath.Base(start)) {
				continue
			}
			for _, path := range expand(start, s.below[1:]) {
				if s.glob.Names(path) {
					p.limit(s.extent, path, s.glob.Deep())
				}
			}
		}
	}
	for _, e := range p.limits {
		p.findExceptions(e)
	}
	return err
}

func (p *plan) mayWriteIn(folder string) bool {
	t := p.paths.resolve(folder)
	return p.Writes(t.path) || p.redirected(t) || slices.ContainsFunc(p.Writable, func(w string) bool { return home.Within(w, t.path) })
}

// limit adds one path to an extent. deep says that it counts as a folder too.
func (p *plan) limit(e extent, path string, deep bool) {
	t := p.paths.resolve(path)
	if t.dir && !deep && !t.locked || excepted(e.Except, path, t.dir) {
		return
	}
	p.hold(t)
	switch {
	case home.Within(t.path, "/dev") && !p.Writes(t.path), home.Within(t.path, "/proc"): // the command gets its own
	case t.exists:
		e.paths[t.path], p.isDir[t.path] = true, t.dir
	case e.Access == profile.ReadOnly && p.Writes(t.path) && !t.locked:
		p.watches = append(p.watches, watch{Path: t.path})
	}
}

func excepted(except []action.Glob, path string, dir bool) bool {
	return slices.ContainsFunc(except, func(g action.Glob) bool { return (!dir || g.Deep()) && g.Names(path) })
}

// hold has the symlinks that lead to a limited path put back, since no mount can cover one.
func (p *plan) hold(t target) {
	for _, l := range t.links {
		if p.Writes(l.path) {
			p.watches = append(p.watches, watch{Path: l.path, Link: l.text})
		}
	}
}

// findExceptions opens up what is excepted in a limited folder. An exception at
// any depth is looked for only right in the folder.
func (p *plan) findExceptions(e extent) {
	var folders, candidates []string
	for path := range e.paths {
		if p.isDir[path] {
			folders = append(folders, path)
		}
	}
	if folders == nil {
		return
	}
	for _, glob := range e.Except {
		above, below := split(glob.Rest)
		if below == nil {
			candidates = append(candidates, expand(glob.Base, above)...)
			continue
		}
		for _, folder := range folders {
			candidates = append(candidates, expand(folder, below)...)
		}
	}
	for _, path := range candidates {
		t := p.paths.resolve(path)
		isLink := len(t.links) > 0 && filepath.Base(t.links[len(t.links)-1].path) == filepath.Base(path)
		if t.exists && !isLink && !p.redirected(t) && excepted(e.Except, path, t.dir) && e.names(t.path) {
			e.paths[t.path], p.isDir[t.path] = false, t.dir
		}
	}
}

func (e extent) names(path string) bool {
	for ; len(e.paths) > 0; path = filepath.Dir(path) {
		if named, ok := e.paths[path]; ok || path == "/" {
			return named
		}
	}
	return false
}

// access returns what the command may do with a real path.
func (p *plan) access(path string) profile.Access {
	access := profile.ReadOnly
	if p.Writes(path) {
		access = profile.Writable
	}
	for _, e := range p.limits {
		if e.Access < access && e.names(path) {
			access = e.Access
		}
	}
	return access
}

func (p *plan) layOut() {
	pins := []string{p.Project}
	for _, path := range slices.Sorted(maps.Keys(p.isDir)) {
		access, around := p.access(path), p.access(filepath.Dir(path))
		if path == "/" {
			around = profile.ReadOnly
		}
		if access != around {
			p.mounts = append(p.mounts, mount{path, access, p.isDir[path]})
			if !slices.Contains(p.sockets, path) {
				pins = append(pins, filepath.Dir(path))
			}
		}
	}
	for _, folder := range pins {
		for ; folder != "/"; folder = filepath.Dir(folder) {
			if p.access(folder) == profile.Writable && p.access(filepath.Dir(folder)) == profile.Writable {
				p.pins = append(p.pins, folder)
			}
		}
	}
	p.pins = sortedSet(p.pins)
	slices.SortFunc(p.watches, func(a, b watch) int { return cmp.Compare(a.Path, b.Path) })
	dotGit := filepath.Join(p.Project, ".git")
	mayInit := !p.paths.resolve(dotGit).exists // one watch then stands for all of it
	p.watches = slices.DeleteFunc(slices.Compact(p.watches), func(w watch) bool {
		return p.access(filepath.Dir(w.Path)) != profile.Writable || mayInit && strings.HasPrefix(w.Path, dotGit+"/")
	})
}

// shown shortens a path for a message.
func (p *plan) shown(path string) string {
	if rest, ok := strings.CutPrefix(path, p.Project+"/"); ok {
		return rest
	}
	return path
}

// maxAttempts bounds the starts of a command whose plan keeps being outdated.
const maxAttempts = 3

// outdated reports whether a mount's path has gone, as any program's socket may
// at any moment. Bubblewrap then starts nothing.
func (p *plan) outdated() bool {
	return slices.ContainsFunc(p.mounts, func(m mount) bool { return !resolver{}.resolve(m.path).exists })
}
