package guard

import (
	"cmp"
	"slices"
	"sync"

	"picket/internal/confine/hosts"
	"picket/internal/confine/hosts/known"
	"picket/internal/confine/profile"

	"picket/internal/core/action"
	"picket/internal/core/call"
	"picket/internal/core/rule"
)

// markHosts gives each connection that seems to leave the machine the trait known, deferred or local,
// if it has earned one.
func (c *Case) markHosts() error {
	if !slices.ContainsFunc(c.Actions, leavesMachine) {
		return nil
	}
	typed, err := c.typedHosts()
	if err != nil {
		return err
	}
	c.typed = typed
	at := c.situation()
	_, isCommand := c.Op.(call.Shell)
	isFiltered := isCommand && c.session.placer.Filters(at)
	isJudgedAgain := isFiltered && c.Request.Connection == nil // when the filter sees where it really goes
	forges := sync.OnceValue(c.forgeHosts)
	isKnown := func(host string) bool { return c.isKnownHost(host) || slices.Contains(forges(), host) }
	for i := range c.Actions {
		a := &c.Actions[i]
		isUncertain := a.Traits&(action.Unresolved|action.Guessed) != 0
		switch {
		case !leavesMachine(*a):
		case isUncertain && isFiltered:
			a.Traits |= action.Deferred
		case a.Traits.Has(action.Unresolved) && c.Request.HandOff != nil: // its words are whole, so this is a bucket
			a.Traits |= action.Implied
		case a.Traits.Has(action.Unresolved):
		case isJudgedAgain && hosts.IsThisMachine(a.Host):
			a.Traits |= action.Local
		case c.Service != "" && a.Host == action.HostOf(c.Service):
			a.Traits |= action.Known
		case slices.Contains(typed, a.Host), c.isDownload(a) && isKnown(a.Host):
			a.Traits |= action.Known
		}
	}
	return nil
}

func leavesMachine(a action.Action) bool {
	return a.Kind == action.Connect && !a.Traits.Has(action.Local)
}

// isKnownHost reports whether a host is known for downloads, the project's forges aside.
func (c *Case) isKnownHost(host string) bool {
	to := cmp.Or(c.Request.Connection, &Connection{})
	return to.Via != "" || c.Policy.AllowsDownloads(host) || c.learntHosts().Has(host, to.Port)
}

// learntHosts are GitHub's, and those of the user's package clients.
func (c *Case) learntHosts() *known.Hosts {
	if c.learnt == nil {
		env := c.situation().Env
		c.learnt = known.For(profile.Widest(c.Policy, env), env.Vars)
	}
	return c.learnt
}

// servesPackages reports whether a connection goes to a known host that has files to install, and no pages to read.
func (c *Case) servesPackages() bool {
	to := c.Request.Connection
	pages := []string{"github.com", "api.github.com", "raw.githubusercontent.com", "gist.githubusercontent.com"}
	return to.Via != "" || !slices.Contains(pages, to.Host) && c.learntHosts().Has(to.Host, to.Port)
}

// isDownload reports whether a connection may be one that only fetches over HTTP, or with git.
// Where the network is filtered, the filter holds it to that.
func (c *Case) isDownload(a *action.Action) bool {
	if a.Traits.Has(action.Upload) {
		return false
	}
	return a.Traits&(action.Web|action.Inbound|action.Guessed|action.Live) != 0 || isByFetcher(a, c.Actions)
}

// isKnownDownload reports whether a built-in rule objects to a download from a known host. One
// such download is as safe as the next, so an approval for the session covers them all.
func (c *Case) isKnownDownload(objection rule.Objection, a *action.Action) bool {
	isBuiltIn := objection.Rule != nil && objection.Rule.BuiltIn
	if !isBuiltIn || a.Kind != action.Connect || a.Traits.Has(action.Upload) {
		return false
	}
	return a.Traits.Has(action.Known) || a.Traits.Has(action.Implied) && isByFetcher(a, c.Actions)
}

// isByFetcher reports whether git or a package client makes a connection.
func isByFetcher(connection *action.Action, actions []action.Action) bool {
	fetchers := []string{"git", "npm", "pnpm", "yarn", "bun", "pip", "uv", "go", "cargo"}
	run := action.RunBehind(connection, actions)
	return run != nil && slices.Contains(fetchers, run.Argv[0])
}

// onlyPassesText reports whether a program starts no other, connects nowhere and changes no later one.
func onlyPassesText(name string) bool {
	programs := []string{
		"cd", "echo", "true", "cat", "head", "tail", "grep", "jq", "wc", "uniq", "cut", "tr", "tee", "ls", "mkdir",
	}
	return slices.Contains(programs, name)
}
