package undo

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"slices"
	"strings"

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
	treeOf := treeFinder()
	inTree := map[string][]int{}
	for i, v := range versions {
		if v.Saved {
			inTree[treeOf(v.path)] = append(inTree[treeOf(v.path)], i)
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
			lookIn(s.recentCommits(repo, len(open)))
		}
	}
	return held
}

// recentCommits goes further back the fewer files are to be looked up in each.
// ORIG_HEAD is where a rebase began, however long it was.
func (s *Session) recentCommits(repo *gitrepo.Repo, files int) []string {
	const fewest, most, lookUps = 8, 300, 5000
	limit := fmt.Sprint("--max-count=", min(max(lookUps/files, fewest), most))
	commits, _ := s.git.Commits(repo, "--walk-reflogs", limit, "HEAD") // there may be no log
	slices.Sort(commits)
	return append(slices.Compact(commits), "ORIG_HEAD")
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
		if s.project.isBlob(versions[i], ids[n*len(revisions):(n+1)*len(revisions)]...) {
			found = append(found, i)
		}
	}
	return found
}

// isBlob reports whether a version is one of the objects: as it is, with the line ends that git
// stores, or as the pointer that git-lfs stores in its place. An empty id stands for none.
func (p *Project) isBlob(v version, ids ...string) bool {
	anyID := slices.Max(ids)
	if anyID == "" {
		return false
	}
	newBlob := func(size int64) hash.Hash {
		sum := sha1.New()
		if len(anyID) == hex.EncodedLen(sha256.Size) {
			sum = sha256.New()
		}
		fmt.Fprintf(sum, "blob %d\x00", size)
		return sum
	}
	isAmongIDs := func(blob hash.Hash) bool { return slices.Contains(ids, hex.EncodeToString(blob.Sum(nil))) }
	isStoredAs := func(content []byte) bool {
		blob := newBlob(int64(len(content)))
		blob.Write(content)
		return isAmongIDs(blob)
	}
	asItIs := newBlob(v.Size)
	digest := sha256.New()
	if p.vault.WriteTo(io.MultiWriter(asItIs, digest), v.Entry) != nil {
		return false
	}
	if isAmongIDs(asItIs) || isStoredAs(fmt.Appendf(nil, lfsPointer, digest.Sum(nil), v.Size)) {
		return true
	}
	text, isSmall := p.smallContent(v.Entry)
	return isSmall && isStoredAs(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")))
}

const lfsPointer = "version https://git-lfs.github.com/spec/v1\noid sha256:%x\nsize %d\n"
