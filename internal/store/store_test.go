package store_test

import (
	"crypto/rand"
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"picket/internal/base/hint"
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

// An engine makes empty places of one kind of database.
type engine func(*testing.T) place

// A place is where one store lives.
type place struct {
	open func(*testing.T) *store.Store
	// meddle runs SQL on the database, as another program could.
	meddle func(t *testing.T, statements string)
	dir    string
	// firstChain is what the names of the anchors of a lone writer's chain begin with.
	firstChain string
}

func opener(open func() (*store.Store, error)) func(*testing.T) *store.Store {
	return func(t *testing.T) *store.Store {
		t.Helper()
		s, err := open()
		must(t, err)
		t.Cleanup(func() { s.Close() })
		return s
	}
}

// suite is what must hold on every database.
func suite(t *testing.T, e engine) {
	for name, test := range map[string]func(*testing.T, engine){
		"VerifyFindsTampering":              testVerifyFindsTampering,
		"LaterWorkDoesNotHideTampering":     testLaterWorkDoesNotHideTampering,
		"WalkingCrossesPages":               testWalkingCrossesPages,
		"NewestGoesByClues":                 testNewestGoesByClues,
		"Retention":                         testRetention,
		"StateOutlivesTheProcess":           testStateOutlivesTheProcess,
		"FailedCommitLeavesNothing":         testFailedCommitLeavesNothing,
		"WritersShareOneJournal":            testWritersShareOneJournal,
		"ThirdSchemaOpensWhole":             testThirdSchemaOpensWhole,
		"AnyTextIsKept":                     testAnyTextIsKept,
		"OneOfManySpendsAReceipt":           testOneOfManySpendsAReceipt,
		"TokensAreRecordedWithTheirEntries": testTokensAreRecordedWithTheirEntries,
	} {
		t.Run(name, func(t *testing.T) { test(t, e) })
	}
}

// filled returns a store in which entry n was made on day n and has the summary n.
func filled(t *testing.T, e engine, entries int) (s *store.Store, at place) {
	t.Helper()
	at = e(t)
	var change store.Change
	for n := 1; n <= entries; n++ {
		entry := store.Entry{Time: onDay(n), Kind: "call", Verdict: "never", Summary: strconv.Itoa(n)}
		change.Entries = append(change.Entries, entry)
	}
	s = at.open(t)
	must(t, s.Commit(change))
	return s, at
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
	if found, ok := errors.AsType[*store.Tampered](err); !ok || !regexp.MustCompile(want).MatchString(found.What) {
		t.Errorf("verify: got %v, want %q", err, want)
	}
}

func testVerifyFindsTampering(t *testing.T, e engine) {
	t.Parallel()
	for name, test := range map[string]struct{ statements, want string }{
		"edited": {
			"UPDATE journal SET entry = replace(entry, 'never', 'allow') WHERE seq = 3",
			"entry 3 was edited",
		},
		"backdated": {"UPDATE journal SET time = 0 WHERE seq = 3", "entry 3 was edited"},
		"removed":   {"DELETE FROM journal WHERE seq = 3", "entry 3 was removed|before entry 4 was removed"},
		"gap closed": {
			"DELETE FROM journal WHERE seq = 3; " +
				"UPDATE journal SET seq = 3 WHERE seq = 4; " +
				"UPDATE journal SET seq = 4 WHERE seq = 5",
			"entry 3 was (edited|removed)",
		},
		"first cut": {"DELETE FROM journal WHERE seq = 1", "entry 1 was removed|before entry 2 was removed"},
		"last cut":  {"DELETE FROM journal WHERE seq = 5", "ends at entry 4|ends after 4 of the 5"},
		"emptied":   {"DELETE FROM journal", "ends at entry 0|ends after 0 of the 5"},
		"reordered": {
			"UPDATE journal SET seq = -seq WHERE seq IN (2, 3); " +
				"UPDATE journal SET seq = 5 + seq WHERE seq < 0",
			"entry 2 was .*moved",
		},
		"appended": {
			"CREATE TABLE copy AS SELECT * FROM journal WHERE seq = 5; UPDATE copy SET seq = 6; " +
				"INSERT INTO journal SELECT * FROM copy",
			"entry 6",
		},
		"put in front": {"INSERT INTO journal SELECT -1, time, entry, hash FROM journal WHERE seq = 5", "entry -1"},
		"head moved": {
			"DELETE FROM journal WHERE seq = 5; " +
				"UPDATE anchor SET (seq, hash) = (SELECT seq, hash FROM journal WHERE seq = 4) WHERE name = 'head'",
			"head",
		},
		"base moved": {
			"UPDATE anchor SET (seq, hash) = (SELECT seq, hash FROM journal WHERE seq = 1) WHERE name = 'base'; " +
				"DELETE FROM journal WHERE seq = 1",
			"base",
		},
		"base is head": {
			"DELETE FROM journal; " +
				"UPDATE anchor SET (seq, hash, seal) = (SELECT seq, hash, seal FROM anchor WHERE name = 'head') " +
				"WHERE name = 'base'",
			"base",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, at := filled(t, e, 5)
			wantVerified(t, s, 5)
			at.meddle(t, strings.ReplaceAll(test.statements, "name = '", "name = '"+at.firstChain))
			wantTampered(t, s, test.want)
		})
	}
}

