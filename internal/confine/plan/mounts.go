package plan

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/confine/profile"
)

// Mount is a path whose access differs from that of the folder around it.
type Mount struct {
	Path   string
	Access profile.Access
	Dir    bool
	Socket bool   // hidden only because it is one
	Copy   string // if set, a folder that the command may write in place of this read-only one
}

// Outdated reports whether a mount's path has gone, as any program's socket may at any moment.
func (p *Plan) Outdated() bool {
	fresh := resolver{}
	return slices.ContainsFunc(p.Mounts, func(m Mount) bool { return !fresh.resolve(m.Path).exists })
}

func (p *Plan) findMounts() {
	for _, path := range slices.Sorted(maps.Keys(p.isDir)) {
		around := profile.ReadOnly
		if path != "/" {
			around = p.Access(filepath.Dir(path))
		}
		if access := p.Access(path); access != around {
			p.Mounts = append(p.Mounts, Mount{Path: path, Access: access, Dir: p.isDir[path], Socket: p.sockets[path]})
		}
	}
}

func (p *Plan) findPins() {
	p.pinUpFrom(p.Project)
	for _, m := range p.Mounts {
		if !m.Socket {
			p.pinUpFrom(filepath.Dir(m.Path))
		}
	}
	p.Pins = sortedSet(p.Pins)
}

// pinUpFrom pins each folder on the way to the root that a command could rename.
func (p *Plan) pinUpFrom(folder string) {
	for ; folder != "/"; folder = filepath.Dir(folder) {
		if p.Access(folder) == profile.Writable && p.Access(filepath.Dir(folder)) == profile.Writable {
			p.Pins = append(p.Pins, folder)
		}
	}
}

// pruneWatches drops the watches that are repeated, or that have nothing to catch.
func (p *Plan) pruneWatches() {
	slices.SortFunc(p.Watches, func(a, b Watch) int { return cmp.Compare(a.Path, b.Path) })
	dotGit := filepath.Join(p.Project, ".git")
	mayInit := !p.paths.resolve(dotGit).exists // one watch then stands for all of it
	p.Watches = slices.DeleteFunc(slices.Compact(p.Watches), func(w Watch) bool {
		if mayInit && strings.HasPrefix(w.Path, dotGit+"/") {
			return true
		}
		return p.Access(filepath.Dir(w.Path)) != profile.Writable
	})
}
