package profile

import (
	"slices"
	"strings"

	"picket/internal/base/home"
	"picket/internal/core/action"
	"picket/internal/core/rule"
)

// Access is what a command may do with a path. Less is stricter.
type Access int

// The kinds of access.
const (
	Hidden Access = iota
	ReadOnly
	Writable
)

// Limit holds some paths to an access. Only a glob that ends in ** takes in
// what a folder holds.
type Limit struct {
	Access Access        `json:"access"`
	Paths  []action.Glob `json:"paths"`
	Except []action.Glob `json:"except,omitempty"`
	// SparesTracked leaves out the files that git tracks. Approving its rule uncovers a file.
	SparesTracked bool `json:"sparesTracked,omitzero"`
	// HoldsSettings says that the files are package clients', which get them without the logins.
	HoldsSettings bool `json:"holdsSettings,omitzero"`
	// YieldsToRemoval leaves out the nested repositories in [Profile.Removed].
	YieldsToRemoval bool `json:"yieldsToRemoval,omitzero"`

	ruleDigest string // of the rule that it comes from, if any
	dotenv     bool   // that rule holds the project's dotenv files
}

// LimitOn returns the strictest limit that names a real path, or nil.
func (p *Profile) LimitOn(path string) *Limit {
	var strictest *Limit
	for i := range p.Limits {
		limit := &p.Limits[i]
		if limit.stricterThan(strictest) && p.limits(limit, path) {
			strictest = limit
		}
	}
	return strictest
}

// Protects reports whether a limit names a real path, whether or not git tracks it.
func (p *Profile) Protects(path string) bool {
	return slices.ContainsFunc(p.Limits, func(limit Limit) bool {
		return !limit.SparesTracked && p.limits(&limit, path)
	})
}

// limits takes a glob that starts at the root folder to hold in the project only.
func (p *Profile) limits(limit *Limit, path string) bool {
	named := slices.ContainsFunc(limit.Paths, func(glob action.Glob) bool {
		return Names(glob, path) && (glob.Base != "/" || home.Within(path, p.Project))
	})
	return named && !limit.Excepts(path)
}

// Uncover shows a command the files that it runs only with approval to read.
// A match opens only the limit of its own rule.
func (p *Profile) Uncover(matches []rule.Match) {
	for _, match := range matches {
		for i := range p.Limits {
			limit := &p.Limits[i]
			if limit.SparesTracked && limit.ruleDigest == match.Rule.Digest {
				limit.exceptReads(match.Actions)
			}
		}
	}
}

func (l *Limit) exceptReads(actions []*action.Action) {
	for _, a := range actions {
		if a.Kind == action.Read {
			l.Except = append(slices.Clip(l.Except), action.Glob{Base: a.Path}) // profiles share the list
		}
	}
}

// Excepts reports whether one of the limit's exceptions names the path.
func (l *Limit) Excepts(path string) bool {
	return slices.ContainsFunc(l.Except, func(glob action.Glob) bool { return Names(glob, path) })
}

func (l *Limit) stricterThan(other *Limit) bool {
	if other == nil {
		return true
	}
	if l.Access != other.Access {
		return l.Access < other.Access
	}
	return other.SparesTracked && !l.SparesTracked
}

// Names reports whether a glob matches a clean, absolute path. It folds case where the rules do.
func Names(glob action.Glob, path string) bool { return names(glob, path, home.FoldsCase) }

func names(glob action.Glob, path string, foldCase bool) bool {
	if !foldCase {
		return glob.Names(path)
	}
	folded := action.Glob{Base: strings.ToLower(glob.Base)}
	for _, part := range glob.Rest {
		folded.Rest = append(folded.Rest, strings.ToLower(part))
	}
	return folded.Names(strings.ToLower(path))
}
