package egress

import (
	"crypto/subtle"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"

	"picket/internal/base/hint"
	"picket/internal/core/receipt"
	"picket/internal/policy"
	"picket/internal/policy/wire"
)

// credentialHeaders are those in which an agent sends a key, or the pass in its place.
var credentialHeaders = []string{"Authorization", "X-Api-Key", "Api-Key", "X-Goog-Api-Key"}

// sends reports whether any of the request's credentials is the wanted one.
func (c *crossing) sends(isWanted func(credential string) bool) bool {
	for _, name := range credentialHeaders {
		credential := strings.TrimPrefix(c.request.Header.Get(name), "Bearer ")
		if credential != "" && isWanted(credential) {
			return true
		}
	}
	return false
}

// lendKey puts the provider's key in the place of the pass. A request without a pass keeps its own credential.
func (c *crossing) lendKey(to *outbound, provider *policy.Provider) error {
	if !c.sends(func(credential string) bool { return strings.HasPrefix(credential, wire.PassPrefix) }) {
		return nil
	}
	pass, err := os.ReadFile(wire.PassFile(c.guard.Dirs))
	isPass := func(credential string) bool { return subtle.ConstantTimeCompare([]byte(credential), pass) == 1 }
	if err != nil || !c.sends(isPass) {
		return hint.Errorf("its pass for the key that Picket holds is not the current one").With(initAgain)
	}
	if provider == nil {
		return hint.Errorf("the policy has no [[provider]] with a key for %s", to.target.Host).
			With("add one, or give the agent a key of its own; then %s", initAgain)
	}
	api, err := routeForKey(c.request.Method, to.target)
	if err != nil {
		return err
	}
	key, err := c.key(provider)
	if err != nil {
		return err
	}
	c.guard.Scanners.HoldKey(wire.PassPrefix, string(pass))
	for _, name := range credentialHeaders {
		to.header.Del(name)
	}
	to.header.Del("Accept-Encoding") // it would hide an echo of the key
	to.header.Set(credential(provider, api, key))
	to.key = key
	to.provider = provider
	return nil
}

// routeForKey lends a key only for running a model, and for listing the models.
func routeForKey(method string, target *url.URL) (receipt.API, error) {
	if method == http.MethodPost {
		return receipt.Route(target)
	}
	if method != http.MethodGet || path.Base(target.Path) != "models" {
		return "", receipt.RouteUnknown
	}
	return receipt.Route(&url.URL{Path: strings.TrimSuffix(target.Path, "models") + "responses"})
}
