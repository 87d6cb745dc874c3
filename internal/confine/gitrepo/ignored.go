package gitrepo

import "strings"

// Ignored returns those of the absolute paths that git ignores and does not track. They need not exist.
func (g Git) Ignored(repo *Repo, paths ...string) map[string]bool {
	input := strings.Join(paths, "\x00")
	// It fails if it ignores none, and refuses to be told that paths are literal.
	out, _ := g.query(repo, input, "--no-literal-pathspecs", "check-ignore", "-z", "--stdin")
	ignored := map[string]bool{}
	for path := range strings.SplitSeq(out, "\x00") {
		if path != "" {
			ignored[path] = true
		}
	}
	return ignored
}
