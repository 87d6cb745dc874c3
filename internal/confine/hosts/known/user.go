package known

import (
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/base/disk"
	"picket/internal/base/home"
	"picket/internal/confine/profile"
)

const maxSettingsBytes = 1 << 20

// user finds what is the user's own.
type user struct {
	profile *profile.Profile
	env     map[string]string
}

// path returns the absolute path in a variable, or else the usual one.
func (u user) path(variable string, usual ...string) string {
	if named := u.absolute(u.env[variable]); named != "" {
		return named
	}
	return filepath.Join(usual...)
}

// absolute returns "" for a path that depends on the working folder.
func (u user) absolute(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(u.profile.Home, rest)
	}
	if !filepath.IsAbs(path) {
		return ""
	}
	return filepath.Clean(path)
}

func (u user) inHome(path string) string { return filepath.Join(u.profile.Home, path) }

func (u user) inConfig(path string) string {
	return filepath.Join(u.path("XDG_CONFIG_HOME", u.inHome(".config")), path)
}

// read returns "" for a file that is missing or not the user's own.
func (u user) read(path string) string {
	if !disk.Exists(path) || !u.owns(path) {
		return ""
	}
	text, _ := disk.ReadRegular(path, maxSettingsBytes) // its client could not read it either
	return strings.TrimPrefix(text, "\ufeff")
}

// owns reports whether neither a project nor a confined command has had a say in what is at a path.
func (u user) owns(path string) bool {
	target, err := filepath.EvalSymlinks(path)
	return err == nil && u.isOutOfReach(path) && u.isOutOfReach(target)
}

func (u user) isOutOfReach(path string) bool {
	p := u.profile
	if home.Within(path, p.Project) {
		return home.Within(p.Home, p.Project) && p.Protects(path)
	}
	return !p.Writes(path) || p.Protects(path)
}

// searchPath is PATH without the folders in which a program may have been planted.
func (u user) searchPath() string {
	folders := slices.DeleteFunc(filepath.SplitList(u.env["PATH"]), func(folder string) bool {
		return !filepath.IsAbs(folder) || home.Within(folder, u.profile.IndexDir) || !u.owns(folder)
	})
	return strings.Join(folders, string(filepath.ListSeparator))
}

// program returns "" for one that the user has not installed.
func (u user) program(name string) string {
	path, _ := u.profile.Program(name, u.env["PATH"])
	return path
}

// installedIn returns ROOT for a program that is really ROOT/bin/NAME, or "".
func (u user) installedIn(program string) string {
	target, err := filepath.EvalSymlinks(program)
	if program == "" || err != nil {
		return ""
	}
	return filepath.Dir(filepath.Dir(target))
}
