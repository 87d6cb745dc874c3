package plan

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"picket/internal/base/hint"
	"picket/internal/confine/gitrepo"
	"picket/internal/confine/profile"
)

// The user's git status in the project runs git in each nested repository that the index names. So what
// one of those would run is read-only if it is there when a command starts, and is swept if it comes later.

// pointer is a file that leads git from a work tree to its folder. It stays writable, so that it can be removed.
type pointer struct {
	dotGit, path string
	stamp        int64 // from before it was read
	text         string
}

func readPointer(dotGit, path string) pointer {
	seen := pointer{dotGit: dotGit, path: path, stamp: stamp(path, time.Now())}
	text, _ := readPlainFile(path) // one that cannot be read leads nowhere
	seen.text = string(text)
	return seen
}

func (seen pointer) hasChanged() bool {
	if seen.stamp != stampUnsure && stamp(seen.path, time.Now()) == seen.stamp {
		return false
	}
	return readPointer(seen.dotGit, seen.path).text != seen.text
}

// follow reads the path as git does.
func (seen pointer) follow(paths resolver) target {
	path := strings.TrimRight(seen.text, "\r\n")
	if seen.path == seen.dotGit {
		path = strings.TrimPrefix(path, "gitdir: ")
	}
	if path == "" {
		return target{}
	}
	if !filepath.IsAbs(path) {
		path = parentOf(seen.path) + "/" + path
	}
	return paths.resolve(path)
}

// nestedRoute is the way from a .git to its repository.
type nestedRoute struct {
	repo     *gitrepo.Repo // nil if it leads nowhere
	pointers []pointer
	links    []link
}

func followDotGit(paths resolver, dotGit string) (route nestedRoute) {
	step := func(file string) target {
		seen := readPointer(dotGit, file)
		route.pointers = append(route.pointers, seen)
		return seen.follow(paths)
	}
	dir := paths.resolve(dotGit)
	if dir.exists && !dir.dir {
		dir = step(dotGit)
	}
	common := dir
	if dir.dir && paths.lstat(dir.path+"/commondir").err == nil {
		common = step(dir.path + "/commondir")
	}
	route.links = slices.Concat(dir.links, common.links)
	if common.dir {
		route.repo = &gitrepo.Repo{Tree: parentOf(dotGit), Dir: dir.path, Common: common.path}
	}
	return route
}

// protectsNestedConfigs reports whether a glob is the one that keeps nested repositories' settings from commands.
func (deep deepGlob) protectsNestedConfigs() bool {
	isForConfigs := slices.Equal(deep.tail, []string{".git", "config"})
	return isForConfigs && deep.extent.Limit != nil && deep.extent.Access == profile.ReadOnly
}

// protectNested adds what no glob can name: the settings and hooks to which a nested .git leads.
func (p *Plan) protectNested(e extent, dotGit string) {
	if parentOf(dotGit) == p.Project || e.excepts(dotGit+"/config", false) {
		return
	}
	dir := dotGit
	if p.paths.lstat(dotGit).kind != unix.S_IFDIR {
		route := followDotGit(p.paths, dotGit)
		p.layout.pointers = append(p.layout.pointers, route.pointers...)
		if route.repo == nil {
			p.layout.dangling = append(p.layout.dangling, dotGit)
			return
		}
		dir = route.repo.Dir
		p.watchLinks(target{links: route.links})
		p.addPath(e, route.repo.Common+"/config", false)
		p.addPath(e, route.repo.Common+"/hooks", true)
		if dir == route.repo.Common {
			p.addPath(e, dir+"/commondir", false)
		}
	}
	if own := dir + "/config.worktree"; p.paths.lstat(own).err == nil {
		p.addPath(e, own, false)
	}
}

// SweepNested is for a command that has ended. It takes the code out of the nested
// repositories that were made or redirected meanwhile, and says what it did.
func (p *Plan) SweepNested() (notes []string) {
	x := p.index
	if !p.Writes(p.Project) || !slices.Contains(x.Names, ".git") {
		return nil
	}
	notes = p.sweepReleased()
	x.follower.drain(x)
	found, err := x.search(x.Roots, x.Names)
	if err != nil {
		const unchecked = "New repositories could not be checked for hooks: %s. " +
			"The user should look at their settings and hooks before running git in this project."
		return append(notes, fmt.Sprintf(unchecked, hint.Text(err)))
	}
	for _, dotGit := range p.changedRepositories(found) {
		x.follower.forgetLayout()
		notes = append(notes, p.sweepNested(dotGit)...)
	}
	const maxNotes = 10
	if len(notes) > maxNotes {
		notes = append(notes[:maxNotes], fmt.Sprintf("There are %d more such notes.", len(notes)-maxNotes))
	}
	return notes
}

func (p *Plan) changedRepositories(found []string) (dotGits []string) {
	for _, seen := range p.layout.pointers {
		if seen.hasChanged() {
			dotGits = append(dotGits, seen.dotGit)
		}
	}
	for _, dotGit := range p.layout.dangling {
		if followDotGit(resolver{}, dotGit).repo != nil {
			dotGits = append(dotGits, dotGit)
		}
	}
	if slices.Equal(found, p.layout.found) {
		return sortedSet(dotGits)
	}
	for _, path := range found {
		_, wasThere := slices.BinarySearch(p.layout.found, path)
		isNested := filepath.Base(path) == ".git" && parentOf(path) != p.Project
		if isNested && !wasThere && p.Command.Profile.Protects(path+"/config") {
			dotGits = append(dotGits, path)
		}
	}
	return sortedSet(dotGits)
}

func (p *Plan) sweepNested(dotGit string) (notes []string) {
	if statusOf(dotGit).kind == unix.S_IFDIR {
		notes = Sweep([]Watch{{Path: dotGit + "/commondir"}})
	}
	repo := followDotGit(resolver{}, dotGit).repo
	if repo == nil {
		if text, err := readPlainFile(dotGit); err == nil && len(text) == 0 {
			return notes // as uv puts in its cache
		}
		return append(notes, Sweep([]Watch{{Path: dotGit}})...) // a later command could give it an end
	}
	return append(notes, p.sweepRepository(repo)...)
}

func (p *Plan) sweepRepository(repo *gitrepo.Repo) []string {
	// A config.worktree that does not exist yet cannot be protected.
	hasOwnConfig := statusOf(repo.Dir+"/config.worktree").err == nil
	made := newRepository{
		git:   p.git,
		sieve: gitrepo.Sieve{Repo: repo, KeepsFolders: true, KeepsWorktreeConfig: hasOwnConfig},
		mayBePlanted: func(path string) bool {
			return p.Access(path) == profile.Writable && !p.layout.untouched.holds(path)
		},
	}
	return made.sweep()
}
