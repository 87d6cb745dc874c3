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
	}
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

// RunsNothing reports whether the repository's own config file holds only
// settings that are [Inert].
func (g Git) RunsNothing(repo *Repo) bool {
	entries, err := g.run(repo, "config", "--file", filepath.Join(repo.Common, "config"), "--list", "-z")
	return err == nil && !slices.ContainsFunc(entries, func(entry string) bool {
		key, value, _ := strings.Cut(entry, "\n")
		isOwnTree := key == "core.worktree" && absolute(repo.Common, value) == repo.Tree // as in every submodule
		return !Inert(key, value) && !isOwnTree
	})
}

// Inert reports whether a setting is known to make git run no other code.
func Inert(key, value string) bool {
	key = strings.ToLower(key)
	section, _, _ := strings.Cut(key, ".")
	name := key[strings.LastIndexByte(key, '.')+1:]
	switch section + "." + name {
	case "remote.url", "remote.pushurl", "submodule.url":
		return IsNetworkAddress(value)
	case "branch.remote":
		return value == "." || !strings.ContainsAny(value, "/:") || IsNetworkAddress(value)
	case "core.repositoryformatversion", "core.filemode", "core.bare", "core.logallrefupdates", "core.ignorecase",
		"core.precomposeunicode", "core.symlinks", "core.autocrlf", "core.eol", "core.quotepath", "core.sparsecheckout",
		"extensions.objectformat", "extensions.refstorage", "init.defaultbranch", "user.name", "user.email",
		"remote.fetch", "branch.merge", "branch.rebase", "branch.description", "commit.gpgsign", "tag.gpgsign",
		"pull.rebase", "pull.ff", "push.default", "push.autosetupremote", "fetch.prune",
		"rebase.autostash", "rerere.enabled", "submodule.active":
		return true
	}
	return section == "color" || section == "advice"
}

// IsNetworkAddress reports whether git reaches an address by its own network
// protocols. A folder is none: git would run the hooks in it.
func IsNetworkAddress(address string) bool {
	if scheme, _, ok := strings.Cut(address, "://"); ok {
		return slices.Contains([]string{"https", "http", "ssh", "git"}, scheme)
	}
	host, path, ok := strings.Cut(address, ":")
	isHost := host != "" && host[0] != '-' && !strings.Contains(host, "/")
	namesHelper := strings.HasPrefix(path, ":") // as in ext::command
	return ok && isHost && !namesHelper
}