func testLaterWorkDoesNotHideTampering(t *testing.T, e engine) {
	t.Parallel()
	s, at := filled(t, e, 5)
	at.meddle(t, "DELETE FROM journal WHERE seq = 5")
	must(t, at.open(t).Commit(store.Change{Entries: []store.Entry{{Time: onDay(6)}}}))
	wantTampered(t, s, "entry 5 was removed|before entry 6 was removed")

	at.meddle(t, "UPDATE journal SET time = 0 WHERE seq = 1")
	must(t, s.Prune(onDay(6), 90*day, 100))
	wantTampered(t, s, "entry 1 was edited")
}

func testWalkingCrossesPages(t *testing.T, e engine) {
	t.Parallel()
	const entries = 1203
	s, _ := filled(t, e, entries)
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

func testRetention(t *testing.T, e engine) {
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
			s, _ := filled(t, e, entries)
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

func testStateOutlivesTheProcess(t *testing.T, e engine) {
	t.Parallel()
	s, at := filled(t, e, 0)
	must(t, s.Commit(store.Change{Sync: true, States: []store.State{
		{Key: "kept", Value: "first"}, {Key: "kept", Value: "second"},
		{Key: "deleted", Value: "x"}, {Key: "deleted"},
		{Key: "expired", Value: "x", Expires: onDay(1)}, {Key: "live", Value: "x", Expires: onDay(3)},
	}}))
	key := s.Key("purpose")
	must(t, s.Close())

	s = at.open(t)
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
	stable := cmp.Equal(key, s.Key("purpose"))
	if !stable || cmp.Equal(key, s.Key("other")) || cmp.Equal(key, e(t).open(t).Key("purpose")) {
		t.Error("a key must be stable, and differ by purpose and by user")
	}
}

func testFailedCommitLeavesNothing(t *testing.T, e engine) {
	t.Parallel()
	s, at := filled(t, e, 1)
	change := store.Change{
		States:  []store.State{{Key: "approval", Value: true}},
		Entries: []store.Entry{{Time: onDay(2)}},
	}
	at.meddle(t, "CREATE UNIQUE INDEX refuse ON journal ((time - time))")
	if err := s.Commit(change); hint.Of(err) == "" {
		t.Errorf("got %v, want an error with a hint", err)
	}
	if found, err := s.State("approval", new(bool)); found || err != nil {
		t.Errorf("got state %v, %v, want none", found, err)
	}
	at.meddle(t, "DROP INDEX refuse")
	must(t, s.Commit(change))
	wantVerified(t, s, 2)
}

func testWritersShareOneJournal(t *testing.T, e engine) {
	t.Parallel()
	const writers, each = 4, 10
	first, at := filled(t, e, 0)
	var group sync.WaitGroup
	for range writers {
		s := at.open(t)
		for range each {
			group.Go(func() {
				if err := s.Commit(store.Change{Entries: []store.Entry{{Time: onDay(1)}}}); err != nil {
					t.Error(err)
				}
			})
		}
	}
	group.Wait()
	wantVerified(t, first, writers*each)
}

func testAnyTextIsKept(t *testing.T, e engine) {
	t.Parallel()
	s, _ := filled(t, e, 0)
	odd := "a\x00b é '?"
	key := odd + "\xff"
	for range 400 {
		key += rand.Text()
	}
	must(t, s.Commit(store.Change{
		States:  []store.State{{Key: key, Value: odd}},
		Entries: []store.Entry{{Time: onDay(1), Summary: odd + "\xff"}},
	}))
	var got string
	if _, err := s.State(key, &got); err != nil || got != odd {
		t.Errorf("got %q, %v", got, err)
	}
	wantVerified(t, s, 1)
}

func testOneOfManySpendsAReceipt(t *testing.T, e engine) {
	t.Parallel()
	s, at := filled(t, e, 0)
	var group sync.WaitGroup
	var spent, keyed atomic.Int32
	for range 4 {
		replica := at.open(t)
		for try := range 60 {
			group.Go(func() {
				n := try / 3
				if first, err := replica.Spend(strconv.Itoa(n), onDay(n+1)); first && err == nil {
					spent.Add(1)
				}
			})
		}
		group.Go(func() {
			key := store.ReceiptKey{Generation: 1, Created: onDay(1), Salt: rand.Text()}
			if added, err := replica.AddReceiptKey(key); added && err == nil {
				keyed.Add(1)
			}
		})
	}
	group.Wait()
	if keys, err := s.ReceiptKeys(); spent.Load() != 20 || keyed.Load() != 1 || len(keys) != 1 || err != nil {
		t.Errorf("got %d spent of 20, and %d keys added: %v, %v", spent.Load(), keyed.Load(), keys, err)
	}
	must(t, s.ForgetSpent(onDay(2)))
	for id, want := range map[string]bool{"0": true, "1": false} {
		if first, err := s.Spend(id, onDay(9)); first != want || err != nil {
			t.Errorf("receipt %s after forgetting: got %v, %v", id, first, err)
		}
	}
}

func testTokensAreRecordedWithTheirEntries(t *testing.T, e engine) {
	t.Parallel()
	s, at := filled(t, e, 0)
	other, entry := at.open(t), store.Entry{Time: onDay(1)}
	want := func(want bool) func(bool, error) {
		return func(got bool, err error) {
			t.Helper()
			if got != want || err != nil {
				t.Errorf("got %v, %v, want %v", got, err, want)
			}
		}
	}
	tokens := []store.Token{
		{ID: "1", Name: "zoé", Hash: "h", Created: onDay(1)},
		{ID: "2", Name: "ci", Hash: "i", Created: onDay(2), Expires: onDay(3)},
	}
	want(true)(s.AddToken(tokens[0], entry))
	want(true)(s.AddToken(tokens[1], entry))
	want(false)(other.AddToken(store.Token{ID: "3", Name: "ci"}, entry))
	got, err := other.Tokens()
	if diff := cmp.Diff(tokens, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
	want(true)(other.DropToken("ci", entry))
	want(false)(other.DropToken("ci", entry))
	for id, kept := range map[string]bool{"1": true, "2": false} {
		token, err := s.Token(id)
		want(kept)(token != nil, err)
	}
	must(t, s.Check())
	wantVerified(t, s, 3)
}
