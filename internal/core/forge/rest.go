package forge

import (
	"path"
	"strings"

	"picket/internal/base/lazy"
)

var (
	// apiRoot is where an enterprise server has its API.
	apiRoot = lazy.NewRegexp(`^/api(/v3|/uploads)?/`)
	// inRepository has a repository's name and the rest of the path.
	inRepository = lazy.NewRegexp(`(?s)^/repos/([^/]+/[^/]+)(.*)$`)
	// everydayPath lists what is not administration. A path that GitHub adds later therefore asks.
	everydayPath = lazy.NewRegexp(`^/(issues|pulls|labels|milestones|releases|comments|commits|statuses|contents|git` +
		`|check-runs|check-suites|merges|merge-upstream|dispatches|deployments|discussions|notifications|subscription` +
		`|code-scanning/(alerts|sarifs)|dependabot/alerts` +
		`|actions/(runs|jobs|caches|artifacts|workflows/[^/]+/dispatches))(/|$)`)
)

const aGist = "a gist"

// IsGraphQL reports whether a path is that of the GraphQL API.
func IsGraphQL(urlPath string) bool { return urlPath == "/graphql" || urlPath == "/api/graphql" }

// ReadREST says what a request writes, given its host as in a repository's address, and its decoded path.
func ReadREST(method, host, urlPath string) (write Write, writes bool) {
	method = strings.ToUpper(method)
	route := apiRoot.Compiled().ReplaceAllString(strings.TrimSuffix(urlPath, "/"), "/")
	onlyRenders := route == "/markdown" || route == "/markdown/raw"
	if method == "GET" || method == "HEAD" || onlyRenders {
		return write, false
	}
	parts := inRepository.Compiled().FindStringSubmatch(route)
	request := method + " " + route
	switch {
	case route != path.Clean(route):
		write.Elsewhere = "the path " + route
	case strings.HasPrefix(route+"/", "/gists/"):
		write.Elsewhere = aGist
	case parts == nil:
		write.Administers = request
	default:
		write.To = At(host, parts[1])
		if !everydayPath.MatchString(parts[2]) {
			write.Administers = request
		}
	}
	return write, true
}
