package home

import "testing"

func TestWithin(t *testing.T) {
	for _, c := range []struct {
		path, folder  string
		exact, folded bool
	}{
		{"/a/b", "/", true, true},
		{"/a/b", "/a/b", true, true},
		{"/a/b/c", "/a/b", true, true},
		{"/a/bc", "/a/b", false, false},
		{"/a", "/a/b", false, false},
		{"/A/É/c", "/a/é", false, true},
		{"/A/Bc", "/a/b", false, false},
	} {
		if got := within(c.path, c.folder, false); got != c.exact {
			t.Errorf("%s in %s: got %t", c.path, c.folder, got)
		}
		if got := within(c.path, c.folder, true); got != c.folded {
			t.Errorf("%s in %s, folding case: got %t", c.path, c.folder, got)
		}
	}
}
