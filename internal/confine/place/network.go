package place

import (
	"slices"

	"picket/internal/confine/profile"
	"picket/internal/core/rule"
	"picket/internal/policy"
)

// network is what really holds the connections of confined commands.
type network int

const (
	closed     network = iota
	filtered           // as the policy asks
	proxied            // the policy asks for a filter, and the machine has only a proxy
	unfiltered         // the policy asks for a filter, and the machine has none
	open               // as the policy asks
)

func networkOf(current *policy.Policy, profiles []string, support profile.Support) network {
	wanted := open
	for _, name := range profiles {
		settings, _ := current.Sandbox.Settings(name) // under an unknown one, no command runs
		if settings.Closed {
			return closed
		}
		if !settings.Unfiltered {
			wanted = filtered
		}
	}
	switch {
	case wanted == open || support.Filtering == profile.FilterConnections:
		return wanted
	case support.Filtering == profile.FilterByProxy:
		return proxied
	}
	return unfiltered
}

func (n network) fallsShort() bool { return n == proxied || n == unfiltered }

func (n network) footer() string {
	switch n {
	case proxied:
		return ", network by proxy"
	case unfiltered, open:
		return ", network open"
	case closed, filtered:
	}
	return ""
}

func (n network) describe(support profile.Support) string {
	const sendsAnything = "a script can send whatever it can read to any host."
	switch n {
	case closed:
		return "The network is closed."
	case filtered:
		return "The network is filtered: each connection to another machine is judged by its host."
	case proxied:
		return "The network is closed but for a proxy, which judges each host, since " + support.FilterReason + "."
	case unfiltered:
		return "The network cannot be filtered, since " + support.FilterReason + ", so " + sendsAnything
	case open:
	}
	return "The profile leaves the network open, so " + sendsAnything
}

// DescribeNetwork says in a sentence what holds the connections under some profiles, and whether all is held.
func DescribeNetwork(current *policy.Policy, profiles []string, support profile.Support) (text string, isHeld bool) {
	n := networkOf(current, profiles, support)
	text = n.describe(support)
	asks := slices.ContainsFunc(current.BuiltIn.Rules(), func(r *rule.Rule) bool { return r.Holds(rule.Hosts) })
	if !asks && (n == filtered || n == proxied) {
		return text + " The rule for new hosts is disabled, so a new host is not asked about.", false
	}
	return text, n == closed || n == filtered
}
