package git

import (
	"slices"
	"strings"

	"picket/internal/confine/gitrepo"
)

// setting is one line of git's configuration.
type setting struct{ key, value string }

// settings are in the order in which git reads them.
type settings []setting

// parseSetting reads an entry of git config --list -z.
func parseSetting(entry string) setting {
	key, value, hasValue := strings.Cut(entry, "\n")
	if !hasValue {
		value = "true"
	}
	return setting{key, value}
}

func parseSettings(list string) settings {
	var all settings
	for _, entry := range fields(list) {
		all = append(all, parseSetting(entry))
	}
	return all
}

func fields(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == 0 })
}

func (s setting) kind() string { return gitrepo.Kind(s.key) }

// subsection is origin in remote.origin.url.
func (s setting) subsection() string {
	_, rest, _ := strings.Cut(s.key, ".")
	return rest[:max(0, strings.LastIndexByte(rest, '.'))]
}

// last returns the value that holds, of keys that mean the same.
func (all settings) last(keys ...string) string {
	for _, s := range slices.Backward(all) {
		if slices.Contains(keys, s.key) {
			return s.value
		}
	}
	return ""
}

// remote is one address of a named remote, after git has rewritten it.
type remote struct{ name, address string }

// remotes returns where git would fetch from, or push to.
func (all settings) remotes(pushes bool) []remote {
	var remotes []remote
	for _, s := range all {
		name := s.subsection()
		address := all.rewrite(s.value, "url.insteadof")
		switch s.kind() {
		case "remote.pushurl":
			remotes = append(remotes, remote{name, address})
		case "remote.url":
			if pushes && all.last("remote."+name+".pushurl") != "" {
				continue
			}
			forPush := all.rewrite(s.value, "url.pushinsteadof")
			if forPush != s.value {
				remotes = append(remotes, remote{name, forPush})
			}
			if !pushes || forPush == s.value {
				remotes = append(remotes, remote{name, address})
			}
		}
	}
	return remotes
}

// rewrite applies the longest prefix that a setting of this kind names.
func (all settings) rewrite(address, kind string) string {
	rewritten := address
	longest := -1
	for _, s := range all {
		rest, matches := strings.CutPrefix(address, s.value)
		if matches && s.kind() == kind && len(s.value) > longest {
			rewritten = s.subsection() + rest
			longest = len(s.value)
		}
	}
	return rewritten
}

// parameters gives settings the form of GIT_CONFIG_PARAMETERS.
func (all settings) parameters() string {
	var words []string
	for _, s := range all {
		words = append(words, quote(s.key+"="+s.value))
	}
	return strings.Join(words, " ")
}
