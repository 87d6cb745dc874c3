package policy

import (
	"cmp"
	"slices"
	"strings"

	"picket/internal/base/hint"
	"picket/internal/core/action"
)

// SandboxMode says when commands are confined. More is stricter.
type SandboxMode int

// The modes.
const (
	SandboxOff SandboxMode = iota - 1
	SandboxAuto
	SandboxAlways
)

func sandboxModes() []string { return []string{"off", "auto", "always"} }

func (m SandboxMode) String() string { return sandboxModes()[m-SandboxOff] }

// The built-in profiles, each stricter than the one before.
const (
	workspace = "workspace"
	offline   = "offline"
	readonly  = "readonly"
)

// The values of a profile's network.
const (
	networkOpen     = "open"
	networkFiltered = "filtered"
	networkClosed   = "closed"
)

// Sandbox is what the policy says about confining commands. The zero value is the default.
type Sandbox struct {
	Mode  SandboxMode
	Typed bool // commands typed with ! are confined too

	profile, privateProfile string
	further, furtherPrivate []string         // profiles that a project adds to those
	outside                 *[]outsideEntry  // nil for git and gh
	profiles                []definedProfile // the user's own
	everyProfile            []adjustment
	allowed                 sandboxAllowances
}

type outsideEntry struct {
	text    string
	pattern *action.RunPattern
}

type definedProfile struct {
	name, extends string
	adjustment
}

// adjustment changes a profile.
type adjustment struct {
	write, readOnly, hide []*action.PathPattern
	network               string
	keepEnv, hideEnv      []string
	written               adjustmentKeys
}

type adjustmentKeys struct {
	Write    []string `toml:"write"`
	ReadOnly []string `toml:"read_only"`
	Hide     []string `toml:"hide"`
	Network  *string  `toml:"network"`
	KeepEnv  []string `toml:"keep_env"`
	HideEnv  []string `toml:"hide_env"`
}

type sandboxKeys struct {
	Sandbox struct {
		Mode           *string  `toml:"mode"`
		Typed          *bool    `toml:"typed"`
		Profile        *string  `toml:"profile"`
		PrivateProfile *string  `toml:"private_profile"`
		Outside        []string `toml:"outside"`
		adjustmentKeys
	} `toml:"sandbox"`
	Profiles []struct {
		Name    string  `toml:"name"`
		Extends *string `toml:"extends"`
		adjustmentKeys
	} `toml:"profile"`
}

// Profiles names the profiles that together confine a session's commands.
// private says that the session holds private data as well as untrusted text.
func (s *Sandbox) Profiles(private bool) []string {
	if private {
		return slices.Concat([]string{cmp.Or(s.privateProfile, workspace)}, s.further, s.furtherPrivate)
	}
	return append([]string{cmp.Or(s.profile, workspace)}, s.further...)
}

// ProfilesWithoutFilter is [Sandbox.Profiles] for a machine that cannot filter the network.
// There only a closed one keeps private data in.
func (s *Sandbox) ProfilesWithoutFilter(private bool) []string {
	if private && s.privateProfile == "" {
		return append(s.Profiles(private), offline)
	}
	return s.Profiles(private)
}

// Lists reports whether the action runs a program that may run outside unasked.
func (s *Sandbox) Lists(a *action.Action) bool {
	covers := func(e outsideEntry) bool { return e.pattern.Covers(a) }
	if slices.ContainsFunc(s.allowed.outside, covers) {
		return true
	}
	if s.outside == nil {
		return a.Kind == action.Run && len(a.Argv) > 0 && slices.Contains(s.listed(), a.Argv[0])
	}
	return slices.ContainsFunc(*s.outside, covers)
}

// Outside lists what may run outside unasked, as it was written.
func (s *Sandbox) Outside() []string {
	texts := s.listed()
	for _, entry := range s.allowed.outside {
		texts = append(texts, entry.text)
	}
	return texts
}

// listed is the part of [Sandbox.Outside] that does not come from [[allow]].
func (s *Sandbox) listed() (texts []string) {
	if s.outside == nil {
		return []string{"git", "gh"}
	}
	for _, entry := range *s.outside {
		texts = append(texts, entry.text)
	}
	return texts
}

// ProfileName names what several profiles come to together.
func ProfileName(names []string) string {
	builtIn := []string{workspace, offline, readonly}
	var shown []string
	for _, name := range names {
		rank := slices.Index(builtIn, name)
		isStricter := func(other string) bool { return slices.Index(builtIn, other) > rank }
		outranked := rank >= 0 && slices.ContainsFunc(names, isStricter)
		if !outranked && !slices.Contains(shown, name) {
			shown = append(shown, name)
		}
	}
	return strings.Join(shown, "+")
}

func (s *Sandbox) names() []string {
	names := []string{workspace, offline, readonly}
	for _, defined := range s.profiles {
		names = append(names, defined.name)
	}
	return names
}

// applySandbox lets a project's file only tighten, trusted or not: the sandbox
// is what holds when the project's own code turns on the user.
func (l *layer) applySandbox(p *Policy) error {
	return applyEach(&p.Sandbox,
		l.applySandboxMode, l.applyProfiles, l.applyProfileChoice, l.applyOutside, l.applyEveryProfile)
}

