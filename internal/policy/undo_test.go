package policy_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"picket/internal/base/home"
	"picket/internal/policy"
)

func loadUndo(t *testing.T, users, projects string) *policy.Policy {
	t.Helper()
	root := t.TempDir()
	dirs := home.Dirs{User: root, Config: root, State: root}
	where := policy.Where{Dirs: dirs, Cwd: filepath.Join(root, "project"), Project: filepath.Join(root, "project")}
	if err := home.WriteFile(dirs.Policy(), []byte("[undo]\n"+users), 0o600); err != nil {
		t.Fatal(err)
	}
	projectFile := filepath.Join(where.Project, "picket.toml")
	if err := home.WriteFile(projectFile, []byte("[undo]\n"+projects), 0o600); err != nil {
		t.Fatal(err)
	}
	return policy.Load(where)
}

func TestUndoSettings(t *testing.T) {
	got := loadUndo(t, "max_file = '1.5 mb'\nmax_total = '2GB'\nretention = '1d'\nskip = ['dist/']", "").Undo
	want := policy.DefaultUndo()
	want.MaxFile = 1.5e6
	want.MaxTotal = 2e9
	want.Retention = 24 * time.Hour
	want.Skip = append(want.Skip, "dist")
	if !got.Equal(want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestAnUntrustedProjectCannotWeakenUndo(t *testing.T) {
	loaded := loadUndo(t, "", "enabled = false\nskip = ['src']")
	isIgnored := func(file policy.File) bool { return len(file.Ignored) > 0 }
	if !loaded.Undo.Equal(policy.DefaultUndo()) || !slices.ContainsFunc(loaded.Files, isIgnored) {
		t.Errorf("got %+v from %+v", loaded.Undo, loaded.Files)
	}
}

func TestFaultyUndoSettingsAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"max_file = '100'":       "is not a size",
		"max_project = '-1GB'":   "is not a size",
		"max_total = 'NaNGB'":    "is not a size",
		"max_files = 0":          "at least 1",
		"skip = ['/srv/data']":   "no pattern of a folder",
		"keep = ['[unfinished']": "no pattern of a folder",
	} {
		if problem := loadUndo(t, text, "").UserFile().Problem; !strings.Contains(problem, want) {
			t.Errorf("%s: got %q, want %q", text, problem, want)
		}
	}
}
