package gitrepo

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// SystemGit is a git that no command of an agent can have planted. Its program is empty if there is none.
func SystemGit(env map[string]string) Git {
	for _, folder := range []string{"/usr/bin", "/usr/local/bin", "/opt/homebrew/bin", "/run/current-system/sw/bin"} {
		program := filepath.Join(folder, "git")
		if _, err := os.Stat(program); err == nil {
			return Git{Program: program, Env: env}
		}
	}
	return Git{Env: env}
}

// query neither writes the index, nor fetches what a partial clone lacks.
func (g Git) query(repo *Repo, input string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeLimit)
	defer cancel()
	command := g.command(ctx, repo, args)
	command.Env = append(command.Env, "GIT_OPTIONAL_LOCKS=0", "GIT_ALLOW_PROTOCOL=")
	command.Stdin = strings.NewReader(input)
	out, err := command.Output()
	return string(out), err
}

// Resolve returns the id of each object, named as in HEAD:main.go. It is empty where there is none.
func (g Git) Resolve(repo *Repo, names ...string) ([]string, error) {
	var input strings.Builder
	for _, name := range names {
		if strings.ContainsAny(name, "\r\n") {
			name = "HEAD:.git" // which no tree holds
		}
		input.WriteString(name + "\n")
	}
	out, err := g.query(repo, input.String(), "cat-file", "--batch-check=%(objectname)")
	ids := make([]string, len(names))
	lines := strings.Split(out, "\n")
	for i, line := range lines[:min(len(lines), len(ids))] {
		if !strings.Contains(line, " ") { // else it says why there is none
			ids[i] = line
		}
	}
	return ids, err
}

// Commits returns what git rev-list makes of the arguments.
func (g Git) Commits(repo *Repo, args ...string) ([]string, error) {
	out, err := g.query(repo, "", slices.Concat([]string{"rev-list"}, args, []string{"--"})...)
	return strings.Fields(out), err
}

// Uncommitted is a path that differs from HEAD.
type Uncommitted struct {
	Path    string // absolute
	Tracked bool
	Ignored bool
	// Staged is the id of what the index holds, if HEAD does not. It is "conflict" during a merge.
	Staged string
}

// Status lists the uncommitted work. A folder stands for all in it if it is ignored, or a repository.
func (g Git) Status(repo *Repo, withIgnored bool) ([]Uncommitted, error) {
	if err := g.checkPlainTree(repo); err != nil {
		return nil, err
	}
	args := []string{"status", "--porcelain=v2", "-z", "--no-renames", "-uall", "--ignore-submodules=dirty"}
	if withIgnored {
		args = append(args, "--ignored=matching")
	}
	out, err := g.query(repo, "", args...)
	if err != nil {
		return nil, err
	}
	var work []Uncommitted
	for line := range strings.SplitSeq(out, "\x00") {
		if line != "" && line[0] != '#' {
			found := parseStatus(line)
			found.Path = filepath.Join(repo.Tree, found.Path)
			work = append(work, found)
		}
	}
	return work, nil
}

func parseStatus(line string) Uncommitted {
	switch line[0] {
	case '1':
		fields := strings.SplitN(line, " ", 9)
		found := Uncommitted{Path: fields[8], Tracked: true}
		inHead := fields[6]
		inIndex := fields[7]
		if inIndex != inHead && strings.Trim(inIndex, "0") != "" {
			found.Staged = inIndex
		}
		return found
	case 'u':
		return Uncommitted{Path: strings.SplitN(line, " ", 11)[10], Tracked: true, Staged: "conflict"}
	}
	return Uncommitted{Path: line[2:], Ignored: line[0] == '!'}
}

// checkPlainTree fails where git status would run a filter that the repository names, or not tell the whole.
func (g Git) checkPlainTree(repo *Repo) error {
	fields, err := g.run(repo, "config", "--list", "--name-only", "--show-scope", "-z")
	if err != nil {
		return err
	}
	for pair := range slices.Chunk(fields, 2) {
		isRepositorys := pair[0] == "local" || pair[0] == "worktree"
		key := pair[len(pair)-1]
		if isRepositorys && strings.HasPrefix(key, "filter.") {
			return errors.New("the repository has filters of its own")
		}
		if key == "core.worktree" || key == "submodule.recurse" {
			return errors.New("git's commands reach other work trees here")
		}
	}
	return nil
}
