package client

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"picket/internal/base/home"
	"picket/internal/store"
)

func TestParseTakesOnlyTheUsualSpellings(t *testing.T) {
	t.Parallel()
	for line, want := range map[string][]string{
		"make -j":                     {"", "make", "-j"},
		"-- --help":                   {"", "--help"},
		"--profile offline make":      {"offline", "make"},
		"--profile offline -- -- x":   {"offline", "--", "x"},
		"make --profile offline":      {"", "make", "--profile", "offline"},
		"--":                          nil,
		"--help":                      nil,
		"--profile offline":           nil,
		"--profile=offline make":      nil,
		"--profile a --profile b cat": nil,
	} {
		var got []string
		if profile, command, ok := parse(strings.Fields(line)); ok {
			got = append([]string{profile}, command...)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestAgreesWithTheRestOfPicket(t *testing.T) {
	t.Parallel()
	if DatabaseVariable != store.URLVariable {
		t.Errorf("got %s, want %s", DatabaseVariable, store.URLVariable)
	}
	dirs := home.Dirs{State: "/state"}
	if !home.Within(filepath.Join(dirs.State, Folder), dirs.SandboxIndexes()) {
		t.Errorf("%s is not among what the sandbox hides", Folder)
	}
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for _, folder := range []string{".git", "a/b", "a/shared/.git", "a/shared/c", "nested/.git", "nested/d"} {
		if err := os.MkdirAll(filepath.Join(root, folder), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Chmod(root+"/a/shared", 0o777|os.ModeSticky); err != nil {
		t.Fatal(err)
	}
	for _, dir := range []string{root, root + "/a/b", root + "/a/shared/c", root + "/nested/d"} {
		if got, want := projectOf(dir), home.Project(dir); got != want {
			t.Errorf("%s: got %s, want %s", dir, got, want)
		}
	}
}
