package store_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"picket/internal/base/hint"
	"picket/internal/store"
	"picket/internal/testkit/pgtest"
)

func inSchema(dir, url string) place {
	return place{
		dir:        dir,
		firstChain: "1/",
		open:       opener(func() (*store.Store, error) { return store.OpenPostgres(dir, url) }),
		meddle:     func(t *testing.T, statements string) { must(t, pgtest.Exec(url, statements)) },
	}
}

func wantRefused(t *testing.T, dir, url, want, secret string) {
	t.Helper()
	_, err := store.OpenPostgres(dir, url)
	if err == nil || !strings.Contains(hint.Text(err), want) || strings.Contains(hint.Text(err), secret) {
		t.Errorf("got %v, want %q and no password", err, want)
	}
}

// erase allows for the server's own vacuum, which can hold the table for a moment.
func erase(t *testing.T, s *store.Store) {
	t.Helper()
	err := s.Erase()
	for tries := 0; errors.Is(err, store.ErrBusy) && tries < 100; tries++ {
		time.Sleep(50 * time.Millisecond)
		err = s.Erase()
	}
	must(t, err)
}

func TestPostgreSQL(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	suite(t, func(t *testing.T) place { return inSchema(t.TempDir(), server.NewSchema()) })

	for name, test := range map[string]func(*testing.T, *pgtest.Server){
		"ReplicasShareNoLock":       testReplicasShareNoLock,
		"VerifyCoversEveryChain":    testVerifyCoversEveryChain,
		"NoChainCanBePutBack":       testNoChainCanBePutBack,
		"RetentionCoversEveryChain": testRetentionCoversEveryChain,
		"TailMissesNoLateCommit":    testTailMissesNoLateCommit,
		"MigrationHidesNothing":     testMigrationHidesNothing,
		"MovedSessionsAreKnown":     testMovedSessionsAreKnown,
		"ThroughPgBouncer":          testThroughPgBouncer,
		"OverTLS":                   testOverTLS,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, server)
		})
	}

	t.Run("ReplicasSetItUpTogether", func(t *testing.T) {
		dir, url := t.TempDir(), server.NewSchema()
		var group sync.WaitGroup
		for range 4 {
			group.Go(func() {
				if s, err := store.OpenPostgres(dir, url); err != nil {
					t.Error(err)
				} else {
					s.Close()
				}
			})
		}
		group.Wait()
	})

	t.Run("PrunedEntriesLeaveTheTablesFile", func(t *testing.T) {
		url := server.NewSchema()
		s := inSchema(t.TempDir(), url).open(t)
		fillMarked(t, s, 1, 300)
		holds := func(entry int) bool {
			must(t, pgtest.Exec(url, "CHECKPOINT"))
			// The statement divides by zero unless the file holds the entry.
			return nil == pgtest.Exec(url, "SELECT 1 / position('"+mark(entry)+
				"'::bytea IN pg_read_binary_file(pg_relation_filepath('journal')))")
		}
		must(t, s.Prune(onDay(1), day, 10))
		if !holds(200) {
			t.Fatal("the entry cannot be seen even before it is erased")
		}
		erase(t, s)
		if holds(200) || holds(290) || !holds(300) {
			t.Error("the file must hold the kept entries and no others")
		}
		wantVerified(t, s, 10)
	})

	t.Run("Refusals", func(t *testing.T) {
		dir, url, stranger := t.TempDir(), server.NewSchema(), t.TempDir()
		at := inSchema(dir, url)
		at.open(t)
		wantRefused(t, stranger, url, "copy the file `key`", server.Password)
		must(t, os.WriteFile(filepath.Join(stranger, "key"), make([]byte, 32), 0o600))
		wantRefused(t, stranger, url, "set up with another key", server.Password)
		wantRefused(t, dir, strings.Replace(url, "@", "x@", 1), "authentication failed", server.Password)
		for _, stray := range []string{"/", "#", "%", " "} {
			mistyped := strings.Replace(url, "picket:", "127.0.0.1:1"+stray+"z", 1)
			wantRefused(t, dir, mistyped, "percent-encoded", server.Password)
		}
		at.meddle(t, "UPDATE schema_version SET version = 999")
		wantRefused(t, dir, url, "upgrade Picket", server.Password)
	})

	// The suite's tests are parallel, and so wait for this one.
	t.Run("OutlivesAnOutage", func(t *testing.T) {
		s, _ := filled(t, func(t *testing.T) place { return inSchema(t.TempDir(), server.NewSchema()) }, 1)
		server.Stop()
		if first, err := s.Spend("id", onDay(1)); first || hint.Of(err) == "" {
			t.Errorf("got %v, %v, want a refusal with a hint", first, err)
		}
		if err := s.Check(); err == nil || strings.Contains(hint.Text(err), server.Password) {
			t.Errorf("got %v, want an error without the password", err)
		}
		server.Resume()
		must(t, s.Commit(store.Change{Entries: []store.Entry{{Time: onDay(2)}}}))

		server.Stop()
		server.Resume()
		time.Sleep(1100 * time.Millisecond) // after a second it pings before it trusts a connection
		wantVerified(t, s, 2)
	})
}
