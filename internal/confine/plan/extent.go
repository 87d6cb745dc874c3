package plan

import (
	"maps"
	"path/filepath"
	"slices"

	"picket/internal/base/home"
	"picket/internal/confine/profile"
	"picket/internal/core/action"
)

// extent is what one limit comes to: true for a path that it names, and false
// for one that it excepts. Each holds for all below it.
type extent struct {
	*profile.Limit
	paths map[string]bool
}

func (e extent) covers(path string) bool {
	if len(e.paths) == 0 {
		return false
	}
	for {
		named, listed := e.paths[path]
		if listed || path == "/" {
			return named
		}
		path = parentOf(path)
	}
}

// excepts takes an exception to hold for a folder only if it ends in **.
func (e extent) excepts(path string, isDir bool) bool {
	return slices.ContainsFunc(e.Except, func(glob action.Glob) bool {
		return (!isDir || glob.Deep()) && profile.Names(glob, path)
	})
}

// deepGlob is a glob that reaches to any depth. All of them share one search.
type deepGlob struct {
	extent extent
	glob   action.Glob
	tail   []string // its components after the last **
}

// findExtents works out what each limit names.
func (p *Plan) findExtents() error {
	var deep []deepGlob
	for i := range p.Limits {
		e := extent{&p.Limits[i], map[string]bool{}}
		p.extents = append(p.extents, e)
		for _, glob := range e.Paths {
			if left, ok := p.addGlob(e, glob); ok {
				deep = append(deep, left)
			}
		}
	}
	if err := p.addDeepGlobs(append(deep, p.globsKeptFromGit()...)); err != nil {
		return err
	}
	for _, e := range p.extents {
		p.findExceptions(e)
	}
	return nil
}

// addGlob adds what a glob names, unless it takes a search. Then it returns what to search for.
func (p *Plan) addGlob(e extent, glob action.Glob) (_ deepGlob, needsSearch bool) {
	head, tail := splitAtAnyDepth(glob.Rest)
	if tail != nil && glob.Base == "/" && len(head) == 0 {
		glob.Base = p.Project // the whole machine cannot be searched
	}
	if e.Access == profile.ReadOnly && len(glob.Rest) > 0 && !p.mayWriteIn(glob.Base) {
		return deepGlob{}, false
	}
	if tail == nil {
		if e.Access == profile.Hidden {
			p.listAround(filepath.Join(glob.Base, filepath.Join(head...)))
		}
		for _, path := range p.expand(glob.Base, head...) {
			p.addPath(e, path, glob.Deep())
		}
		return deepGlob{}, false
	}
	base := p.paths.resolve(glob.Base)
	if !base.exists {
		return deepGlob{}, false
	}
	p.watchLinks(base)
	glob.Base = base.path
	return deepGlob{e, glob, tail}, true
}

func (p *Plan) addDeepGlobs(globs []deepGlob) error {
	var roots, names []string
	for _, deep := range globs {
		roots = append(roots, deep.glob.Base)
		names = append(names, deep.tail[0])
	}
	p.layout.unfollowed = maps.Clone(p.paths)
	found, err := p.index.search(sortedSet(roots), sortedSet(names))
	if err != nil {
		return err
	}
	for _, deep := range globs {
		for _, start := range found {
			if !matchesName(deep.tail[0], filepath.Base(start)) {
				continue
			}
			for _, path := range p.expand(start, deep.tail[1:]...) {
				switch {
				case !profile.Names(deep.glob, path):
				case deep.extent.Limit == p.KeptFromGit:
					p.keepFromGit(path)
				default:
					p.addPath(deep.extent, path, deep.glob.Deep())
					if deep.protectsNestedConfigs() {
						p.protectNested(deep.extent, start)
					}
				}
			}
		}
	}
	return nil
}

func (p *Plan) mayWriteIn(folder string) bool {
	t := p.paths.resolve(folder)
	if p.Writes(t.path) || p.redirected(t) {
		return true
	}
	return slices.ContainsFunc(p.Writable, func(writable string) bool { return home.Within(writable, t.path) })
}

// addPath adds one path to an extent. A folder counts only if takesFolders says so.
func (p *Plan) addPath(e extent, path string, takesFolders bool) {
	t := p.paths.resolve(path)
	isOtherFolder := t.dir && !takesFolders && !t.locked
	if isOtherFolder || e.excepts(path, t.dir) {
		return
	}
	p.watchLinks(t)
	if p.isReplaced(t.path) {
		return
	}
	if t.exists && e.Access == profile.Hidden {
		p.listAroundFound(t.path)
	}
	if t.exists {
		p.mark(e, t, true)
		return
	}
	if e.Access == profile.ReadOnly && p.Writes(t.path) && !t.locked {
		p.Watches = append(p.Watches, Watch{Path: t.path})
	}
}

func (p *Plan) mark(e extent, t target, named bool) {
	e.paths[t.path] = named
	p.isDir[t.path] = t.dir
}

// isReplaced reports whether a path lies in /dev or /proc, of which the command gets its own.
func (p *Plan) isReplaced(path string) bool {
	if home.Within(path, "/dev") {
		return !p.Writes(path)
	}
	return home.Within(path, "/proc")
}

// watchLinks has the symlinks that lead to a limited path put back, since no mount can cover one.
func (p *Plan) watchLinks(t target) {
	for _, l := range t.links {
		if p.Writes(l.path) {
			p.Watches = append(p.Watches, Watch{Path: l.path, Link: l.text})
		}
	}
}

// findExceptions opens up what is excepted in a limited folder.
func (p *Plan) findExceptions(e extent) {
	for _, path := range p.exceptionCandidates(e) {
		t := p.paths.resolve(path)
		// A symlink with an excepted name must not open what it leads to.
		if !t.exists || t.endsInLink(path) || p.redirected(t) {
			continue
		}
		if e.excepts(path, t.dir) && e.covers(t.path) {
			p.mark(e, t, false)
		}
	}
}

// exceptionCandidates looks for an exception at any depth only right in the limited folders.
func (p *Plan) exceptionCandidates(e extent) []string {
	var folders []string
	for path := range e.paths {
		if p.isDir[path] {
			folders = append(folders, path)
		}
	}
	if folders == nil {
		return nil
	}
	var candidates []string
	for _, glob := range e.Except {
		head, tail := splitAtAnyDepth(glob.Rest)
		if tail == nil {
			candidates = append(candidates, p.expand(glob.Base, head...)...)
			continue
		}
		for _, folder := range folders {
			candidates = append(candidates, p.expand(folder, tail...)...)
		}
	}
	return candidates
}

func (p *Plan) hideSockets(paths []string) {
	e := extent{&profile.Limit{Access: profile.Hidden}, map[string]bool{}}
	p.extents = append(p.extents, e)
	for _, path := range sortedSet(paths) {
		if !filepath.IsAbs(path) {
			continue
		}
		t := p.paths.resolve(path)
		isSocket := t.exists && p.paths.lstat(t.path).isSocket()
		if !isSocket || p.Access(t.path) == profile.Hidden || p.isReplaced(t.path) {
			continue
		}
		e.paths[t.path] = true
		if p.Access(t.path) == profile.Hidden { // the plan has the last word
			p.Mounts = append(p.Mounts, Mount{Path: t.path, Access: profile.Hidden, Socket: true})
			p.socketFiles = append(p.socketFiles, p.paths.lstat(t.path))
		}
	}
}
