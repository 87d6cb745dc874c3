package wire

import (
	"bufio"
	"crypto/sha1" //nolint:gosec // git's own name for an object
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"strings"
)

const (
	maxCommitSize = 16 << 20
	maxCommits    = 1 << 20
)

// FastForwards reports whether the commits, as git cat-file --batch prints them, lead from the
// update's new value back to its old one. It works out each commit's id itself, so
// grafts, replacements and forged objects in the repository prove nothing.
func FastForwards(u Update, commits io.Reader) bool {
	parents := readParents(bufio.NewReader(commits), len(u.New))
	queue := []string{u.New}
	for len(queue) > 0 {
		id := queue[0]
		if id == u.Old {
			return true
		}
		queue = append(queue[1:], parents[id]...)
		delete(parents, id)
	}
	return false
}

// readParents stops at the first thing that is not a commit.
func readParents(r *bufio.Reader, idLength int) map[string][]string {
	parents := map[string][]string{}
	for range maxCommits {
		header, err := r.ReadSlice('\n')
		if err != nil {
			break
		}
		var claimedID string
		var size uint
		if _, err := fmt.Sscanf(string(header), "%s commit %d", &claimedID, &size); err != nil || size > maxCommitSize {
			break
		}
		commit := make([]byte, size+1) // a newline follows
		if _, err := io.ReadFull(r, commit); err != nil {
			break
		}
		parents[commitID(commit[:size], idLength)] = parentsOf(string(commit))
	}
	return parents
}

func commitID(commit []byte, idLength int) string {
	hash := sha256.New()
	if idLength == hex.EncodedLen(sha1.Size) {
		hash = sha1.New() //nolint:gosec // as above
	}
	fmt.Fprintf(hash, "commit %d\x00%s", len(commit), commit)
	return hex.EncodeToString(hash.Sum(nil))
}

// parentsOf reads only the lines that directly follow the tree, as git does.
func parentsOf(commit string) []string {
	_, rest, _ := strings.Cut(commit, "\n")
	var ids []string
	for line := range strings.Lines(rest) {
		id, ok := strings.CutPrefix(line, "parent ")
		if !ok {
			break
		}
		ids = append(ids, strings.Clone(strings.TrimSuffix(id, "\n")))
	}
	return ids
}
