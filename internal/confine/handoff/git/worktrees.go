package git

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/confine/gitrepo"
	"picket/internal/confine/handoff"
	"picket/internal/confine/plan"
	"picket/internal/confine/profile"
	"picket/internal/core/program"
)

// explainNewWorktree returns nil where no folder could be allowed, so that git fails in its own words.
func (r *request) explainNewWorktree(tree string) error {
	p := &r.Command.Profile
	if !p.Writes(p.Project) || !p.CanOpen(tree) {
		return nil
	}
	const cause = "the worktree %s was not made, since the sandbox opens a new folder only as a command starts"
	return hint.Errorf(cause, tree).
		With("run `git worktree add` as a command of its own, with the path written out; or, for a script, "+
			"the user can run `picket allow write %s`", program.Quote([]string{tree + "/"}))
}

// A worktree and git's record of it hold protected files, so no confined git can remove them.

// removeWorktree runs no git, which would run the worktree's filters and hooks.
func (r *request) removeWorktree(tree string) error {
	view, err := r.View()
	if err != nil {
		return err
	}
	repo := gitrepo.Find(tree)
	isLinked := repo != nil && repo.Dir != repo.Common && slices.Contains(home.Worktrees(view.Project), tree)
	holdsSession := home.Within(view.Project, tree) || home.Within(view.Home, tree)
	if !isLinked || holdsSession || view.Access(tree) != profile.Writable {
		return hint.Errorf("%s is not another of the project's worktrees that the command may write", tree).
			With(runOutside)
	}
	question := handoff.Question{
		Argv:     []string{"git", "worktree", "remove", tree},
		Concerns: concernEachTime("Git would remove " + tree + ", with its git settings and other protected files."),
	}
	if err := r.judgeInProject(question); err != nil {
		return err
	}
	// The person may have taken a while.
	if !slices.Contains(home.Worktrees(view.Project), tree) {
		return hint.Errorf("%s changed meanwhile", tree).With("run the command again")
	}
	if err := os.RemoveAll(tree); err != nil {
		return err
	}
	return os.RemoveAll(repo.Dir)
}

// pruneWorktrees removes git's records of the worktrees that are gone.
func (r *request) pruneWorktrees() error {
	view, err := r.View()
	if err != nil {
		return err
	}
	if view.Repo == nil || view.Access(view.Repo.Common) != profile.Writable {
		return nil
	}
	common, err := os.OpenRoot(view.Repo.Common)
	if err != nil {
		return err
	}
	defer common.Close()
	var stale []string
	for _, entry := range plan.List(filepath.Join(view.Repo.Common, "worktrees")) {
		record := filepath.Join("worktrees", entry.Name())
		if entry.IsDir() && isStale(filepath.Join(view.Repo.Common, record)) {
			stale = append(stale, record)
		}
	}
	if stale == nil {
		return nil
	}
	slices.Sort(stale)
	reason := "Git would remove the git settings of worktrees that are gone: " + strings.Join(stale, ", ") + "."
	question := handoff.Question{Argv: []string{"git", "worktree", "prune"}, Concerns: concernEachTime(reason)}
	if err := r.judgeInProject(question); err != nil {
		return err
	}
	for _, record := range stale {
		err = errors.Join(err, common.RemoveAll(record))
	}
	return err
}

func isStale(record string) bool {
	file, err := plan.OpenPlainFile(filepath.Join(record, "gitdir"), os.O_RDONLY)
	if err != nil {
		return false
	}
	defer file.Close()
	text, err := readConfig(file)
	dotGit := strings.TrimSpace(string(text))
	if !filepath.IsAbs(dotGit) {
		dotGit = filepath.Join(record, dotGit)
	}
	_, missing := os.Lstat(dotGit)
	return err == nil && errors.Is(missing, fs.ErrNotExist) && !exists(record, "locked")
}
