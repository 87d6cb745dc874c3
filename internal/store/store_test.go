package store_test

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/ncruces/go-sqlite3/driver"

	"picket/internal/hint"
	"picket/internal/store"
)

const day = 24 * time.Hour

func onDay(n int) time.Time { return time.Date(2030, time.January, n, 0, 0, 0, 0, time.UTC) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string) *store.Store {
	t.Helper()
	s, err := store.Open(dir)
	must(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

// filled returns a store in which entry n was made on day n and has the summary n.
func filled(t *testing.T, entries int) (s *store.Store, dir string) {
	t.Helper()
	dir = t.TempDir()
	var change store.Change
	for n := 1; n <= entries; n++ {
		change.Entries = append(change.Entries, store.Entry{Time: onDay(n), Kind: "call", Verdict: "never", Summary: strconv.Itoa(n)})
	}
	s = open(t, dir)
	must(t, s.Commit(change))
	return s, dir
}

// meddle runs SQL on the store's file, as another program could.
func meddle(t *testing.T, dir, statements string) {
	t.Helper()
	db, err := driver.Open(filepath.Join(dir, "picket.db"))
	must(t, err)
	defer db.Close()
	_, err = db.Exec(statements)
	must(t, err)
}

func wantVerified(t *testing.T, s *store.Store, want int64) {
	t.Helper()
	if got, err := s.Verify(); err != nil || got != want {
		t.Errorf("verify: got %d entries, %v, want %d", got, err, want)
	}
}

func wantTampered(t *testing.T, s *store.Store, want string) {
	t.Helper()
	_, err := s.Verify()
	if found, ok := errors.AsType[*store.Tampered](err); !ok || !strings.Contains(found.What, want) {
		t.Errorf("verify: got %v, want %q", err, want)
	}
}

func TestVerifyFindsTampering(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ statements, want string }{
		"edited":       {"UPDATE journal SET entry = replace(entry, 'never', 'allow') WHERE seq = 3", "entry 3 was edited"},
		"backdated":    {"UPDATE journal SET time = 0 WHERE seq = 3", "entry 3 was edited"},
		"removed":      {"DELETE FROM journal WHERE seq = 3", "entry 3 was removed"},
		"gap closed":   {"DELETE FROM journal WHERE seq = 3; UPDATE journal SET seq = seq - 1 WHERE seq > 3", "entry 3 was edited"},
		"first cut":    {"DELETE FROM journal WHERE seq = 1", "entry 1 was removed"},
		"last cut":     {"DELETE FROM journal WHERE seq = 5", "ends at entry 4"},
		"emptied":      {"DELETE FROM journal", "ends at entry 0"},
		"reordered":    {"UPDATE journal SET seq = -seq WHERE seq IN (2, 3); UPDATE journal SET seq = 5 + seq WHERE seq < 0", "entry 2 was edited, moved"},
		"appended":     {"INSERT INTO journal SELECT 6, time, entry, hash FROM journal WHERE seq = 5", "entry 6"},
		"put in front": {"INSERT INTO journal SELECT -1, time, entry, hash FROM journal WHERE seq = 5", "entry -1"},
		"head moved":   {"DELETE FROM journal WHERE seq = 5; UPDATE anchor SET (seq, hash) = (SELECT seq, hash FROM journal WHERE seq = 4) WHERE name = 'head'", "head"},
		"base moved":   {"UPDATE anchor SET (seq, hash) = (SELECT seq, hash FROM journal WHERE seq = 1) WHERE name = 'base'; DELETE FROM journal WHERE seq = 1", "base"},
		"base is head": {"DELETE FROM journal; UPDATE anchor SET (seq, hash, seal) = (SELECT seq, hash, seal FROM anchor WHERE name = 'head')", "base"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, dir := filled(t, 5)
			wantVerified(t, s, 5)
			meddle(t, dir, test.statements)
			wantTampered(t, s, test.want)
		})
	}
}

func TestLaterWorkDoesNotHideTampering(t *testing.T) {
	t.Parallel()
	s, dir := filled(t, 5)
	meddle(t, dir, "DELETE FROM journal WHERE seq = 5")
	must(t, open(t, dir).Commit(store.Change{Entries: []store.Entry{{Time: onDay(6)}}}))
	wantTampered(t, s, "entry 5 was removed")

	meddle(t, dir, "UPDATE journal SET time = 0 WHERE seq = 1")
	must(t, s.Prune(onDay(6), 90*day, 100))
	wantTampered(t, s, "entry 1 was edited")
}

func TestWalkingCrossesPages(t *testing.T) {
	t.Parallel()
	const entries = 1203
	s, _ := filled(t, entries)
	next := int64(3)
	expect := func(step int64) func(store.Entry) bool {
		return func(entry store.Entry) bool {
			if entry.Seq != next || entry.Summary != strconv.FormatInt(next, 10) {
				t.Fatalf("got %+v, want entry %d", entry, next)
			}
			next += step
			return next != 2
		}
	}
	must(t, s.After(2, expect(+1)))
	next--
	must(t, s.Before(math.MaxInt64, expect(-1)))
	if next != 2 {
		t.Errorf("the walk back stopped before entry %d, want 2", next)
	}
}

