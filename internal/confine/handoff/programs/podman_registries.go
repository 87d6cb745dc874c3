package programs

import (
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"picket/internal/base/tomlfile"
	"picket/internal/confine/handoff"
	"picket/internal/confine/plan"
)

// podmansRegistries lists those from which podman pulls an official image that names none.
func podmansRegistries(c *handoff.Call) (hosts []string) {
	folders := []string{"/etc/containers", filepath.Join(userPath(c, "XDG_CONFIG_HOME", ".config"), "containers")}
	for _, folder := range folders {
		for _, file := range append(plan.Expand(folder, "registries.conf.d", "*.conf"), folder+"/registries.conf") {
			if !c.MayBePlanted(file) {
				hosts = append(hosts, defaultRegistriesIn(file)...)
			}
		}
	}
	return hosts
}

// defaultRegistriesIn takes none from a file that it cannot read, so that a pull asks.
func defaultRegistriesIn(file string) []string {
	var settings struct {
		Searched []string          `toml:"unqualified-search-registries"`
		Aliases  map[string]string `toml:"aliases"`
	}
	data, err := tomlfile.Read(file)
	if err != nil || toml.Unmarshal(data, &settings) != nil {
		return nil
	}
	hosts := settings.Searched
	for name, image := range settings.Aliases {
		if host, isOfficial := strings.CutSuffix(image, "/library/"+name); isOfficial {
			hosts = append(hosts, host)
		}
	}
	return hosts
}
