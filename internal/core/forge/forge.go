// Package forge works out what git and gh write, and where. Start with [WriteOf] for a
// command, and with [ReadREST] and [ReadGraphQL] for a request to GitHub's API.
package forge

import (
	"strings"

	"picket/internal/base/lazy"
	"picket/internal/core/action"
)

// GitHub is the host that gh uses unless it is given another.
const GitHub = "github.com"

// Write is one change on a forge.
type Write struct {
	// To is zero where the words of a command leave it open.
	To Repository `json:"to,omitzero"`
	// Elsewhere names what is written if that lies in no repository, such as "a gist".
	Elsewhere string `json:"elsewhere,omitempty"`
	// Administers names the request if it is no everyday work on code, issues or releases.
	Administers string `json:"administers,omitempty"`
}

// Traits returns those that hold in any project.
func (w Write) Traits() action.Traits {
	var traits action.Traits
	if w.Elsewhere != "" {
		traits |= action.Foreign
	}
	if w.Administers != "" {
		traits |= action.Administers
	}
	return traits
}

// Repository is the same however it is reached: over HTTP, over ssh or through the API.
type Repository struct {
	Host string `json:"host"` // empty for the one that gh's settings choose
	Path string `json:"path"`
}

func (r Repository) String() string { return r.Host + "/" + r.Path }

// Is reports whether r may be the other, whose host is known.
func (r Repository) Is(other Repository) bool {
	return strings.EqualFold(r.Path, other.Path) && (r.Host == "" || r.Host == other.Host)
}

var (
	scpAddress = lazy.NewRegexp(`^((?:[^/:\[]*\[[^/\]]+\])|[^/:]+):([^:].*)$`)
	// gitHubAlias matches the names that people give GitHub in their ssh config, one for each account.
	gitHubAlias = lazy.NewRegexp(`^(ssh\.github\.com|github\.com[-_][\w-]+|[\w-]*github[\w-]*)$`)
)

// ParseAddress reads a remote's address. A folder is no repository in this sense.
func ParseAddress(address string) (Repository, bool) {
	scheme := address[:action.SchemeLength(address)]
	authority, path, _ := strings.Cut(address[len(scheme):], "/")
	if scheme == "" {
		parts := scpAddress.Compiled().FindStringSubmatch(address)
		if parts == nil {
			return Repository{}, false
		}
		authority = parts[1]
		path = parts[2]
	}
	repository := At(authority, path)
	if !strings.HasPrefix(scheme, "http") && gitHubAlias.MatchString(repository.Host) {
		repository.Host = GitHub
	}
	return repository, scheme != "file://" && repository.Host != ""
}

// At returns the repository with a path on a host, which may have a user and a port.
func At(authority, path string) Repository {
	host := action.CanonicalHost(action.HostOf(authority))
	return Repository{Host: host, Path: strings.TrimSuffix(strings.Trim(path, "/"), ".git")}
}

// ParseName reads what [Repository.String] writes.
func ParseName(name string) (Repository, bool) {
	host, path, _ := strings.Cut(name, "/")
	repository := At(host, path)
	return repository, !strings.Contains(name, "://") && repository.Host != "" && repository.Path != ""
}

// ParseAddresses leaves out those that name no repository.
func ParseAddresses(addresses []string) (repositories []Repository) {
	for _, address := range addresses {
		if repository, ok := ParseAddress(address); ok {
			repositories = append(repositories, repository)
		}
	}
	return repositories
}
