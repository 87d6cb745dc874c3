package gitrepo

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
)

// Settings is what git's configuration says about code that runs later.
type Settings struct {
	Files []string // every file that it is read from, or would be if it existed
	Hooks string   // the folder that core.hooksPath names, if it does
	// Conditions holds the further files that decide which of them are read.
	Conditions []string
}

// Settings reads the configuration that holds in the repository.
func (g Git) Settings(repo *Repo) (Settings, error) {
	s := Settings{Files: g.usualConfigFiles(repo)}
	fields, err := g.run(repo, "config", "--list", "--show-origin", "-z")
	if err != nil {
		return s, err
	}
	namesHooks := false
	for pair := range slices.Chunk(fields, 2) {
		origin, isFile := strings.CutPrefix(pair[0], "file:")
		file := absolute(repo.Tree, origin)
		if isFile && !slices.Contains(s.Files, file) {
			s.Files = append(s.Files, file)
		}
		key, value, _ := strings.Cut(pair[len(pair)-1], "\n")
		switch {
		case key == "core.hookspath":
			namesHooks = true
		case strings.HasPrefix(key, "include") && strings.HasSuffix(key, ".path"):
			s.Files = append(s.Files, g.includedFile(file, value))
		}
		if strings.HasPrefix(key, "includeif.onbranch:") {
			s.Conditions = []string{filepath.Join(repo.Dir, "HEAD"), filepath.Join(repo.Dir, "reftable")}
		}
	}
	if namesHooks {
		s.Hooks, err = g.hooksPath(repo)
	}
	return s, err
}

func (g Git) usualConfigFiles(repo *Repo) []string {
	home := g.Env["HOME"]
	configHome := cmp.Or(g.Env["XDG_CONFIG_HOME"], filepath.Join(home, ".config"))
	return []string{
		filepath.Join(repo.Common, "config"),
		filepath.Join(repo.Dir, "config.worktree"),
		cmp.Or(g.Env["GIT_CONFIG_GLOBAL"], filepath.Join(home, ".gitconfig")),
		filepath.Join(configHome, "git", "config"),
		cmp.Or(g.Env["GIT_CONFIG_SYSTEM"], "/etc/gitconfig"),
	}
}

// IsFalse reports whether git reads a value as false.
func IsFalse(value string) bool {
	return slices.Contains([]string{"", "false", "no", "off", "0"}, strings.ToLower(value))
}

func (g Git) includedFile(includer, path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		path = filepath.Join(g.Env["HOME"], rest)
	}
	return absolute(filepath.Dir(includer), path)
}

// hooksPath has git expand the setting. An empty one turns hooks off, and gives no field.
func (g Git) hooksPath(repo *Repo) (string, error) {
	fields, err := g.run(repo, "config", "--type=path", "-z", "core.hookspath")
	if len(fields) == 0 {
		return "", err
	}
	return absolute(repo.Tree, fields[0]), nil
}

// HasConfirmedRemotes reports whether the repository's own config file names a remote, and lacks [Unconfirmed].
func (g Git) HasConfirmedRemotes(repo *Repo) bool {
	keys, _ := g.run(repo, "config", "--file", filepath.Join(repo.Common, "config"), "--list", "--name-only", "-z")
	isRemote := func(key string) bool { return strings.HasPrefix(key, "remote.") }
	return slices.ContainsFunc(keys, isRemote) && !slices.Contains(keys, Unconfirmed)
}
