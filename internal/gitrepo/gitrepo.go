// Package gitrepo asks git about a project's repository. Start with [Find].
// It runs no code that the repository names, and follows no pointer that a
// confined command could have forged.
package gitrepo

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Repo is a work tree with its git folders, as real paths.
type Repo struct {
	Tree   string
	Dir    string // holds HEAD and the index
	Common string // holds objects, config and hooks; Dir, except in a linked worktree
}

// Find returns the repository whose work tree starts at tree, or nil.
func Find(tree string) *Repo {
	dotGit := filepath.Join(tree, ".git")
	info, err := os.Stat(dotGit)
	if err != nil {
		return nil
	}
	repo := &Repo{Tree: tree}
	if info.IsDir() {
		repo.Dir, _ = filepath.EvalSymlinks(dotGit)
	} else {
		repo.Dir = pointer(dotGit)
	}
	repo.Common = repo.Dir
	// A linked worktree's folder points back at it.
	if !info.IsDir() && pointer(filepath.Join(repo.Dir, "gitdir")) == dotGit {
		repo.Common = pointer(filepath.Join(repo.Dir, "commondir"))
	}
	if _, err := os.Stat(filepath.Join(repo.Common, "objects")); err != nil || repo.Common == "" {
		return nil
	}
	return repo
}

// IsPointer reports whether git may take a file for one that names a repository.
func IsPointer(file string) bool {
	const largest = 1 << 20 // that git reads
	info, err := os.Stat(file)
	return err == nil && !info.IsDir() && info.Size() <= largest
}

// pointer follows a file that holds one path.
func pointer(file string) string {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > 4096 {
		return ""
	}
	text, _ := os.ReadFile(file)
	target, _ := filepath.EvalSymlinks(from(filepath.Dir(file), strings.TrimSpace(strings.TrimPrefix(string(text), "gitdir:"))))
	return target
}

func from(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// Git is the program, and the environment of the session that it answers for.
type Git struct {
	Program string
	Env     map[string]string
}

func (g Git) run(repo *Repo, args ...string) ([]string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	command := exec.CommandContext(ctx, g.Program, append([]string{"--literal-pathspecs", "-c", "core.fsmonitor=false"}, args...)...)
	command.Dir = repo.Tree
	command.Env = []string{"GIT_DIR=" + repo.Dir, "GIT_COMMON_DIR=" + repo.Common, "GIT_WORK_TREE=" + repo.Tree}
	for name, value := range g.Env {
		if name == "HOME" || name == "XDG_CONFIG_HOME" || strings.HasPrefix(name, "GIT_CONFIG_") {
			command.Env = append(command.Env, name+"="+value)
		}
	}
	out, err := command.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%w: %s", err, bytes.TrimSpace(failed.Stderr))
	}
	if err != nil {
		return nil, fmt.Errorf("git %s in %s: %w", args[0], repo.Tree, err)
	}
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 }), nil
}

// Settings is what git's configuration says about code that runs later.
type Settings struct {
	Files []string // every file that it is read from, or would be if it existed
	Hooks string   // the folder that core.hooksPath names, if it does
	Signs bool     // commits or tags are signed
}

// Settings reads the configuration that holds in the repository.
func (g Git) Settings(repo *Repo) (Settings, error) {
	fields, err := g.run(repo, "config", "--list", "--show-origin", "-z")
	home := g.Env["HOME"]
	expand := func(dir, path string) string {
		if rest, ok := strings.CutPrefix(path, "~/"); ok {
			return filepath.Join(home, rest)
		}
		return from(dir, path)
	}
	s := Settings{Files: []string{
		filepath.Join(repo.Common, "config"), filepath.Join(repo.Dir, "config.worktree"),
		cmp.Or(g.Env["GIT_CONFIG_GLOBAL"], filepath.Join(home, ".gitconfig")),
		filepath.Join(cmp.Or(g.Env["XDG_CONFIG_HOME"], filepath.Join(home, ".config")), "git", "config"),
	}}
	signs := map[string]bool{}
	for pair := range slices.Chunk(fields, 2) {
		file, isFile := strings.CutPrefix(pair[0], "file:")
		if file = from(repo.Tree, file); isFile && !slices.Contains(s.Files, file) {
			s.Files = append(s.Files, file)
		}
		switch key, value, _ := strings.Cut(pair[len(pair)-1], "\n"); {
		case key == "core.hookspath":
			s.Hooks = expand(repo.Tree, value)
		case key == "commit.gpgsign" || key == "tag.gpgsign":
			signs[key] = !slices.Contains([]string{"false", "no", "off", "0"}, strings.ToLower(value))
		case strings.HasPrefix(key, "include") && strings.HasSuffix(key, ".path"):
			s.Files = append(s.Files, expand(filepath.Dir(file), value))
		}
	}
	s.Signs = signs["commit.gpgsign"] || signs["tag.gpgsign"]
	return s, err
}

