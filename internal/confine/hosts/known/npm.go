package known

import (
	"cmp"
	"encoding/base64"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
)

// npmrc holds the settings of npm, which pnpm, Yarn and Bun read too.
type npmrc map[string]string

func (s *Settings) readNPM() {
	settings := s.user.npmrc()
	keys := slices.Sorted(maps.Keys(settings))
	first := len(s.Indexes)
	for _, key := range keys {
		if isRegistryKey(key) {
			settings.logIn(s.add(NPM, settings[key]), key == "registry")
		}
	}
	// A project often names the registry of its scope, and leaves only the login to the user's file.
	for _, key := range keys {
		place, field, _ := strings.Cut(key, "/:")
		isLogin := slices.Contains([]string{"_authToken", "_auth", "_password"}, field)
		isListed := func(index Index) bool { return strings.HasSuffix(index.URL.String(), place+"/") }
		if isLogin && !slices.ContainsFunc(s.Indexes[first:], isListed) {
			settings.logIn(s.add(NPM, "https:"+place), false)
		}
	}
	if settings["strict-ssl"] == "false" {
		for _, index := range s.Indexes[first:] {
			s.addUnverified(index.URL.Host)
		}
	}
	if settings["registry"] != "" {
		s.replaced = append(s.replaced, "npm")
	}
	s.addRoots(settings["cafile"])
	s.NPMHasRoots = settings["cafile"] != ""
	s.addProxy(settings["https-proxy"])
	s.addProxy(settings["proxy"])
	s.add(NPM, s.user.env["COREPACK_NPM_REGISTRY"])
	s.add(NPM, s.user.env["YARN_NPM_REGISTRY_SERVER"])
	s.add(NPM, s.user.env["YARN_REGISTRY"])
	s.add(NPM, s.user.env["BUN_CONFIG_REGISTRY"])
}

func isRegistryKey(key string) bool { return key == "registry" || strings.HasSuffix(key, ":registry") }

func (u user) npmrc() npmrc {
	own := u.path("npm_config_userconfig", u.path("NPM_CONFIG_USERCONFIG", u.inHome(".npmrc")))
	global := u.path("npm_config_globalconfig", u.path("NPM_CONFIG_GLOBALCONFIG", "/etc/npmrc"))
	texts := []string{u.read(global), u.read(u.inConfig("pnpm/rc")), u.read(u.inConfig("pnpm/auth.ini")), u.read(own)}
	settings := parseINI(u.expandForNPM, texts...)
	for key, value := range settings {
		value, _, _ = strings.Cut(strings.ReplaceAll(value, " ;", " #"), " #") // a comment may follow
		settings[key] = u.expandForNPM(unquote(value))
	}
	var variables []string
	for name, value := range u.env {
		if value != "" && strings.Contains(strings.ToLower(name), "npm_config_") {
			variables = append(variables, name)
		}
	}
	slices.Sort(variables)
	for _, name := range variables {
		_, key, _ := strings.Cut(strings.Replace(name, "NPM_CONFIG_", "npm_config_", 1), "npm_config_")
		if !strings.HasPrefix(key, "//") && !strings.HasPrefix(key, "_") {
			key = strings.ReplaceAll(strings.ToLower(key), "_", "-")
		}
		settings[key] = u.env[name]
	}
	return settings
}

func (u user) expandForNPM(text string) string {
	return expand(text, func(reference string) string {
		name, fallback, _ := strings.Cut(strings.TrimSuffix(reference, "?"), "-")
		return cmp.Or(u.env[strings.TrimSuffix(name, ":")], fallback)
	})
}

// logIn takes the login of the innermost folder that has one. A login for no place is the main registry's.
func (settings npmrc) logIn(index *Index, isMain bool) {
	if index.URL == nil {
		return
	}
	var places []string
	for folder := index.URL.Path; folder != ""; folder = folder[:strings.LastIndex(folder[:len(folder)-1], "/")+1] {
		place := "//" + index.URL.Host + folder
		places = append(places, place+":", strings.TrimSuffix(place, "/")+":")
	}
	if isMain {
		places = append(places, "")
	}
	for _, place := range places {
		password, _ := base64.StdEncoding.DecodeString(settings[place+"_password"]) // the index refuses a wrong one
		switch {
		case settings[place+"_authToken"] != "":
			index.setAuthorization("Bearer ", settings[place+"_authToken"])
		case settings[place+"_auth"] != "":
			index.setAuthorization("Basic ", settings[place+"_auth"])
		case len(password) > 0:
			index.setPassword(settings[place+"username"], string(password))
		default:
			continue
		}
		return
	}
}

// askNPM also hears of the registries in the settings that came with the installation.
func askNPM(c *client) []string {
	answer := c.run(nil, "config", "list", "--json", "--userconfig="+filepath.Join(c.scratch, "npmrc"),
		"--cache="+c.scratch, "--logs-max=0", "--update-notifier=false")
	var settings map[string]any
	_ = json.Unmarshal([]byte(answer.output), &settings) // then it has named nothing
	var addresses []string
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if address, ok := settings[key].(string); ok && isRegistryKey(key) {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

func askPnpm(c *client) []string {
	none := []string{"npm_config_userconfig=" + filepath.Join(c.scratch, "npmrc")}
	return strings.Fields(c.run(none, "config", "get", "registry").output)
}
