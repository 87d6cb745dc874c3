package plan

import (
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"picket/internal/confine/gitrepo"
	"picket/internal/confine/profile"
)

// layout is the part of a plan whose cost grows with the project, together with
// all that it rests on. A followed index keeps the latest for the next command.
type layout struct {
	inputs inputs

	extents    []extent
	mounts     []Mount
	pins       []string
	frozen     []*Frozen
	watches    []Watch
	unvouched  []Watch      // those that the follower would not hear of
	record     []byte       // of the watches, once it is needed
	identities []fileStatus // of mounts and pins
	excluded   []byte       // the hidden files, as git's patterns

	vouched map[string][]Watch // the other watches, by the folder that would have to change

	pointers    []pointer // of the nested repositories
	dangling    []string  // each nested .git that leads nowhere
	released    []released
	untouched   originals // of those
	keptFromGit []string  // files that are not hidden, but excluded too

	paths      resolver           // every path that was asked about
	firstPaths resolver           // the polled ones that were asked about before the layout began
	unfollowed resolver           // those that were asked about before the search had their folders followed
	listings   []listing          // every glob that was expanded
	stamps     folderStamps       // of the folders that were listed for them
	listed     map[string]*Frozen // the folders around hidden paths; nil for one that cannot be frozen
	found      []string           // by the search
	hidden     []string           // what git was asked about
	tracked    map[string]string
	notInGit   []string
	volatile   bool // it rests on more than that, so it serves once
}

// inputs is what a plan holds before it is laid out.
type inputs struct {
	command Command // see [Command.forLayout]
	profile profile.Profile
	repo    *gitrepo.Repo
	git     string
	isDir   map[string]bool
	watches []Watch
}

type listing struct {
	dir          string
	parts, paths []string
}

// forLayout leaves out what may differ among the commands of one layout.
func (c *Command) forLayout() Command {
	common := *c
	common.Argv = nil
	common.Env = nil
	common.Provided = nil
	common.Final = nil
	common.Dir = ""
	common.Profile.Removed = nil
	if c.Filtering != nil {
		common.Filtering = &Filtering{How: c.Filtering.How} // each has a ticket of its own
	}
	return common
}

// layOut works out the mounts, pins and watches, unless the last command's still hold.
func (p *Plan) layOut() error {
	in := inputs{p.Command.forLayout(), p.Profile, p.Repo, p.git.Program, maps.Clone(p.isDir), slices.Clone(p.Watches)}
	in.profile.Removed = nil
	f := p.index.follower
	if last := f.lastLayout(); last != nil && reflect.DeepEqual(last.inputs, in) && p.stillHolds(last) {
		p.layout = last
		p.extents = slices.Clip(last.extents)
		p.Mounts = slices.Clone(last.mounts)
		p.Pins = last.pins
		p.Frozen = last.frozen
		p.Watches = last.watches
		return nil
	}
	f.forgetLayout()
	p.layout = &layout{inputs: in, stamps: folderStamps{}, listed: map[string]*Frozen{}}
	p.layout.firstPaths = maps.Clone(p.paths)
	if err := p.findExtents(); err != nil {
		return err
	}
	if err := p.fitToTracked(); err != nil {
		return err
	}
	p.releaseRemoved()
	p.findMounts()
	p.findPins()
	p.findFrozen()
	p.pruneWatches()
	p.completeLayout()
	f.keep(p.layout, p.Project)
	return nil
}

func (p *Plan) completeLayout() {
	l := p.layout
	l.extents = p.extents
	l.mounts = p.Mounts
	l.pins = p.Pins
	l.frozen = p.Frozen
	l.watches = p.Watches
	l.excluded = p.hiddenAsPatterns()
	for _, m := range p.Mounts {
		l.identities = append(l.identities, p.paths.lstat(m.Path))
	}
	for _, folder := range p.Pins {
		l.identities = append(l.identities, p.paths.lstat(folder))
	}
	l.paths = p.paths
	l.found = slices.Clone(p.index.Found)
	l.tracked = p.index.Tracked
	l.notInGit = p.index.NotInGit
	p.paths = resolver{}
	p.extents = slices.Clip(p.extents)
	p.Mounts = slices.Clone(p.Mounts)
}

