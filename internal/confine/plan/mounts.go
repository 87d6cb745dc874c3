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
	// ShowsNote says that a hidden file reads as [HiddenNote]. Any other cannot be opened.
	ShowsNote bool
}

// Outdated reports whether a mount's path has gone.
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
		m := Mount{Path: path, Access: p.Access(path), Dir: p.isDir[path]}
		if m.Access != around {
			m.ShowsNote = m.Access == profile.Hidden && !m.Dir && p.showsNote(path)
			p.Mounts = append(p.Mounts, m)
		}
	}
}

// findPins pins each folder on the way from a mount to the root that a command could rename.
func (p *Plan) findPins() {
	seen := map[string]bool{"/": true}
	pinUpFrom := func(folder string) {
		for ; !seen[folder]; folder = parentOf(folder) {
			seen[folder] = true
			if p.Access(folder) == profile.Writable && p.Access(parentOf(folder)) == profile.Writable {
				p.Pins = append(p.Pins, folder)
			}
		}
	}
	pinUpFrom(p.Project)
	for _, m := range p.Mounts {
		pinUpFrom(parentOf(m.Path))
	}
	slices.Sort(p.Pins)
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