func (l *layer) applyEveryProfile(s *Sandbox) error {
	every, err := l.compileAdjustment(l.Sandbox.adjustmentKeys, "sandbox")
	if l.project {
		l.ignore("write, which only the user's file sets", "sandbox", "write")
		l.ignore("keep_env, which only the user's file sets", "sandbox", "keep_env")
		every.dropLoosening()
	}
	if err != nil {
		return err
	}
	if every.network != "" && every.network != networkClosed {
		return l.Errorf([]any{"sandbox", "network"}, "[sandbox] can only close the network of every profile").
			With("open it in a [[profile]] of your own")
	}
	s.everyProfile = append(slices.Clip(s.everyProfile), every)
	return nil
}

func (a *adjustment) dropLoosening() {
	a.write = nil
	a.keepEnv = nil
	a.written.Write = nil
	a.written.KeepEnv = nil
}

func (l *layer) oneOf(value string, valid []string, path ...any) error {
	if slices.Contains(valid, value) {
		return nil
	}
	return l.Errorf(path, "%s cannot be %q", path[len(path)-1], value).With("%s", hint.Choose(value, valid))
}

func (l *layer) applySandboxMode(s *Sandbox) error {
	if name := l.Sandbox.Mode; name != nil {
		if err := l.oneOf(*name, sandboxModes(), "sandbox", "mode"); err != nil {
			return err
		}
		mode := SandboxOff + SandboxMode(slices.Index(sandboxModes(), *name))
		if l.project && mode < s.Mode {
			l.ignore("a looser sandbox mode", "sandbox", "mode")
		} else {
			s.Mode = mode
		}
	}
	typed := l.Sandbox.Typed
	if typed == nil {
		return nil
	}
	if l.project && s.Typed && !*typed {
		l.ignore("typed = false, which only the user's file sets", "sandbox", "typed")
	} else {
		s.Typed = *typed
	}
	return nil
}

func (l *layer) applyProfiles(s *Sandbox) error {
	if l.project {
		l.ignore("[[profile]], which only the user's file sets", "profile")
		return nil
	}
	for i, written := range l.Profiles {
		if written.Name == "" || slices.Contains(s.names(), written.Name) {
			return l.Errorf([]any{"profile", i}, "the profile has no name of its own").
				With(`give it one, like name = "build"; [sandbox] adjusts the built-in ones`)
		}
		defined := definedProfile{name: written.Name, extends: *cmp.Or(written.Extends, new(workspace))}
		err := l.oneOf(defined.extends, s.names(), "profile", i, "extends")
		if err == nil {
			defined.adjustment, err = l.compileAdjustment(written.adjustmentKeys, "profile", i)
		}
		if err != nil {
			return err
		}
		s.profiles = append(slices.Clip(s.profiles), defined)
	}
	return nil
}

func (l *layer) applyProfileChoice(s *Sandbox) error {
	for _, choice := range []struct {
		key     string
		written *string
		users   *string
		further *[]string
	}{
		{"profile", l.Sandbox.Profile, &s.profile, &s.further},
		{"private_profile", l.Sandbox.PrivateProfile, &s.privateProfile, &s.furtherPrivate},
	} {
		if choice.written == nil {
			continue
		}
		if err := l.oneOf(*choice.written, s.names(), "sandbox", choice.key); err != nil {
			return err
		}
		if l.project {
			*choice.further = append(slices.Clip(*choice.further), *choice.written)
		} else {
			*choice.users = *choice.written
		}
	}
	// A session that falls further must not get back what the user's own profile kept from it.
	if !l.project && s.profile != "" && s.privateProfile == "" {
		s.furtherPrivate = []string{s.profile}
	}
	return nil
}

func (l *layer) applyOutside(s *Sandbox) error {
	if !l.Has("sandbox", "outside") {
		return nil
	}
	if l.project {
		s.allowed.keepPrograms(l.Sandbox.Outside)
	}
	var entries []outsideEntry
	for i, text := range l.Sandbox.Outside {
		pattern, err := action.ParseRunPattern(text)
		if err != nil {
			return l.patternError([]any{"sandbox", "outside", i}, err)
		}
		if !l.project || slices.Contains(s.listed(), text) {
			entries = append(entries, outsideEntry{text, pattern})
		} else if !slices.Contains(s.Outside(), text) {
			l.ignore("a further program to run outside", "sandbox", "outside", i)
		}
	}
	s.outside = &entries
	return nil
}

func (l *layer) compileAdjustment(keys adjustmentKeys, path ...any) (a adjustment, err error) {
	at := func(more ...any) []any { return slices.Concat(path, more) }
	a = adjustment{keepEnv: keys.KeepEnv, hideEnv: keys.HideEnv, written: keys}
	if a.write, err = l.compileProfilePaths(keys.Write, at("write")); err != nil {
		return a, err
	}
	for i, pattern := range a.write {
		if !pattern.NamesFolders() {
			return a, l.Errorf(at("write", i), "%q holds a glob", keys.Write[i]).With(`name a folder, like "~/data"`)
		}
	}
	if a.readOnly, err = l.compileProfilePaths(keys.ReadOnly, at("read_only")); err != nil {
		return a, err
	}
	if a.hide, err = l.compileProfilePaths(keys.Hide, at("hide")); err != nil {
		return a, err
	}
	if keys.Network == nil {
		return a, nil
	}
	a.network = *keys.Network
	return a, l.oneOf(a.network, []string{networkOpen, networkFiltered, networkClosed}, at("network")...)
}

func (l *layer) compileProfilePaths(texts []string, path []any) ([]*action.PathPattern, error) {
	var patterns []*action.PathPattern
	for i, text := range texts {
		if err := appendParsed(&patterns, parsePath, text); err != nil {
			return nil, l.patternError(append(slices.Clip(path), i), err)
		}
	}
	return patterns, nil
}
