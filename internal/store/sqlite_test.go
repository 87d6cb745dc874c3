package store_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3/driver"

	"picket/internal/base/hint"
	"picket/internal/store"
)

func inFolder(dir string) place {
	return place{
		dir:  dir,
		open: opener(func() (*store.Store, error) { return store.Open(dir) }),
		meddle: func(t *testing.T, statements string) {
			t.Helper()
			db, err := driver.Open(filepath.Join(dir, "picket.db"))
			must(t, err)
			defer db.Close()
			_, err = db.Exec(statements)
			must(t, err)
		},
	}
}

func filledFile(t *testing.T, entries int) (s *store.Store, dir string) {
	t.Helper()
	dir = t.TempDir()
	s, _ = filled(t, func(*testing.T) place { return inFolder(dir) }, entries)
	return s, dir
}

func TestSQLite(t *testing.T) {
	t.Parallel()
	suite(t, func(t *testing.T) place { return inFolder(t.TempDir()) })
}

func TestOnlyARemovedFileStartsAfresh(t *testing.T) {
	t.Parallel()
	s, dir := filledFile(t, 0)
	must(t, s.Close())
	must(t, os.Truncate(filepath.Join(dir, "picket.db"), 0))
	if _, err := store.Open(dir); err == nil {
		t.Fatal("an emptied file was opened")
	}
	must(t, os.Remove(filepath.Join(dir, "picket.db")))
	s = inFolder(dir).open(t)
	must(t, s.Commit(store.Change{Entries: []store.Entry{{Time: onDay(1)}}}))
	wantVerified(t, s, 2)
	must(t, s.Before(2, func(first store.Entry) bool {
		if first.Kind != store.Afresh {
			t.Errorf("got the first entry %+v, want it to tell of the removal", first)
		}
		return false
	}))
}

func TestFirstSchemaIsMigrated(t *testing.T) {
	t.Parallel()
	s, dir := filledFile(t, 3)
	must(t, s.Close())
	inFolder(dir).meddle(t, "DROP TABLE receipt_key; DROP TABLE spent_receipt; DROP TABLE token; "+
		"PRAGMA user_version = 1")
	s = inFolder(dir).open(t)
	wantVerified(t, s, 3)
	_, err := s.ReceiptKeys()
	must(t, err)
}

func TestUnusableStoreIsReportedAndKept(t *testing.T) {
	t.Parallel()
	overwrite := func(name string) func(*testing.T, string) {
		return func(t *testing.T, dir string) {
			must(t, os.WriteFile(filepath.Join(dir, name), []byte(strings.Repeat("junk", 1024)), 0o600))
		}
	}
	for name, test := range map[string]struct {
		spoil func(t *testing.T, dir string)
		want  string
	}{
		"newer schema": {
			func(t *testing.T, dir string) { inFolder(dir).meddle(t, "PRAGMA user_version = 999") },
			"upgrade Picket",
		},
		"damaged file": {overwrite("picket.db"), "move it aside"},
		"damaged key":  {overwrite("key"), "key is damaged"},
		"lost key": {
			func(t *testing.T, dir string) { must(t, os.Remove(filepath.Join(dir, "key"))) },
			"restore it",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, dir := filledFile(t, 1)
			must(t, s.Close())
			test.spoil(t, dir)
			before, err := os.ReadFile(filepath.Join(dir, "picket.db"))
			must(t, err)
			if _, err := store.Open(dir); err == nil || !strings.Contains(hint.Text(err), test.want) {
				t.Errorf("got %v, want %q", err, test.want)
			}
			if after, _ := os.ReadFile(filepath.Join(dir, "picket.db")); string(after) != string(before) {
				t.Error("the file was changed")
			}
		})
	}
}

func TestFilesArePrivate(t *testing.T) {
	t.Parallel()
	_, dir := filledFile(t, 1)
	for _, name := range []string{"key", "picket.db", "picket.db-wal", "picket.db-shm"} {
		info, err := os.Stat(filepath.Join(dir, name))
		must(t, err)
		if mode := info.Mode().Perm(); mode != 0o600 {
			t.Errorf("%s: got mode %v, want it private", name, mode)
		}
	}
}
