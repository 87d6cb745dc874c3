package place

import (
	"slices"

	"picket/internal/confine/gitrepo"
	"picket/internal/confine/profile"
	"picket/internal/core/action"
)

// IsGitHub reports whether a host is one of those that GitHub is read from. Those that
// serve a user's own site, or that fetch an address of the asker's choice, are not.
func IsGitHub(host string) bool {
	pages := []string{
		"github.com", "api.github.com", "gist.github.com", "raw.githubusercontent.com", "gist.githubusercontent.com",
	}
	return slices.Contains(pages, host) || ServesGitHubFiles(host)
}

// ServesGitHubFiles reports whether a host serves only GitHub's archives, releases and large files.
func ServesGitHubFiles(host string) bool {
	return slices.Contains([]string{
		"codeload.github.com", "objects.githubusercontent.com", "release-assets.githubusercontent.com",
		"github-releases.githubusercontent.com", "media.githubusercontent.com",
	}, host)
}

// Forges returns the hosts of the project's own remotes. It starts git.
func Forges(at Situation) (hosts []string) {
	repo := gitrepo.Find(at.Env.Project)
	git := gitrepo.Git{Env: at.Env.Vars}
	git.Program, _ = profile.Widest(at.Policy, at.Env).Program("git", at.Env.Vars["PATH"])
	if repo == nil || git.Program == "" {
		return nil
	}
	for _, address := range git.OwnRemotes(repo) {
		if gitrepo.IsNetworkAddress(address) {
			hosts = append(hosts, action.CanonicalHost(action.HostOf(address)))
		}
	}
	return hosts
}
