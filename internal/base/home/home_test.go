package home_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"picket/internal/base/hint"
	"picket/internal/base/home"
)

type env map[string]string

func (e env) get(name string) string { return e[name] }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantMode(t *testing.T, path string, want os.FileMode) {
	t.Helper()
	info, err := os.Stat(path)
	must(t, err)
	if got := info.Mode().Perm(); got != want {
		t.Errorf("%s: got mode %v, want %v", path, got, want)
	}
}

func TestFind(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		env           env
		config, state string // empty for an error
	}{
		{env{"HOME": "/h/"}, "/h/.config/picket", "/h/.local/state/picket"},
		{env{"HOME": "/h", "XDG_CONFIG_HOME": "/c", "XDG_STATE_HOME": "/s"}, "/c/picket", "/s/picket"},
		{env{"HOME": "/h", "XDG_CONFIG_HOME": "relative"}, "/h/.config/picket", "/h/.local/state/picket"},
		{env{"HOME": "/h", "XDG_STATE_HOME": "/s", "PICKET_HOME": "/p/"}, "/p", "/p"},
		{env{"HOME": "/h", "PICKET_HOME": "relative"}, "", ""},
		{env{}, "", ""},
	} {
		got, err := home.Find(test.env.get)
		if got.Config != test.config || got.State != test.state || (hint.Of(err) != "") != (test.state == "") {
			t.Errorf("%v: got %+v, %v, want %q and %q", test.env, got, err, test.config, test.state)
		}
	}
}

func TestPiAgent(t *testing.T) {
	t.Parallel()
	for set, want := range map[string]string{"": "/h/.pi/agent", "~": "/h", "~/pi": "/h/pi", "/pi": "/pi"} {
		if got := (home.Dirs{User: "/h"}).PiAgent(env{"PI_CODING_AGENT_DIR": set}.get); got != want {
			t.Errorf("%q: got %s, want %s", set, got, want)
		}
	}
}

func TestStateIsPrivate(t *testing.T) {
	t.Parallel()
	dirs := home.Dirs{State: filepath.Join(t.TempDir(), "new", "state")}
	must(t, dirs.MakeState())
	wantMode(t, dirs.State, 0o700)
	must(t, os.Chmod(dirs.State, 0o755))
	must(t, dirs.MakeState())
	wantMode(t, dirs.State, 0o700)
}

func TestSharedFolderIsRefusedAndLeftOpen(t *testing.T) {
	t.Parallel()
	dirs := home.Dirs{State: t.TempDir()}
	must(t, os.Chmod(dirs.State, os.ModeSticky|0o777))
	if err := dirs.MakeState(); hint.Of(err) == "" {
		t.Errorf("got %v, want an error with a hint", err)
	}
	wantMode(t, dirs.State, 0o777)
}

func TestProject(t *testing.T) {
	t.Parallel()
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for _, folder := range []string{"repo/.git", "repo/src", "repo/worktree/src", "plain"} {
		must(t, os.MkdirAll(filepath.Join(root, folder), 0o700))
	}
	must(t, os.WriteFile(filepath.Join(root, "repo/worktree/.git"), nil, 0o600))
	must(t, os.Symlink("repo/src", filepath.Join(root, "link")))
	for cwd, want := range map[string]string{
		"repo": "repo", "repo/src": "repo", "link": "repo",
		"repo/worktree/src": "repo/worktree", "plain": "plain",
	} {
		if got := home.Project(filepath.Join(root, cwd)); got != filepath.Join(root, want) {
			t.Errorf("%s: got %s, want %s", cwd, got, want)
		}
	}
}

func TestWriteFileLeavesOnlyTheFile(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "new", "file")
	must(t, home.WriteFile(path, []byte("a longer first text"), 0o600))
	must(t, home.WriteFile(path, []byte("second"), 0o600))
	wantMode(t, path, 0o600)
	wantMode(t, filepath.Dir(path), 0o700)
	got, err := os.ReadFile(path)
	must(t, err)
	entries, err := os.ReadDir(filepath.Dir(path))
	must(t, err)
	if string(got) != "second" || len(entries) != 1 {
		t.Errorf("got %q among %v", got, entries)
	}
}

func TestSharedFolderIsNoWorkTree(t *testing.T) {
	shared := home.Project(t.TempDir())
	cwd := filepath.Join(shared, "scratch")
	err := errors.Join(
		os.Mkdir(cwd, 0o700),
		os.Mkdir(filepath.Join(shared, ".git"), 0o700),
		os.Chmod(shared, 0o777|os.ModeSticky),
	)
	if err != nil {
		t.Fatal(err)
	}
	if got := home.Project(cwd); got != cwd {
		t.Errorf("got the project %s, want %s", got, cwd)
	}
}
