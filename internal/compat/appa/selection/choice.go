// Package selection says which appa.toml a session uses, and which files stand
// behind that choice. Start with [Choose] and [Load]. The policy calls
// [FilesToProtect] and [FilesToPin], so this package must not import it.
package selection

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"picket/internal/base/hint"
	"picket/internal/base/tomlfile"
	"picket/internal/compat/appa/appafile"
)

// Choice is what names a session's appa.toml.
type Choice struct {
	Marker    string   `json:"marker,omitempty"` // the content of .pi/openappa
	Config    string   `json:"config,omitempty"` // APPA_CONFIG
	Installed string   `json:"installed"`
	Batteries []string `json:"batteries,omitempty"`
}

// Choose gathers the choice from a marker's content and the environment.
func Choose(userHome, marker string, getenv func(string) string) Choice {
	return Choice{
		Marker:    strings.TrimSpace(strings.TrimPrefix(marker, "\ufeff")),
		Config:    getenv("APPA_CONFIG"),
		Installed: appafile.Installed(userHome, getenv),
		Batteries: filepath.SplitList(getenv("APPA_BATTERIES_DIR")),
	}
}

// path says which file is meant.
func (c Choice) path(cwd string) string {
	path := cmp.Or(c.Marker, c.Config, c.Installed)
	if !filepath.IsAbs(path) {
		path = filepath.Join(cwd, path)
	}
	return filepath.Clean(path)
}

// ofProject reports whether the file is the project's. That of a relative
// APPA_CONFIG is: it names whatever a cloned folder holds.
func (c Choice) ofProject(cwd string) bool {
	path := c.path(cwd)
	return path != filepath.Clean(c.Config) && path != c.Installed
}

func (c Choice) exists(cwd string) bool {
	_, err := os.Lstat(c.path(cwd))
	return err == nil
}

func (c Choice) read(cwd string) (appafile.Source, error) {
	path := c.path(cwd)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return appafile.Source{}, hint.Errorf("there is no policy at %s", path).
			With("create it, name another in .pi/openappa or APPA_CONFIG, or switch OpenAPPA off with /appa off")
	}
	return appafile.Read(path, c.Batteries)
}

func markerFile(cwd string) string { return filepath.Join(cwd, ".pi", "openappa") }

// Marker returns the content of a folder's .pi/openappa, or nil if there is none.
func Marker(cwd string) *string {
	marker, err := tomlfile.Read(markerFile(cwd))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return new(string(marker)) // one that cannot be read counts as empty, as in the extension
}

// FilesToProtect lists what decides the appa.toml of the next session in cwd,
// for the rule that keeps an agent from changing it.
func FilesToProtect(userHome, cwd string) []string {
	config := filepath.Join(userHome, ".config")
	files := []string{filepath.Join(config, "appa"), filepath.Join(config, "pi-openappa")}
	marker, err := tomlfile.Read(markerFile(cwd))
	if err != nil {
		return files
	}
	choice := Choose(userHome, string(marker), func(string) string { return "" })
	source, _ := choice.read(cwd) // a policy that cannot be read blocks every call
	for _, file := range source.Files {
		files = append(files, file.Path)
	}
	return append(files, markerFile(cwd))
}