// Tracked returns the files in the index that are, or lie in, the given paths,
// each with the id of its content.
func (g Git) Tracked(repo *Repo, paths ...string) (map[string]string, error) {
	entries, err := g.run(repo, append([]string{"ls-files", "--stage", "-z", "--"}, paths...)...)
	tracked := map[string]string{}
	for _, entry := range entries {
		if head, name, ok := strings.Cut(entry, "\t"); ok {
			tracked[filepath.Join(repo.Tree, name)] = strings.Fields(head)[1]
		}
	}
	return tracked, err
}

// Untracked returns the files that git add -A would add.
func (g Git) Untracked(repo *Repo) ([]string, error) {
	names, err := g.run(repo, "ls-files", "--others", "--exclude-standard", "-z")
	for i, name := range names {
		names[i] = filepath.Join(repo.Tree, name)
	}
	return names, err
}

// Changed returns the files that differ between the revisions, as git diff-tree takes them.
// It returns none if one of them is no revision.
func (g Git) Changed(repo *Repo, revisions ...string) []string {
	names, _ := g.run(repo, slices.Concat([]string{"diff-tree", "-r", "--no-commit-id", "--name-only", "-z"}, revisions, []string{"--"})...)
	for i, name := range names {
		names[i] = filepath.Join(repo.Tree, name)
	}
	return names
}

// HasRef reports whether the repository has a ref of this full name.
func (g Git) HasRef(repo *Repo, name string) bool {
	_, err := g.run(repo, "show-ref", "--verify", "--quiet", "--", name)
	return err == nil
}

// ContentID returns the id that git would give a file's content.
func (g Git) ContentID(repo *Repo, file string) string {
	var id string
	if out, err := g.run(repo, "hash-object", "--no-filters", "--", file); err == nil && len(out) > 0 {
		id = strings.TrimSpace(out[0])
	}
	return id
}

// RunsNothing reports whether the repository's own config file holds only
// settings that are [Inert].
func (g Git) RunsNothing(repo *Repo) bool {
	entries, err := g.run(repo, "config", "--file", filepath.Join(repo.Common, "config"), "--list", "-z")
	return err == nil && !slices.ContainsFunc(entries, func(entry string) bool {
		key, value, _ := strings.Cut(entry, "\n")
		isOwnTree := key == "core.worktree" && from(repo.Common, value) == repo.Tree // as in every submodule
		return !Inert(key, value) && !isOwnTree
	})
}

// Inert reports whether a setting is known to make git run no other code.
func Inert(key, value string) bool {
	key = strings.ToLower(key)
	section, _, _ := strings.Cut(key, ".")
	switch section + "." + key[strings.LastIndexByte(key, '.')+1:] {
	case "remote.url", "remote.pushurl", "submodule.url":
		return IsNetworkAddress(value)
	case "branch.remote":
		return value == "." || !strings.ContainsAny(value, "/:") || IsNetworkAddress(value)
	case "core.repositoryformatversion", "core.filemode", "core.bare", "core.logallrefupdates", "core.ignorecase",
		"core.precomposeunicode", "core.symlinks", "core.autocrlf", "core.eol", "core.quotepath", "core.sparsecheckout",
		"extensions.objectformat", "extensions.refstorage", "init.defaultbranch", "user.name", "user.email",
		"remote.fetch", "branch.merge", "branch.rebase", "branch.description", "commit.gpgsign", "tag.gpgsign",
		"pull.rebase", "pull.ff", "push.default", "push.autosetupremote", "fetch.prune", "rebase.autostash", "rerere.enabled", "submodule.active":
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
	return ok && host != "" && host[0] != '-' && !strings.Contains(host, "/") && !strings.HasPrefix(path, ":")
}
