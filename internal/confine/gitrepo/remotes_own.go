package gitrepo

import (
	"path/filepath"
	"strings"
)

// OwnRemotes returns the addresses of the project's own remotes. It has none if git cannot say.
func (g Git) OwnRemotes(repo *Repo) (addresses []string) {
	entries, _ := g.run(repo, "config", "--file", filepath.Join(repo.Common, "config"), "--list", "-z")
	for _, entry := range entries {
		key, value, _ := strings.Cut(entry, "\n")
		if key == Unconfirmed {
			return nil
		}
		if strings.HasPrefix(key, "remote.") && strings.HasSuffix(key, ".url") {
			addresses = append(addresses, value)
		}
	}
	return addresses
}
