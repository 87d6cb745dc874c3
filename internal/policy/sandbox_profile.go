package policy

import (
	"slices"

	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/core/action"
)

// WidestProfile is the built-in profile in which a confined command can write the most.
const WidestProfile = workspace

// ProfileSettings is all that the policy's files say about one profile.
type ProfileSettings struct {
	Workspace  bool // the project, temp folders and toolchains' caches are writable
	Closed     bool // the network is
	Unfiltered bool // the network is open to every host

	Write, ReadOnly, Hide []*action.PathPattern
	KeepEnv, HideEnv      []string
	// Allowed is write under [[allow]]. There, only a pattern that ends in ** opens a folder.
	Allowed []*action.PathPattern
}

// Dirs says where Picket keeps the user's files.
func (p *Policy) Dirs() home.Dirs { return p.where.Dirs }

// Settings returns the settings of the named profile.
func (s *Sandbox) Settings(name string) (ProfileSettings, error) {
	if valid := s.names(); !slices.Contains(valid, name) {
		return ProfileSettings{}, hint.Errorf("there is no profile %q", name).With("%s", hint.Choose(name, valid))
	}
	base, own := s.resolve(name)
	settings := ProfileSettings{Workspace: base != readonly, Closed: base != workspace}
	for _, a := range own {
		settings.adjust(a)
	}
	for _, a := range s.everyProfile {
		if base == readonly {
			a.write = nil
		}
		settings.adjust(a)
	}
	settings.KeepEnv = append(settings.KeepEnv, s.allowed.keepEnv...)
	if base != readonly {
		settings.Allowed = s.allowed.write
	}
	return settings, nil
}

// resolve returns the built-in profile that a profile rests on, and its adjustments to that.
func (s *Sandbox) resolve(name string) (base string, own []adjustment) {
	base = name
	for _, defined := range slices.Backward(s.profiles) { // each extends an earlier one
		if defined.name == base {
			own = slices.Insert(own, 0, defined.adjustment)
			base = defined.extends
		}
	}
	return base, own
}

func (s *ProfileSettings) adjust(a adjustment) {
	s.Write = append(s.Write, a.write...)
	s.ReadOnly = append(s.ReadOnly, a.readOnly...)
	s.Hide = append(s.Hide, a.hide...)
	s.KeepEnv = append(s.KeepEnv, a.keepEnv...)
	s.HideEnv = append(s.HideEnv, a.hideEnv...)
	if a.network != "" {
		s.Closed = a.network == networkClosed
		s.Unfiltered = a.network == networkOpen
	}
}
