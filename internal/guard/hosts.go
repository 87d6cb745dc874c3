package guard

import (
	"slices"
	"sync"

	"picket/internal/confine/place"
	"picket/internal/core/action"
	"picket/internal/core/call"
	"picket/internal/core/rule"
)

// markHosts gives each connection to another machine the trait known or deferred, if it has earned one.
func (c *Case) markHosts() error {
	if !slices.ContainsFunc(c.Actions, leavesMachine) {
		return nil
	}
	typed, err := c.typedHosts()
	if err != nil {
		return err
	}
	c.typed = typed
	at := c.session.situation(c.Policy, c.Label)
	_, isCommand := c.Op.(call.Shell)
	isFiltered := isCommand && c.session.placer.Filters(at)
	forges := sync.OnceValue(c.forgeHosts)
	isKnown := func(host string) bool { return c.isKnownHost(host) || slices.Contains(forges(), host) }
	for i := range c.Actions {
		a := &c.Actions[i]
		isUncertain := a.Traits&(action.Unresolved|action.Guessed) != 0
		switch {
		case !leavesMachine(*a):
		case isUncertain && isFiltered:
			a.Traits |= action.Deferred
		case a.Traits.Has(action.Unresolved):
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
	return place.IsGitHub(host) || c.Policy.AllowsDownloads(host) || c.isPackageHost(host)
}

// isPackageHost reports whether one of the user's package clients uses the host.
func (c *Case) isPackageHost(string) bool {
	return false
}

// isDownload reports whether a connection may be one that only fetches over HTTP, or with git.
// Where the network is filtered, the filter holds it to that.
func (c *Case) isDownload(a *action.Action) bool {
	if a.Traits.Has(action.Upload) {
		return false
	}
	if a.Traits&(action.Web|action.Inbound|action.Guessed|action.Live) != 0 {
		return true
	}
	fetchers := []string{"git", "npm", "pnpm", "yarn", "bun", "pip", "uv"}
	run := runBehind(a, c.Actions)
	return run != nil && slices.Contains(fetchers, run.Argv[0])
}

// runBehind returns the run of the program that makes a connection, or nil.
func runBehind(connection *action.Action, actions []action.Action) (run *action.Action) {
	for i := range actions {
		a := &actions[i]
		if a == connection {
			return run
		}
		if a.Kind == action.Run && len(a.Argv) > 0 {
			run = a
		}
	}
	return nil
}

// onlyPassesText reports whether a run is of a program that starts no other, connects nowhere and changes no later one.
func onlyPassesText(run action.Action) bool {
	programs := []string{
		"cd", "echo", "true", "cat", "head", "tail", "grep", "jq", "wc", "uniq", "cut", "tr", "tee", "ls", "mkdir",
	}
	return len(run.Argv) > 0 && slices.Contains(programs, run.Argv[0])
}

func isAboutHosts(o rule.Objection) bool { return o.Rule != nil && o.Rule.Holds(rule.Hosts) }
