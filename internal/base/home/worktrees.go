package home

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// Worktrees returns the other work trees of the repository at a real path: the
// linked ones, and the main one if this is linked.
//
// A confined command can write git's records of them. So a folder counts only if
// its own .git names the record too, which takes the right to write there.
func Worktrees(tree string) (others []string) {
	common := commonFolder(tree)
	if common == "" {
		return nil
	}
	if main := filepath.Dir(common); filepath.Base(common) == ".git" && main != tree {
		others = append(others, main)
	}
	records := filepath.Join(common, "worktrees")
	entries, _ := os.ReadDir(records) // most repositories have none
	for _, entry := range entries {
		linked := treeOfRecord(filepath.Join(records, entry.Name()))
		if linked != "" && linked != tree {
			others = append(others, linked)
		}
	}
	return others
}

// MainTree names the project of a real path in the same way from each of its work
// trees: by the main one, or else by the bare repository.
func MainTree(tree string) string {
	common := commonFolder(tree)
	switch {
	case common == "":
		return tree
	case filepath.Base(common) == ".git":
		return filepath.Dir(common)
	}
	return common
}

// commonFolder returns the git folder that a work tree shares with the others, or "".
func commonFolder(tree string) string {
	dotGit := filepath.Join(tree, ".git")
	info, err := os.Lstat(dotGit)
	if err != nil {
		return ""
	}
	if info.IsDir() {
		return dotGit
	}
	record := pathIn(dotGit)
	if record == "" || treeOfRecord(record) != tree {
		return ""
	}
	return filepath.Dir(filepath.Dir(record))
}

// treeOfRecord takes COMMON/worktrees/NAME. Paths are compared as they are
// written, since git writes real ones and a symlink could be anyone's.
func treeOfRecord(record string) string {
	dotGit := pathIn(filepath.Join(record, "gitdir"))
	if filepath.Base(dotGit) != ".git" || pathIn(dotGit) != record {
		return ""
	}
	records := filepath.Dir(record)
	sharesCommon := pathIn(filepath.Join(record, "commondir")) == filepath.Dir(records)
	if filepath.Base(records) != "worktrees" || !sharesCommon {
		return ""
	}
	if !isReal(dotGit) || !isReal(record) {
		return ""
	}
	return filepath.Dir(dotGit)
}

func isReal(path string) bool {
	resolved, err := filepath.EvalSymlinks(path)
	return err == nil && resolved == path
}

// pathIn reads one of git's files that hold a path. It waits on no pipe that is put in its place.
func pathIn(name string) string {
	file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	const longest = 8192
	text, _ := io.ReadAll(io.LimitReader(file, longest)) // a part of a path matches nothing
	path := strings.TrimSpace(strings.TrimPrefix(string(text), "gitdir:"))
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(filepath.Dir(name), path)
}
