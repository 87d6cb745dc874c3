package engine

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"picket/internal/base/lazy"
	"picket/internal/confine/handoff"
)

// localImage matches podman's names for an image that is a file or a folder of this machine.
var localImage = lazy.NewRegexp(`^(dir|oci|[\w-]+-(archive|daemon|storage)|sif|tarball|ostree|atomic):`)

// judgeTransfer is for a pull, a push or an import. It adds the login for the image's registry.
func (g *Gate) judgeTransfer(r *http.Request, image string, isPodmans bool) ([]handoff.Concern, error) {
	var concerns []handoff.Concern
	for name, values := range r.URL.Query() {
		for _, value := range values {
			isImport := strings.EqualFold(name, "fromSrc") && value != "-" && value != ""
			if isImport || localImage.MatchString(value) {
				concerns = append(concerns, once("The engine itself is to open %.200q for an image.", value))
			}
		}
	}
	if localImage.MatchString(image) {
		concerns = append(concerns, once("The engine itself is to open %.200q for an image.", image))
	}
	if isPodmans {
		r.Header.Del("X-Registry-Auth") // the service has the user's logins
	}
	if image == "" || concerns != nil {
		return concerns, nil
	}
	hub := g.hub(r)
	source := hub.registryOf(image)
	target := hub.registryOf(cmp.Or(r.URL.Query().Get("destination"), image))
	login := ""
	if source.loginKey != "" {
		login = g.Login(source.loginKey)
	}
	if login != "" && !isPodmans {
		r.Header.Set("X-Registry-Auth", login)
	}
	pushes := strings.HasSuffix(r.URL.Path, "/push")
	hasLogin := login != "" && target == source
	switch {
	case hasLogin, target == hub && !pushes:
		return nil, nil
	case target.host == "":
		return []handoff.Concern{once("The engine is to push %.200q to a registry of its own choosing.", image)}, nil
	}
	return nil, g.Reach(target.host, pushes)
}

// registry is where images come from. loginKey is its name in the client's settings.
type registry struct{ host, loginKey string }

// hub is the registry of an image that names none. It is empty if the engine does not say, as podman's does not.
func (g *Gate) hub(r *http.Request) registry {
	var info struct{ IndexServerAddress string }
	if _, err := g.inspect(r, "/info", &info); err != nil {
		return registry{}
	}
	address, err := url.Parse(info.IndexServerAddress)
	if err != nil {
		return registry{}
	}
	return registry{host: strings.TrimPrefix(address.Host, "index."), loginKey: info.IndexServerAddress}
}

func (hub registry) registryOf(image string) registry {
	first, _, hasSlash := strings.Cut(image, "/")
	isHost := strings.ContainsAny(first, ".:") || first == "localhost" || first != strings.ToLower(first)
	if !hasSlash || !isHost || strings.TrimPrefix(first, "index.") == hub.host {
		return hub
	}
	return registry{host: first, loginKey: first}
}

// plainBuildSetting matches NAME=VALUE for what keeps a build to the context that the client sends.
var plainBuildSetting = lazy.NewRegexp(`(?s)^(\w+=|(t|q|nocache|rm|forcerm|pull|pullpolicy|buildargs` +
	`|labels|target|platform|version|buildid|session|cachefrom|extrahosts|shmsize|ulimits|mem\w+|cpu\w+|squash` +
	`|isolation|jobs|layers|identitylabel|idmappingoptions|omithistory|outputformat|httpproxy|outputs)=.*` +
	`|dockerfile=(\[")?\.?\w[\w.-]*(/\.?\w[\w.-]*)*("\])?|remote=client-session|networkmode=(default|none|bridge|0)` +
	`|nsoptions=\[\{"Name":"user","Host":true,"Path":""\}\])$`)

func buildConcerns(query url.Values) []handoff.Concern {
	var concerns []handoff.Concern
	for _, name := range slices.Sorted(maps.Keys(query)) {
		for _, value := range query[name] {
			if setting := name + "=" + value; !plainBuildSetting.MatchString(setting) {
				concerns = append(concerns, once("A build sets %.200q, which may reach past the sandbox.", setting))
			}
		}
	}
	return concerns
}