// stillHolds checks what the follower cannot vouch for.
func (p *Plan) stillHolds(l *layout) bool {
	if p.mayRelease(l.found) || !l.listingsHold() {
		return false
	}
	for _, folder := range l.frozen {
		if !folder.stillHolds() {
			return false
		}
	}
	x := p.index
	found, err := x.search(x.Roots, x.Names)
	if err != nil || !slices.Equal(found, l.found) {
		return false
	}
	if l.hidden != nil {
		p.refreshTracked(l.hidden)
	}
	return maps.Equal(x.Tracked, l.tracked) && slices.Equal(x.NotInGit, l.notInGit)
}

// listingsHold expands the globs again only if one of their folders has changed.
func (l *layout) listingsHold() bool {
	if !l.stamps.changed() {
		return true
	}
	l.stamps = folderStamps{}
	return !slices.ContainsFunc(l.listings, func(listed listing) bool {
		return !slices.Equal(expandWith(l.stamps.list, listed.dir, listed.parts), listed.paths)
	})
}

// expand is [Expand] for a layout, which must know of every folder that was listed for it.
func (p *Plan) expand(dir string, parts ...string) []string {
	paths := expandWith(p.layout.stamps.list, dir, parts)
	if slices.ContainsFunc(parts, hasWildcard) {
		p.layout.listings = append(p.layout.listings, listing{dir, parts, paths})
	}
	return paths
}

// SocketMounts returns the mounts that hide sockets.
func (p *Plan) SocketMounts() (mounts []Mount) {
	for _, m := range p.Mounts {
		if m.Socket {
			mounts = append(mounts, m)
		}
	}
	return mounts
}

// FileMounts returns all the others.
func (p *Plan) FileMounts() []Mount {
	isSocket := func(m Mount) bool { return m.Socket }
	files := len(p.Mounts) - len(p.socketFiles)
	if !slices.ContainsFunc(p.Mounts[:files], isSocket) { // they come last, which spares a copy
		return p.Mounts[:files]
	}
	return slices.DeleteFunc(slices.Clone(p.Mounts), isSocket)
}

// SocketsLike reports whether another plan hides the very same sockets.
func (p *Plan) SocketsLike(other *Plan) bool {
	return slices.Equal(p.SocketMounts(), other.SocketMounts()) && slices.Equal(p.socketFiles, other.socketFiles)
}

// FilesLike reports whether another plan has the same other mounts and pins, on the very same files.
func (p *Plan) FilesLike(other *Plan) bool {
	if !slices.Equal(p.FileMounts(), other.FileMounts()) {
		return false
	}
	if p.layout == other.layout {
		return true
	}
	if !slices.EqualFunc(p.Frozen, other.Frozen, (*Frozen).equals) {
		return false
	}
	return slices.Equal(p.Pins, other.Pins) && slices.Equal(p.layout.identities, other.layout.identities)
}

// HiddenNote is all that a command finds in a hidden file that shows a note. In most formats it is a comment.
const HiddenNote = "# Picket's sandbox hides this file. The real one is unchanged.\n"

// showsNote chooses the hidden files that can be read as a note, so that searching,
// copying and packing the project work. Git must not take the note for the file's
// content, so only those do that it is told to pass over: see [Plan.GitExclude].
func (p *Plan) showsNote(path string) bool {
	if _, notInGit := slices.BinarySearch(p.index.NotInGit, path); !notInGit || p.Repo == nil {
		return false
	}
	tree := p.worktreeOf(path)
	if tree == "" {
		return false
	}
	for folder := parentOf(path); folder != tree; folder = parentOf(folder) {
		if !isMissing(p.paths.lstat(filepath.Join(folder, ".git")).err) {
			return false
		}
	}
	return true
}

// parentOf takes a clean, absolute path.
func parentOf(path string) string { return path[:max(1, strings.LastIndexByte(path, '/'))] }
