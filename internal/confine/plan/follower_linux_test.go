package plan

import (
	"os"
	"slices"
	"testing"
)

// In a folder that ignores case, the kernel tells of a protected name as the command has spelt it.
func TestAnyNewEntryHasItsFolderSwept(t *testing.T) {
	touched := Watch{Path: t.TempDir() + "/.pi"}
	quiet := Watch{Path: t.TempDir() + "/.pi"}
	l := &layout{watches: []Watch{touched, quiet}, paths: resolver{}}
	l.paths.lstat(touched.Path)
	l.paths.lstat(quiet.Path)
	x := &Index{}
	x.Follow()
	x.follower.keep(l, "/")
	if x.follower == nil || x.follower.polled.cost() > 0 {
		t.Skip("the temp folder cannot be watched")
	}
	if err := os.Mkdir(parentOf(touched.Path)+"/.PI", 0o700); err != nil {
		t.Fatal(err)
	}
	if got := x.follower.toSweep(x, l); !slices.Equal(got, []Watch{touched}) {
		t.Errorf("got %v, want only %v", got, touched)
	}
}