func TestRetention(t *testing.T) {
	t.Parallel()
	const entries = 1200
	for name, test := range map[string]struct {
		age         time.Duration
		limit, kept int64
	}{
		"within both": {2000 * day, entries, entries},
		"by age":      {10 * day, entries, 10},
		"by count":    {2000 * day, 7, 7},
		"everything":  {time.Hour, entries, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, _ := filled(t, entries)
			must(t, s.Prune(onDay(entries+1), test.age, test.limit))
			wantVerified(t, s, test.kept)
			must(t, s.Commit(store.Change{Entries: []store.Entry{{Time: onDay(entries + 1)}}}))
			wantVerified(t, s, test.kept+1)
			must(t, s.After(0, func(oldest store.Entry) bool {
				if want := entries - test.kept + 1; oldest.Seq != want {
					t.Errorf("got oldest entry %d, want %d", oldest.Seq, want)
				}
				return false
			}))
		})
	}
}

func TestStateOutlivesTheProcess(t *testing.T) {
	t.Parallel()
	s, dir := filled(t, 0)
	must(t, s.Commit(store.Change{Sync: true, States: []store.State{
		{Key: "kept", Value: "first"}, {Key: "kept", Value: "second"},
		{Key: "deleted", Value: "x"}, {Key: "deleted"},
		{Key: "expired", Value: "x", Expires: onDay(1)}, {Key: "live", Value: "x", Expires: onDay(3)},
	}}))
	key := s.Key("purpose")
	must(t, s.Close())

	s = open(t, dir)
	must(t, s.Prune(onDay(2), day, 1))
	got := map[string]string{}
	for _, key := range []string{"kept", "deleted", "expired", "live"} {
		var value string
		found, err := s.State(key, &value)
		must(t, err)
		if found {
			got[key] = value
		}
	}
	if diff := cmp.Diff(map[string]string{"kept": "second", "live": "x"}, got); diff != "" {
		t.Error(diff)
	}
	if !cmp.Equal(key, s.Key("purpose")) || cmp.Equal(key, s.Key("other")) || cmp.Equal(key, open(t, t.TempDir()).Key("purpose")) {
		t.Error("a key must be stable, and differ by purpose and by user")
	}
}

func TestFailedCommitLeavesNothing(t *testing.T) {
	t.Parallel()
	s, dir := filled(t, 1)
	change := store.Change{States: []store.State{{Key: "approval", Value: true}}, Entries: []store.Entry{{Time: onDay(2)}}}
	meddle(t, dir, "CREATE TRIGGER refuse BEFORE INSERT ON journal BEGIN SELECT raise(ABORT, 'no room'); END")
	if err := s.Commit(change); hint.Of(err) == "" {
		t.Errorf("got %v, want an error with a hint", err)
	}
	if found, err := s.State("approval", new(bool)); found || err != nil {
		t.Errorf("got state %v, %v, want none", found, err)
	}
	meddle(t, dir, "DROP TRIGGER refuse")
	must(t, s.Commit(change))
	wantVerified(t, s, 2)
}

func TestWritersShareOneChain(t *testing.T) {
	t.Parallel()
	const writers, each = 4, 10
	first, dir := filled(t, 0)
	var group sync.WaitGroup
	for range writers {
		s := open(t, dir)
		group.Go(func() {
			for range each {
				if err := s.Commit(store.Change{Entries: []store.Entry{{Time: onDay(1)}}}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	wantVerified(t, first, writers*each)
}

func TestEmptiedFileIsMigratedAndSaysSo(t *testing.T) {
	t.Parallel()
	s, dir := filled(t, 0)
	must(t, s.Close())
	must(t, os.Truncate(filepath.Join(dir, "picket.db"), 0))
	s = open(t, dir)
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
	s, dir := filled(t, 3)
	must(t, s.Close())
	meddle(t, dir, "DROP TABLE receipt_key; DROP TABLE spent_receipt; PRAGMA user_version = 1")
	s = open(t, dir)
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
		"newer schema": {func(t *testing.T, dir string) { meddle(t, dir, "PRAGMA user_version = 999") }, "upgrade Picket"},
		"damaged file": {overwrite("picket.db"), "move it aside"},
		"damaged key":  {overwrite("key"), "key is damaged"},
		"lost key":     {func(t *testing.T, dir string) { must(t, os.Remove(filepath.Join(dir, "key"))) }, "restore it"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, dir := filled(t, 1)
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
	_, dir := filled(t, 1)
	for _, name := range []string{"key", "picket.db", "picket.db-wal", "picket.db-shm"} {
		info, err := os.Stat(filepath.Join(dir, name))
		must(t, err)
		if mode := info.Mode().Perm(); mode != 0o600 {
			t.Errorf("%s: got mode %v, want it private", name, mode)
		}
	}
}
