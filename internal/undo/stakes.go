package undo

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/base/display"
	"picket/internal/confine/gitrepo"
	"picket/internal/undo/vault"
)

// Discard is what a git command throws away in the project's work tree.
type Discard struct {
	Tracked, Untracked, Ignored, Stashes bool
	// Revisions are where the files come from, if not from HEAD or the index.
	Revisions []string
	// MovesBranch says that the commits after the revision go too.
	MovesBranch bool
}

// AtStake names the work that a discard would take and the session did not make. An
// error means that this is not known. It must follow a [Session.Checkpoint].
func (s *Session) AtStake(discard Discard) ([]string, error) {
	repo := gitrepo.Find(s.project.root)
	if repo == nil {
		return nil, errors.New("the project has no repository")
	}
	var stakes []string
	var unknown error // no fault of the vault's
	err := s.project.start(func() error {
		work, err := s.ownWork()
		if err == nil {
			stakes, unknown = stakeFinder{s, repo, work, discard}.find()
		}
		return err
	}).wait(s.project.shelf.config.Patience)
	if err != nil {
		return nil, err
	}
	return stakes, unknown
}

type stakeFinder struct {
	*Session
	repo *gitrepo.Repo
	own  *ownWork
	Discard
}

func (f stakeFinder) find() ([]string, error) {
	if f.Stashes {
		ids, err := f.git.Resolve(f.repo, "refs/stash")
		if err != nil || ids[0] == "" {
			return nil, err
		}
		return []string{"the stashes"}, nil
	}
	commits, err := f.commits()
	if err != nil {
		return nil, err
	}
	discarded, err := f.discarded()
	if err != nil {
		return nil, err
	}
	files, err := f.notOwn(discarded)
	return append(commits, files...), err
}

// commits counts those that no remote has, and the session did not make.
func (f stakeFinder) commits() ([]string, error) {
	if !f.MovesBranch || len(f.Revisions) == 0 {
		return nil, nil
	}
	ids, err := f.git.Commits(f.repo, "--max-count=1000", "HEAD", "--not", "--remotes", f.Revisions[0])
	ids = slices.DeleteFunc(ids, func(id string) bool {
		_, isOwn := f.own.paths[filepath.Join(f.repo.Common, "objects", id[:2], id[2:])]
		return isOwn
	})
	if len(ids) == 0 {
		return nil, err
	}
	return []string{display.Count(len(ids), "commit")}, err
}

func (d Discard) takes(found gitrepo.Uncommitted) bool {
	switch {
	case found.Tracked:
		return d.Tracked
	case found.Ignored:
		return d.Ignored
	}
	return d.Untracked
}

// discarded includes the untracked files that a revision would overwrite.
func (f stakeFinder) discarded() (discarded []gitrepo.Uncommitted, err error) {
	status, err := f.git.Status(f.repo, f.Ignored || f.Revisions != nil)
	if err != nil {
		return nil, err
	}
	var spared []gitrepo.Uncommitted
	for _, found := range status {
		switch {
		case f.takes(found):
			discarded = append(discarded, found)
		case !found.Tracked:
			spared = append(spared, found)
		}
	}
	for _, revision := range f.Revisions {
		names := []string{revision}
		for _, found := range spared {
			names = append(names, revision+":"+strings.TrimPrefix(found.Path, f.repo.Tree+"/"))
		}
		ids, err := f.git.Resolve(f.repo, names...)
		if err != nil || ids[0] == "" {
			return nil, errors.Join(errors.New("a revision is not known"), err)
		}
		for i, found := range spared {
			if ids[i+1] != "" {
				discarded = append(discarded, found)
			}
		}
	}
	return discarded, nil
}

// notOwn leaves out what the session has made from nothing, or from what git holds, and what a build makes.
func (f stakeFinder) notOwn(discarded []gitrepo.Uncommitted) (stakes []string, err error) {
	p := f.project
	var changed []string
	var origins []version
	for _, found := range discarded {
		entry, known, err := p.listed(found.Path)
		if err != nil {
			return nil, err
		}
		now := version{found.Path, entry}
		made, err := f.madeEntry(f.own, now)
		if err != nil {
			return nil, err
		}
		line, isChanged := f.own.paths[found.Path]
		isAsLeft := isChanged && line.latest.Same(entry)
		isOwnNewFile := isAsLeft && line.origin.Kind == vault.Absent
		isStagedAsIs := found.Staged == "" || p.isBlob(now, found.Staged)
		switch {
		case !known || !isStagedAsIs:
			stakes = append(stakes, p.show(found.Path))
		case made && (!found.Tracked || isOwnNewFile):
		case found.Ignored && p.isBuiltAndSaved(now):
		case isAsLeft:
			changed = append(changed, found.Path)
			origins = append(origins, line.origin)
		default:
			stakes = append(stakes, p.show(found.Path))
		}
	}
	for i, held := range f.heldByGit(origins, inCommits) {
		if !held {
			stakes = append(stakes, p.show(changed[i]))
		}
	}
	slices.Sort(stakes)
	return slices.Compact(stakes), nil
}
