package git

import (
	"slices"

	"picket/internal/confine/gitrepo"
)

// change sets or removes a setting.
type change struct {
	setting
	removes bool
	// diverts says that a push would then go to something that is none of the project's remotes.
	diverts bool
}

// guardedChanges returns the differences between two versions of a config file that need the
// person's consent: those that can make git run code, those that give the project a remote,
// to which the user's login then goes unasked, and those that divert the user's own pushes.
func guardedChanges(before, after settings, project string) []change {
	var changes []change
	addresses := before.remotes(true)
	for _, s := range without(after, before) {
		isKnown := slices.ContainsFunc(addresses, func(r remote) bool { return r.address == s.value })
		diverts := gitrepo.ChoosesRemote(s.key) && !isKnown && !after.hasRemote(s.value)
		isNewAddress := s.isAddress() && !isKnown
		if s.runsCode() || isNewAddress || diverts {
			changes = append(changes, change{setting: s, diverts: diverts})
		}
	}
	for _, s := range without(before, after) {
		isReplaced := slices.ContainsFunc(changes, func(c change) bool { return c.key == s.key })
		// Without its pushurl, a remote takes pushes at its url.
		opensURL := s.kind() == "remote.pushurl" && after.last("remote."+s.subsection()+".url") != ""
		confirmsRemotes := s.key == gitrepo.Unconfirmed
		isGuarded := s.runsCode() || opensURL || confirmsRemotes
		isGone := s.kind() == "remote.url" && !after.hasRemote(s.subsection())
		diverts := isGone && after.isLeftOpen(s.subsection(), project)
		if (isGuarded || diverts) && !isReplaced {
			changes = append(changes, change{setting: s, removes: true, diverts: diverts})
		}
	}
	return append(changes, reordered(before, after)...)
}

// hasRemote counts the repository itself. Git takes any other name for a folder, and a push runs the hooks in it.
func (all settings) hasRemote(name string) bool {
	return name == "." || all.last("remote."+name+".url") != ""
}

func (s setting) isAddress() bool { return s.kind() == "remote.url" || s.kind() == "remote.pushurl" }

func (s setting) runsCode() bool { return !s.isAddress() && !gitrepo.Inert(s.key, s.value) }

// reordered finds settings that stay but change places or are repeated, since the last one holds.
func reordered(before, after settings) []change {
	staying := func(all, other settings) settings {
		kept := without(all, without(all, other))
		return slices.DeleteFunc(kept, func(s setting) bool { return !s.runsCode() })
	}
	was := staying(before, after)
	is := staying(after, before)
	if slices.Equal(was, is) {
		return nil
	}
	var changes []change
	for _, s := range is {
		changes = append(changes, change{setting: s})
	}
	return changes
}

func without(all, unwanted settings) settings {
	isUnwanted := map[setting]bool{}
	for _, s := range unwanted {
		isUnwanted[s] = true
	}
	return slices.DeleteFunc(slices.Clone(all), func(s setting) bool { return isUnwanted[s] })
}

// command is how a person would type the change.
func (c change) command() []string {
	if c.removes {
		return []string{"git", "config", "--unset", c.key}
	}
	return []string{"git", "config", c.key, c.value}
}
