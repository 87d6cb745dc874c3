package profile

import (
	"os"

	"picket/internal/core/action"
	"picket/internal/policy/toolchain"
)

// addAllowed opens what write under [[allow]] names: a folder, which is made if
// it is missing, or a single file, which only a mount of its own can open.
func (p *Profile) addAllowed(globs []action.Glob) {
	for _, glob := range globs {
		if glob.Deep() {
			p.Writable = append(p.Writable, glob.Base)
			p.Prepared = append(p.Prepared, toolchain.Place{Path: glob.Base, Program: "sh"})
			continue
		}
		if info, err := os.Lstat(glob.Base); err == nil && info.Mode().IsRegular() {
			p.Writable = append(p.Writable, glob.Base)
		}
	}
}

// CanOpen reports whether write under [[allow]] would make a real path writable,
// together with an exception to any rule that asks about it.
func (p *Profile) CanOpen(path string) bool {
	for i := range p.Limits {
		limit := &p.Limits[i]
		yields := limit.Access == ReadOnly && limit.ruleDigest != ""
		if !yields && p.limits(limit, path) {
			return false
		}
	}
	return !p.Writes(path)
}
