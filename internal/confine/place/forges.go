package place

import (
	"slices"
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
