// Package withhold takes the secrets out of a command's variables and out of
// package clients' settings. Start with [Variables] and [Settings]. A client
// that loses a login keeps its index, and so never turns to another in silence.
package withhold

import (
	"maps"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"picket/internal/core/scan"
)

// deadIndex stands for an address that cannot be shown even without its login. The name never resolves.
const deadIndex = "https://withheld-by-picket.invalid/"

// indexVariables, in upper case, choose where packages come from.
var indexVariables = []string{
	"PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS", "PIPENV_PYPI_MIRROR", "PDM_PYPI_URL",
	"UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS",
	"*NPM_CONFIG_*REGISTRY", "YARN_REGISTRY", "YARN_NPM_REGISTRY_SERVER", "BUN_CONFIG_REGISTRY",
	"COREPACK_NPM_REGISTRY", "GOPROXY", "CARGO_REGISTRIES_*_INDEX", "CONDA_CHANNELS", "BUNDLE_MIRROR__*",
}

// Names lists the variables whose values a command does not get. The patterns are a profile's.
func Names(env map[string]string, keep, hide []string) (names []string) {
	for name, value := range env {
		if matchesAny(hide, name) || isSecret(name, value) && !matchesAny(keep, name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func isSecret(name, value string) bool {
	if scan.IsSecretVariable(name, value) {
		return true
	}
	return strings.Contains(value, "://") && namesIndex(name) && withoutURLLogins(value) != value
}

func namesIndex(name string) bool { return matchesAny(indexVariables, strings.ToUpper(name)) }

// Variables returns the environment without the named variables. One that names an index loses only its login.
// Unless that is added on the way, its client is kept from the indexes that it would turn to.
func Variables(env map[string]string, names []string, loginsAreAdded bool) map[string]string {
	visible := maps.Clone(env)
	for _, name := range names {
		delete(visible, name)
	}
	for _, name := range names {
		if !namesIndex(name) {
			continue
		}
		value := env[name]
		if name == "GOPROXY" && !loginsAreAdded {
			value = upToFirstLogin(value)
		}
		visible[name] = indexWithoutLogin(name, value)
		if !loginsAreAdded || visible[name] == deadIndex {
			stopFallBack(visible, name)
		}
	}
	return visible
}

func indexWithoutLogin(name, value string) string {
	bare := withoutURLLogins(value)
	if bare == value || scan.IsSecretVariable(name, bare) {
		return deadIndex
	}
	return bare
}

// upToFirstLogin drops the proxies that Go would try once the private one has refused.
func upToFirstLogin(list string) string {
	for i, r := range list {
		isSeparator := r == ',' || r == '|'
		if isSeparator && withoutURLLogins(list[:i]) != list[:i] {
			return list[:i]
		}
	}
	return list
}

// stopFallBack shuts a client out of all its indexes if it would pass over the one that refuses it.
func stopFallBack(env map[string]string, name string) {
	switch name {
	case "PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS":
		env["PIP_NO_INDEX"] = "1"
	case "PIP_INDEX_URL":
		env["PIP_EXTRA_INDEX_URL"] = env[name] // in place of any other, wherever that is set
	case "UV_INDEX", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS":
		env["UV_OFFLINE"] = "1"
	}
}

func matchesAny(patterns []string, name string) bool {
	matches := func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, name) }
	return slices.ContainsFunc(patterns, matches)
}
