package undo

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/base/home"
)

// git's folders are saved as the plain files that they are. This file knows which of those need care.

type gitRole int

const (
	notGit gitRole = iota
	gitRef         // the refs, their logs and HEAD, which mean something only together
	gitObject
	gitIndex
	gitScratch // a lock, or a file that is still being written; never saved
	gitOther
)

// gitFolderOf returns the git folder that a path is or lies in, if any.
func (p *Project) gitFolderOf(path string) string {
	if len(p.trees) > 1 && home.Within(path, p.trees[1]) && !home.Within(path, p.root) {
		return p.trees[1]
	}
	start := 0
	if home.Within(path, p.root) { // some tools keep work trees in a git folder
		start = len(p.root)
	}
	if i := strings.Index(path[start:], "/.git/"); i >= 0 {
		return path[:start+i+len("/.git")]
	}
	if strings.HasSuffix(path, "/.git") {
		return path
	}
	return ""
}

func (p *Project) gitRoleOf(path string) gitRole {
	gitFolder := p.gitFolderOf(path)
	if gitFolder == "" {
		return notGit
	}
	name := filepath.Base(path)
	if strings.HasSuffix(name, ".lock") || name == "gc.pid" {
		return gitScratch
	}
	// A submodule's folder lies within. It may have any name, and so may a work tree and a branch.
	isName := false
	for part := range strings.SplitSeq(path[len(gitFolder):], "/") {
		if isName {
			isName = false
			continue
		}
		switch part {
		case "modules", "worktrees":
			isName = true
		case "refs", "reftable", "HEAD", "packed-refs": // also below logs
			return gitRef
		case "objects":
			if strings.HasPrefix(name, "tmp_") || strings.HasPrefix(name, ".tmp-") {
				return gitScratch
			}
			return gitObject
		}
	}
	if name == "index" {
		return gitIndex
	}
	return gitOther
}

// stateOfOtherWorkTrees lists the paths in the shared git folder that work trees outside
// the project change as they work: their own folders, and the branches that they are on.
func (p *Project) stateOfOtherWorkTrees() (paths []string) {
	if p.repo == nil {
		return nil
	}
	common := p.repo.Common
	addBranch := func(gitFolder string) {
		if ref, ok := strings.CutPrefix(readLine(filepath.Join(gitFolder, "HEAD")), "ref: "); ok {
			paths = append(paths, filepath.Join(common, ref), filepath.Join(common, "logs", ref))
		}
	}
	entries, _ := os.ReadDir(filepath.Join(common, "worktrees"))
	for _, entry := range entries {
		gitFolder := filepath.Join(common, "worktrees", entry.Name())
		dotGit := readLine(filepath.Join(gitFolder, "gitdir"))
		if filepath.IsAbs(dotGit) && !home.Within(dotGit, p.root) {
			paths = append(paths, gitFolder)
			addBranch(gitFolder)
		}
	}
	if p.repo.Dir != common && existsOnDisk(filepath.Join(common, "HEAD")) {
		for _, name := range []string{"HEAD", "ORIG_HEAD", "COMMIT_EDITMSG", "index", "logs/HEAD"} {
			paths = append(paths, filepath.Join(common, name))
		}
		addBranch(common)
	}
	return paths
}

// readLine returns nothing for what is no plain file.
func readLine(path string) string {
	var text []byte
	_ = visitPlace(path, func(at place) error {
		if at.info.Type == 0 {
			return nil
		}
		file, err := at.dir.Read(at.name)
		if err != nil {
			return err
		}
		defer file.Close()
		text, err = io.ReadAll(io.LimitReader(file, 4096))
		return err
	})
	return strings.TrimSpace(string(text))
}

func withinAny(path string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return home.Within(path, folder) })
}
