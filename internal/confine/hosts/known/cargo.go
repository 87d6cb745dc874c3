package known

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

type cargoRegistry struct{ Index, Token string }

type cargoSettings struct {
	Registries map[string]cargoRegistry
	Source     map[string]struct {
		Registry    string
		ReplaceWith string `toml:"replace-with"`
	}
	HTTP struct{ Proxy, CAInfo string }
}

func (s *Settings) readCargo() {
	u := s.user
	settings := u.cargoFile("config")
	registries := map[string]cargoRegistry{}
	for name, registry := range settings.Registries {
		registries[inVariable(name)] = registry
	}
	for variable, value := range u.env {
		rest, isRegistry := strings.CutPrefix(variable, "CARGO_REGISTRIES_")
		name, isIndex := strings.CutSuffix(rest, "_INDEX")
		if isRegistry && isIndex {
			registries[name] = cargoRegistry{Index: value, Token: registries[name].Token}
		}
	}
	if len(registries) > 0 {
		s.addCargoRegistries(registries)
	}
	for _, name := range slices.Sorted(maps.Keys(settings.Source)) {
		s.add(Cargo, strings.TrimPrefix(settings.Source[name].Registry, "sparse+"))
	}
	if settings.Source["crates-io"].ReplaceWith != "" {
		s.replaced = append(s.replaced, "cargo")
	}
	s.addRoots(cmp.Or(u.env["CARGO_HTTP_CAINFO"], settings.HTTP.CAInfo))
	s.addProxy(cmp.Or(u.env["CARGO_HTTP_PROXY"], settings.HTTP.Proxy))
}

// addCargoRegistries gives no token to an index in git, for which cargo would not use it either.
func (s *Settings) addCargoRegistries(registries map[string]cargoRegistry) {
	tokens := map[string]string{}
	for name, registry := range s.user.cargoFile("credentials").Registries {
		tokens[inVariable(name)] = registry.Token
	}
	s.LoginFiles = s.user.cargoPaths("credentials")
	for _, name := range slices.Sorted(maps.Keys(registries)) {
		address, isSparse := strings.CutPrefix(registries[name].Index, "sparse+")
		index := s.add(Cargo, address)
		variable := "CARGO_REGISTRIES_" + name + "_TOKEN"
		token := cmp.Or(s.user.env[variable], tokens[name], registries[name].Token)
		if isSparse && token != "" {
			index.setAuthorization("", token)
			s.LoginVariables = append(s.LoginVariables, variable)
		}
	}
}

// cargoPaths puts the name without an ending first, as cargo does.
func (u user) cargoPaths(name string) []string {
	path := filepath.Join(u.path("CARGO_HOME", u.inHome(".cargo")), name)
	return []string{path, path + ".toml"}
}

func (u user) cargoFile(name string) (settings cargoSettings) {
	for _, path := range u.cargoPaths(name) {
		if u.readTOML(path, &settings) {
			break
		}
	}
	return settings
}

// askCargo has it fail at a proxy of no kind, before any connection. The error names the index.
func askCargo(c *client) []string {
	variables := []string{
		"CARGO_HOME=" + c.scratch, "CARGO_HTTP_PROXY=none://none", "CARGO_NET_RETRY=0", "RUSTUP_AUTO_INSTALL=0",
	}
	_, failure, _ := strings.Cut(c.run(variables, "install", "nothing").errors, "failed to")
	addresses := firstAddress(failure)
	for i, address := range addresses {
		addresses[i] = strings.TrimSuffix(address, "config.json")
	}
	return addresses
}
