package shell

import (
	"cmp"
	"strings"

	"picket/internal/core/action"
	"picket/internal/core/hole"
	"picket/internal/core/program"
)

// connect records a connection. An empty host is one that cannot be worked out.
func (a *analyzer) connect(host string, traits action.Traits, span program.Span) {
	if a.remote || a.full() {
		return
	}
	host = action.CanonicalHost(cmp.Or(host, hole.Any))
	switch {
	case hole.IsUnknown(host) || strings.ContainsAny(host, "{["):
		traits |= action.Unresolved
	case action.IsLocal(host):
		traits |= action.Local
	}
	a.add(action.Action{Kind: action.Connect, Host: hole.Shown(host), Traits: traits, Span: span})
}

// reach records a connection with the traits that the program's modes give it.
func (v *invocation) reach(host string, span program.Span) { v.connect(host, v.connectTraits(), span) }

func (v *invocation) connectTraits() action.Traits {
	var traits action.Traits
	if v.Modes.Has(program.Inbound) {
		traits |= action.Inbound
		v.fetched = true
	}
	if v.sent || v.Modes.Has(program.Upload) {
		traits |= action.Upload
	}
	if v.Modes.Has(program.Web) {
		traits |= action.Web
	}
	return traits
}

// remoteHost returns the host of a URL or of scp's host:path.
func remoteHost(text string) (string, bool) {
	switch text[:action.SchemeLength(text)] {
	case "file://":
		return "", false
	case "s3://", "gs://":
		return "", true // a bucket's name is no host
	case "":
		i := strings.IndexAny(text, ":/")
		if i <= 0 || text[i] != ':' {
			return "", false
		}
	}
	return action.HostOf(text), true
}
