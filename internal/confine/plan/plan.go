// Package plan lays a profile over the files as they stand. Start with [New].
// A plan names real paths, and holds for one start of one command. It makes no
// use of any back end, so it builds wherever Picket does.
package plan

import (
	"maps"
	"slices"
	"strings"

	"picket/internal/base/hint"
	"picket/internal/confine/gitrepo"
	"picket/internal/confine/profile"
)

// Plan is what a back end enforces. Its profile is the command's, in real paths.
type Plan struct {
	profile.Profile
	Command *Command
	Env     map[string]string // what the command gets
	Repo    *gitrepo.Repo     // nil if the project is no repository

	Withheld []string // the variables whose secrets the command does not get
	Copies   []Copy   // to be shown, read-only, over the hidden files

	Mounts  []Mount   // each path at which the access changes, folders before what they hold
	Pins    []string  // folders that must keep their names, or a limit could be carried off in them
	Frozen  []*Frozen // folders before those that they hold
	Watches []Watch
	Shown   []Shown // the command's, in real paths

	trees   []string // all the project's
	git     gitrepo.Git
	paths   resolver
	index   *Index
	extents []extent
	isDir   map[string]bool // every path at which the access may change

	worktrees   []string // of the repository; nil until they are needed
	layout      *layout
	socketFiles []fileStatus // of the mounts that hide sockets
}

// Options are a back end's part in a plan. The zero value adds nothing.
type Options struct {
	// Scratch is a further writable folder, which becomes the command's TMPDIR.
	Scratch string
	// Sockets lists paths to hide if they are sockets.
	Sockets func(*Plan) []string
}

// New plans a command's view of the files, and brings the index up to date.
func New(c *Command, index *Index, options Options) (*Plan, error) {
	if c.Profile.Project == "/" {
		return nil, hint.Errorf("the project is the root folder, which leaves nothing to confine").
			With("start in a project's folder")
	}
	index.follower.catchUp(index) // before anything is looked at
	p := &Plan{
		Profile: c.Profile,
		Command: c,
		Repo:    gitrepo.Find(c.Profile.Project),
		trees:   c.Profile.AllTrees(),
		git:     gitrepo.Git{Env: c.Env},
		paths:   index.follower.vouchedPaths(),
		index:   index,
		isDir:   map[string]bool{},
	}
	p.Home = p.paths.resolve(p.Home).path
	p.git.Program, _ = p.Program("git", c.Env["PATH"])
	p.withholdSecrets()
	p.setFilterVariables()
	p.prepare()
	p.findWritable(options.Scratch)
	p.findShown()
	if err := p.limitGit(); err != nil {
		return nil, err
	}
	if err := p.layOut(); err != nil {
		return nil, err
	}
	if options.Sockets != nil {
		p.hideSockets(options.Sockets(p))
	}
	if p.Access(p.Project) == profile.Hidden || p.Access(p.paths.resolve(c.Dir).path) == profile.Hidden {
		return nil, hint.Errorf("the profile %s hides the working folder %s", p.Name, c.Dir).
			With("work in another folder, or narrow the rule that names it")
	}
	p.placeCopies()
	maps.Copy(p.Env, c.Final)
	return p, index.save()
}

// Trial is a plan that uses each part of a back end, and needs no project.
func Trial(argv ...string) *Plan {
	return &Plan{
		Profile: profile.Profile{Closed: true},
		Command: &Command{Argv: argv, Dir: "/"},
		Mounts:  []Mount{{Path: "/dev/full", Access: profile.Hidden}},
	}
}

// Access returns what the command may do with a real path.
func (p *Plan) Access(path string) profile.Access {
	if access, isShown := p.shownAccess(path); isShown {
		return access
	}
	access := profile.ReadOnly
	if p.Writes(path) {
		access = profile.Writable
	}
	for _, e := range p.extents {
		if e.Access < access && e.covers(path) {
			access = e.Access
		}
	}
	return access
}

// Environ returns the command's variables as NAME=VALUE.
func (p *Plan) Environ() []string {
	var pairs []string
	for name, value := range p.Env {
		pairs = append(pairs, name+"="+value)
	}
	slices.Sort(pairs)
	return pairs
}

// Shorten drops the project's folder from the front of a path.
func (p *Plan) Shorten(path string) string { return strings.TrimPrefix(path, p.Project+"/") }

func (p *Plan) findWritable(scratch string) {
	named := slices.Clip(p.Writable)
	if p.Repo != nil && p.Writes(p.Project) {
		named = append(named, p.Repo.Common)
	}
	for _, place := range p.Granted {
		named = append(named, place.Path)
	}
	if scratch != "" {
		named = append(named, scratch)
		p.Env["TMPDIR"] = scratch
	}
	var folders []string
	for _, folder := range named {
		t := p.paths.resolve(folder)
		if t.exists && !p.redirected(t) {
			folders = append(folders, t.path)
			p.isDir[t.path] = t.dir
		}
	}
	p.Writable = folders
	if p.paths.resolve(p.Home).exists {
		p.isDir[p.Home] = true
	}
}

// redirected reports whether an earlier command could have chosen where the path leads.
func (p *Plan) redirected(t target) bool {
	return slices.ContainsFunc(t.links, func(l link) bool { return p.Writes(l.path) })
}

func sortedSet(paths []string) []string {
	slices.Sort(paths)
	return slices.Compact(paths)
}
