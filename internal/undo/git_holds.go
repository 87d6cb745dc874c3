package undo

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/base/home"
	"picket/internal/confine/gitrepo"
)

// Where git may hold a version of a file. The empty revision is the index.
var (
	inCommits  = []string{"HEAD", "refs/stash", "refs/stash^3"}
	inAnything = append([]string{""}, inCommits...)
)

// heldByGit reports for each version whether its own repository has it under that
// path, in one of the revisions or in a commit that was checked out lately.
func (s *Session) heldByGit(versions []version, revisions []string) []bool {
	held := make([]bool, len(versions))
	treeOf := map[string]string{} // by folder
	inTree := map[string][]int{}
	for i, v := range versions {
		folder := filepath.Dir(v.path)
		if treeOf[folder] == "" {
			treeOf[folder] = home.Project(folder)
		}
		if v.Saved {
			inTree[treeOf[folder]] = append(inTree[treeOf[folder]], i)
		}
	}
	for tree, open := range inTree {
		repo := gitrepo.Find(tree)
		if repo == nil {
			continue
		}
		lookIn := func(revisions []string) {
			for _, i := range s.findIn(repo, revisions, versions, open) {
				held[i] = true
			}
			open = slices.DeleteFunc(open, func(i int) bool { return held[i] })
		}
		lookIn(revisions)
		if len(open) > 0 {
			recent, _ := s.git.Commits(repo, "--walk-reflogs", "--max-count=8", "HEAD") // there may be no log
			lookIn(slices.Compact(recent))
		}
	}
	return held
}

// findIn returns those of the open versions that are in one of the revisions.
func (s *Session) findIn(repo *gitrepo.Repo, revisions []string, versions []version, open []int) (found []int) {
	var names []string
	for _, i := range open {
		for _, revision := range revisions {
			names = append(names, revision+":"+strings.TrimPrefix(versions[i].path, repo.Tree+"/"))
		}
	}
	if names == nil {
		return nil
	}
	ids, _ := s.git.Resolve(repo, names...) // with no answer, git holds nothing
	for n, i := range open {
		candidates := slices.Compact(ids[n*len(revisions) : (n+1)*len(revisions)])
		if slices.ContainsFunc(candidates, func(id string) bool { return s.project.isBlob(versions[i], id) }) {
			found = append(found, i)
		}
	}
	return found
}

// isBlob reports whether a version is the object with that id, as it is or with the line ends that git stores.
func (p *Project) isBlob(v version, id string) bool {
	if id == "" {
		return false
	}
	matches := func(size int64, write func(io.Writer) error) bool {
		sum := sha1.New()
		if len(id) == hex.EncodedLen(sha256.Size) {
			sum = sha256.New()
		}
		fmt.Fprintf(sum, "blob %d\x00", size)
		return write(sum) == nil && hex.EncodeToString(sum.Sum(nil)) == id
	}
	if matches(v.Size, func(out io.Writer) error { return p.vault.WriteTo(out, v.Entry) }) {
		return true
	}
	text, isSmall := p.smallContent(v.Entry)
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	return isSmall && matches(int64(len(text)), func(out io.Writer) error {
		_, err := out.Write(text)
		return err
	})
}
