package toolchain

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/core/action"
)

var installers = []string{"go", "cargo", "uv", "pipx", "pip", "npm", "pnpm", "yarn", "bun"}

// MayInstall reports whether a program, by any path or version, installs tools, as Python does with pip.
func MayInstall(program string) bool {
	name := strings.TrimRight(filepath.Base(program), "0123456789.")
	return name == "python" || slices.Contains(installers, name)
}

// InstallPlaces lists what a client writes to install a tool for the user.
func InstallPlaces(client string, env action.Env) []Place {
	u := user{env}
	var places []Place
	for _, folder := range u.installFolders(client) {
		if u.narrow(folder) != "" {
			places = append(places, Place{Path: folder})
		}
	}
	if client == "cargo" {
		for _, record := range []string{".crates.toml", ".crates2.json"} {
			places = append(places, Place{Path: filepath.Join(u.cargoRoot(), record), File: true})
		}
	}
	return places
}

// AllInstallFolders lists the folders that any client installs tools in.
func AllInstallFolders(env action.Env) (folders []string) {
	for _, client := range installers {
		folders = append(folders, user{env}.installFolders(client)...)
	}
	return folders
}

func (u user) installFolders(client string) []string {
	switch client {
	case "go":
		return []string{u.goSetting("GOBIN", u.goPath(), "bin")}
	case "cargo":
		return below(u.cargoRoot(), "bin")
	case "uv":
		programs := u.folder("UV_TOOL_BIN_DIR", u.folder("XDG_BIN_HOME", u.Home, ".local/bin"))
		return []string{u.uvTools(), programs, u.folder("UV_PYTHON_INSTALL_DIR", u.data(), "uv/python")}
	case "pipx":
		return []string{u.pipx(), u.pipxBin(), u.pipxMan()}
	case "npm":
		return below(u.npmPrefix(), "lib/node_modules", "bin", "share/man")
	case "pnpm":
		return []string{u.pnpm()}
	case "yarn":
		return slices.Concat(below(u.config(), "yarn/global"), below(u.Home, ".yarn/bin"))
	case "bun":
		return below(u.bun(), "install/global", "bin")
	}
	return below(u.folder("PYTHONUSERBASE", u.Home, ".local"), "lib", "bin", "share/man") // pip, under any name
}

func (u user) cargoRoot() string { return u.folder("CARGO_INSTALL_ROOT", u.cargo()) }

// npmPrefix ends with what npm's packager chose, or else the folder that Node is installed in.
func (u user) npmPrefix() string {
	packaged := ""
	if root := u.installedIn("npm"); root != "" {
		packaged = u.narrow(setting(filepath.Join(root, "npmrc"), "prefix"))
	}
	return cmp.Or(u.npmSetting("prefix"), packaged, u.installedIn("node"))
}

// installedIn returns ROOT for a program that is really ROOT/bin/NAME. A link in
// the project or a temp folder is passed over, since a command may have made it.
func (u user) installedIn(program string) string {
	paths := &action.Resolver{Env: u.Env}
	for _, dir := range filepath.SplitList(u.Vars["PATH"]) {
		if !filepath.IsAbs(dir) || paths.Zone(paths.Real(dir)) != action.Outside {
			continue
		}
		target := paths.Real(filepath.Join(dir, program))
		if _, err := os.Stat(target); err == nil {
			return filepath.Dir(filepath.Dir(target))
		}
	}
	return ""
}

func below(folder string, parts ...string) (paths []string) {
	if folder == "" {
		return nil
	}
	for _, part := range parts {
		paths = append(paths, filepath.Join(folder, part))
	}
	return paths
}
