package gitrepo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Git is the program, and the environment of the session that it answers for.
type Git struct {
	Program string
	Env     map[string]string
}

const timeLimit = 20 * time.Second

func (g Git) command(ctx context.Context, repo *Repo, args []string) *exec.Cmd {
	options := []string{"--literal-pathspecs", "-c", "core.fsmonitor=false"}
	command := exec.CommandContext(ctx, g.Program, append(options, args...)...)
	command.Dir = repo.Tree
	command.Env = []string{"GIT_DIR=" + repo.Dir, "GIT_COMMON_DIR=" + repo.Common, "GIT_WORK_TREE=" + repo.Tree}
	for name, value := range g.Env {
		if name == "HOME" || name == "XDG_CONFIG_HOME" || strings.HasPrefix(name, "GIT_CONFIG_") {
			command.Env = append(command.Env, name+"="+value)
		}
	}
	command.Env = append(command.Env, "GIT_ALLOW_PROTOCOL=none") // a partial clone would fetch what it lacks
	return command
}

func (g Git) run(repo *Repo, args ...string) ([]string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeLimit)
	defer cancel()
	out, err := g.command(ctx, repo, args).Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%w: %s", err, bytes.TrimSpace(failed.Stderr))
	}
	if err != nil {
		return nil, fmt.Errorf("git %s in %s: %w", args[0], repo.Tree, err)
	}
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 }), nil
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

// Changed returns the files that differ between the revisions, as git diff-tree takes them.
// It returns none if one of them is no revision.
func (g Git) Changed(repo *Repo, revisions ...string) []string {
	diff := []string{"diff-tree", "-r", "--no-commit-id", "--name-only", "-z"}
	names, _ := g.run(repo, slices.Concat(diff, revisions, []string{"--"})...)
	for i, name := range names {
		names[i] = filepath.Join(repo.Tree, name)
	}
	return names
}

// ContentID returns the id that git would give a file's content.
func (g Git) ContentID(repo *Repo, file string) string {
	out, err := g.run(repo, "hash-object", "--no-filters", "--", file)
	if err != nil || len(out) == 0 {
		return ""
	}
	return strings.TrimSpace(out[0])
}
