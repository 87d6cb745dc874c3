// Package toolchain knows where package clients keep their caches and the tools
// that they install. Start with [Caches] and [InstallPlaces]. It goes by the
// session's variables and the user's own settings, never by a project's.
package toolchain

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"picket/internal/base/home"
	"picket/internal/core/action"
)

// Place is a folder or a file that a toolchain needs.
type Place struct {
	Path string `json:"path"`
	File bool   `json:"file,omitzero"`
	// Program, if it is installed, has the place made beforehand: it could not do so in the sandbox.
	Program string `json:"program,omitempty"`
	// ReadOnly marks a place that only has to exist.
	ReadOnly bool `json:"readOnly,omitzero"`
}

// user finds the folders of one user.
type user struct{ action.Env }

// named returns the first folder in a variable, or "". It cannot stand for the whole home.
func (u user) named(variable string) string {
	first, _, _ := strings.Cut(u.Vars[variable], ":")
	return u.narrow(first)
}

func (u user) narrow(folder string) string {
	if rest, ok := strings.CutPrefix(folder, "~/"); ok {
		folder = filepath.Join(u.Home, rest)
	}
	if !filepath.IsAbs(folder) || home.Within(u.Home, filepath.Clean(folder)) {
		return ""
	}
	return filepath.Clean(folder)
}

// folder returns what a variable names, or else the usual path.
func (u user) folder(variable string, usual ...string) string {
	if named := u.named(variable); named != "" {
		return named
	}
	return filepath.Join(usual...)
}

func (u user) cache() string  { return u.folder("XDG_CACHE_HOME", u.Home, ".cache") }
func (u user) config() string { return u.folder("XDG_CONFIG_HOME", u.Home, ".config") }
func (u user) data() string   { return u.folder("XDG_DATA_HOME", u.Home, ".local/share") }
func (u user) state() string  { return u.folder("XDG_STATE_HOME", u.Home, ".local/state") }

func (u user) bun() string     { return u.folder("BUN_INSTALL", u.Home, ".bun") }
func (u user) cargo() string   { return u.folder("CARGO_HOME", u.Home, ".cargo") }
func (u user) pnpm() string    { return u.folder("PNPM_HOME", u.data(), "pnpm") }
func (u user) uvTools() string { return u.folder("UV_TOOL_DIR", u.data(), "uv/tools") }
func (u user) pipxBin() string { return u.folder("PIPX_BIN_DIR", u.Home, ".local/bin") }
func (u user) pipxMan() string { return u.folder("PIPX_MAN_DIR", u.Home, ".local/share/man") }

func (u user) pipx() string {
	former := filepath.Join(u.Home, ".local/pipx")
	if _, err := os.Stat(former); err == nil {
		return u.folder("PIPX_HOME", former)
	}
	return u.folder("PIPX_HOME", u.data(), "pipx")
}

// goSetting also finds what go env -w has stored.
func (u user) goSetting(name string, usual ...string) string {
	stored, _, _ := strings.Cut(setting(u.goFile(), name), ":")
	return u.folder(name, cmp.Or(u.narrow(stored), filepath.Join(usual...)))
}

func (u user) goPath() string { return u.goSetting("GOPATH", u.Home, "go") }

// npmSetting returns a folder from npm's variables or the user's npmrc, or "".
func (u user) npmSetting(key string) string {
	variable := "npm_config_" + strings.ReplaceAll(key, "-", "_")
	stored := strings.ReplaceAll(setting(u.npmFile(), key), "${HOME}", u.Home)
	return u.folder(variable, u.folder(strings.ToUpper(variable), u.narrow(stored)))
}

// setting returns the last value of a key in a file of KEY=VALUE lines.
func setting(file, key string) (value string) {
	for line := range strings.Lines(strings.TrimPrefix(textOf(file), "\ufeff")) {
		name, rest, _ := strings.Cut(line, "=")
		if strings.TrimSpace(name) == key {
			value = strings.Trim(strings.TrimSpace(rest), `"'`)
		}
	}
	return value
}

func textOf(file string) string {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	text, _ := os.ReadFile(file) // the client could not read it either
	return string(text)
}

func (u user) goFile() string  { return u.folder("GOENV", u.config(), "go/env") }
func (u user) npmFile() string { return u.folder("NPM_CONFIG_USERCONFIG", u.Home, ".npmrc") }

// Basis is all that the places of the caches follow from, besides the variables.
type Basis struct{ home, goSettings, npmSettings, pipx string }

// BasisOf reads it.
func BasisOf(env action.Env) Basis {
	u := user{env}
	return Basis{u.Home, textOf(u.goFile()), textOf(u.npmFile()), u.pipx()}
}
