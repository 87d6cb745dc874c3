package plan

import (
	"slices"

	"picket/internal/base/home"
	"picket/internal/confine/profile"
)

// FolderCopy is a writable folder that a command sees in the place of a read-only one. Both paths are real.
type FolderCopy struct {
	Of string `json:"of"`
	At string `json:"at"`
}

// placeCopies passes over a folder that is not read-only as a whole and by itself.
func (p *Plan) placeCopies() {
	for _, c := range p.Command.Copies {
		inside := func(m Mount) bool { return m.Path != c.Of && home.Within(m.Path, c.Of) }
		i := slices.Index(p.Mounts, Mount{Path: c.Of, Access: profile.ReadOnly, Dir: true})
		if i >= 0 && !slices.ContainsFunc(p.Mounts, inside) {
			p.Mounts = slices.Clone(p.Mounts) // the next command may get the same ones
			p.Mounts[i].Copy = c.At
		}
	}
}
