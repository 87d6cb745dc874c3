package plan

import (
	"os"
	"path/filepath"
	"strings"

	"picket/internal/policy/toolchain"
)

// prepare makes the places of the installed toolchains and those granted to the
// command, since only what exists can be writable.
func (p *Plan) prepare() {
	if !p.Writes(p.Project) {
		return
	}
	installed := p.knownInstalled()
	for _, place := range p.Prepared {
		if _, known := installed[place.Program]; !known {
			installed[place.Program] = p.isInstalled(place.Program)
		}
		if installed[place.Program] {
			p.create(place)
		}
	}
	if installed["pnpm"] {
		p.keepPnpmStore()
	}
	if installed["pipx"] && p.Granted == nil {
		p.setDefault("PIPX_SHARED_LIBS", p.PipxLibraries)
	}
	for _, place := range p.Granted {
		p.create(place)
	}
}

// knownInstalled returns what earlier plans have found, for as long as no folder on PATH has changed.
func (p *Plan) knownInstalled() map[string]bool {
	var folders []string
	for _, folder := range filepath.SplitList(p.Env["PATH"]) {
		if !filepath.IsAbs(folder) {
			folder = filepath.Join(p.Project, folder)
		}
		folders = append(folders, folder)
	}
	x := p.index
	key := StampsKey(folders...)
	if key == "" || key != x.installedKey {
		x.installed = map[string]bool{}
		x.installedKey = key
	}
	return x.installed
}

func (p *Plan) isInstalled(program string) bool {
	found, shadowed := p.Program(program, p.Env["PATH"])
	return found != "" || shadowed
}

// create leaves a failure for the program to report.
func (p *Plan) create(place toolchain.Place) {
	if _, err := os.Lstat(place.Path); err == nil {
		return
	}
	defer clear(p.paths) // it would remember the place as missing
	if p.redirected(p.paths.resolve(place.Path)) {
		return
	}
	if place.File {
		_ = createEmpty(place.Path)
	} else {
		_ = os.MkdirAll(place.Path, 0o755)
	}
}

func (p *Plan) setDefault(name, value string) {
	if p.Env[name] == "" && p.Env[strings.ToUpper(name)] == "" {
		p.Env[name] = value
	}
}

// keepPnpmStore names the store. No hard link crosses a mount, so pnpm would take
// the project for another disk, start a store there, and reject what is installed.
func (p *Plan) keepPnpmStore() {
	own := filepath.Join(p.Home, ".config/pnpm")
	settings := []string{".npmrc", "pnpm-workspace.yaml", own + "/rc", own + "/config.yaml"}
	for _, name := range settings {
		text := p.textOf(name)
		if strings.Contains(text, "store-dir") || strings.Contains(text, "storeDir") {
			return
		}
	}
	p.setDefault("pnpm_config_store_dir", p.PnpmStore)
	// Before version 11 it reads npm's variable, about which npm itself warns.
	_, err := os.Lstat(filepath.Join(p.Command.Dir, "pnpm-lock.yaml"))
	if p.commandMentions("pnpm") || err == nil && !p.commandMentions("npm") {
		p.setDefault("npm_config_store_dir", p.PnpmStore)
	}
}

// textOf reads a plain file, by an absolute name or one from the project's folder. It is empty if there is none.
func (p *Plan) textOf(name string) string {
	if !filepath.IsAbs(name) {
		name = filepath.Join(p.Project, name)
	}
	text, _ := readPlainFile(name)
	return string(text)
}

func (p *Plan) commandMentions(text string) bool {
	return strings.Contains(strings.Join(p.Command.Argv, " "), text)
}
