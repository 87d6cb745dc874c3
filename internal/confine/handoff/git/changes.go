package git

import (
	"slices"

	"picket/internal/confine/gitrepo"
)

// change sets or removes a setting.
type change struct {
	setting
	removes bool
}

// guardedChanges returns the differences between two versions of a config file that need the
// person's consent: those that can make git run code, and those that give the project a remote,
// to which the user's login then goes unasked.
func guardedChanges(before, after settings) []change {
	var changes []change
	addresses := before.remotes(true)
	for _, s := range without(after, before) {
		isKnown := slices.ContainsFunc(addresses, func(r remote) bool { return r.address == s.value })
		if s.runsCode() || s.isAddress() && !isKnown {
			changes = append(changes, change{setting: s})
		}
	}
	for _, s := range without(before, after) {
		isReplaced := slices.ContainsFunc(changes, func(c change) bool { return c.key == s.key })
		// Without its pushurl, a remote takes pushes at its url.
		opensURL := s.kind() == "remote.pushurl" && after.last("remote."+s.subsection()+".url") != ""
		confirmsRemotes := s.key == gitrepo.Unconfirmed
		isGuarded := s.runsCode() || opensURL || confirmsRemotes
		if isGuarded && !isReplaced {
			changes = append(changes, change{setting: s, removes: true})
		}
	}
	return append(changes, reordered(before, after)...)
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
