package undo

import (
	"maps"
	"path/filepath"
	"strings"

	"picket/internal/undo/vault"
)

// An undo must leave a repository whole. So it only ever adds objects, which later commits
// may need, and it moves the refs together or not at all.

const (
	refsStay       = "git's refs stay as they are, since one of them has changed since or cannot be restored"
	branchInUse    = "this branch has been checked out since"
	repositoryUsed = "the repository has been used since"
)

// leavesObject reports whether a path is an object that the ordinary way back must not touch.
// Those go only with a whole repository that the calls made.
func (pl *planner) leavesObject(path string) bool {
	if pl.gitRoleOf(path) != gitObject {
		return false
	}
	folderChain := pl.chains[pl.gitFolderOf(path)]
	if len(folderChain) > 0 && folderChain[0].Before.Kind == vault.Absent {
		return false
	}
	chain := pl.chains[path]
	isOverwritten := chain[0].Before.Kind != vault.Absent && chain[len(chain)-1].After.Kind != vault.Absent
	return !isOverwritten
}

func (pl *planner) noteLostObject(change vault.Change) {
	if change.Before.Kind == vault.Absent || pl.gitRoleOf(change.Path) != gitObject {
		return
	}
	if _, known := pl.lostObjects[change.Path]; !known {
		pl.lostObjects[change.Path] = change.Before
	}
}

// bringBackObjects restores all that are missing, since a ref may lead to what any later git gc has pruned.
func (pl *planner) bringBackObjects() {
	touched := map[string]bool{}
	for path, m := range pl.moves {
		if m.target.Kind != vault.Absent {
			touched[pl.gitFolderOf(path)] = true
		}
	}
	for path, chain := range pl.chains {
		if pl.gitRoleOf(path) == gitObject && chain[0].Before.Kind != vault.Absent {
			touched[pl.gitFolderOf(path)] = true
		}
	}
	for path, entry := range pl.lostObjects {
		_, isPlanned := pl.moves[path]
		if isPlanned || !touched[pl.gitFolderOf(path)] || existsOnDisk(path) {
			continue
		}
		pl.addMove(path, move{target: entry})
	}
}

func existsOnDisk(path string) (exists bool) {
	err := visitPlace(path, func(at place) error {
		exists = at.info.Type != 0
		return nil
	})
	return exists || err != nil
}

func (pl *planner) noteHead(change vault.Change) {
	if filepath.Base(change.Path) != "HEAD" || pl.gitRoleOf(change.Path) != gitRef {
		return
	}
	if _, known := pl.heads[change.Path]; !known {
		pl.heads[change.Path] = change.Before
	}
}

// keepBranchesInUse takes no branch from under a work tree that has gone to it since.
func (pl *planner) keepBranchesInUse() error {
	inUse := pl.stateOfOtherWorkTrees()
	for head, then := range pl.heads {
		if _, goesBack := pl.moves[head]; goesBack {
			continue
		}
		now, err := pl.lookAt(head)
		if err != nil {
			return err
		}
		ref, isOnBranch := strings.CutPrefix(readLine(head), "ref: ")
		isNew := then.Kind == vault.Absent
		if isOnBranch && !isNew && !now.Same(then) {
			// A submodule has refs of its own, and a linked work tree shares them.
			inUse = append(inUse, filepath.Join(filepath.Dir(head), ref), filepath.Join(pl.gitFolderOf(head), ref))
		}
	}
	for _, path := range inUse {
		isBranch := strings.Contains(path, "/refs/heads/") && !strings.Contains(path, "/logs/refs/")
		isAskedFor := pl.paths != nil
		if isBranch && !isAskedFor && pl.moves[path].now.HasContent() {
			pl.conflicts[path] = branchInUse
		}
	}
	return nil
}

// keepRefsTogether restores only the objects of a repository in which a ref conflicts. Otherwise an
// old loose ref could hide a newer packed one. Naming the refs overrides a missing object.
func (pl *planner) keepRefsTogether() {
	broken := map[string]bool{}
	for path := range pl.conflicts {
		role := pl.gitRoleOf(path)
		if role == gitRef || role == gitObject && pl.paths == nil {
			broken[pl.gitFolderOf(path)] = true
		}
	}
	for path, m := range pl.moves {
		gitFolder := pl.gitFolderOf(path)
		addsObject := pl.gitRoleOf(path) == gitObject && m.target.Kind != vault.Absent
		if broken[gitFolder] && !addsObject {
			delete(pl.moves, path)
			pl.conflicts[gitFolder] = refsStay
		}
	}
}

// keepGitFolder removes nothing of a repository that cannot be removed whole.
func (pl *planner) keepGitFolder(gitFolder string) {
	maps.DeleteFunc(pl.moves, func(path string, _ move) bool { return pl.gitFolderOf(path) == gitFolder })
	pl.conflicts[gitFolder] = repositoryUsed
}
