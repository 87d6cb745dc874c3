package store_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"picket/internal/store"
	"picket/internal/testkit/pgtest"
)

func changeOf(session string) store.Change {
	return store.Change{Entries: []store.Entry{{Time: onDay(6), Session: session}}}
}

func add(t *testing.T, s *store.Store, session string) {
	t.Helper()
	must(t, s.Commit(changeOf(session)))
}

// A gate stops the commit of an entry of the session "held" at its very end, when it has all its locks.
type gate struct {
	t    *testing.T
	conn *pgx.Conn
}

func newGate(t *testing.T, url string) gate {
	t.Helper()
	must(t, pgtest.Exec(url, `CREATE FUNCTION wait() RETURNS trigger LANGUAGE plpgsql AS
			'BEGIN PERFORM pg_advisory_xact_lock(hashtext(current_schema())); RETURN NULL; END';
		CREATE CONSTRAINT TRIGGER gate AFTER INSERT ON journal INITIALLY DEFERRED
			FOR EACH ROW WHEN (NEW.entry LIKE '%"held"%') EXECUTE FUNCTION wait()`))
	conn, err := pgx.Connect(t.Context(), url)
	must(t, err)
	t.Cleanup(func() { conn.Close(t.Context()) })
	return gate{t, conn}
}

// hold starts such a commit, and returns what lets it finish.
func (g gate) hold(s *store.Store) (finish func()) {
	g.t.Helper()
	ctx := g.t.Context()
	_, err := g.conn.Exec(ctx, "SELECT pg_advisory_lock(hashtext(current_schema()))")
	must(g.t, err)
	result := make(chan error, 1)
	go func() { result <- s.Commit(changeOf("held")) }()
	const isHeld = "SELECT EXISTS (SELECT FROM pg_locks " +
		"WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid)))"
	for held := false; !held && len(result) == 0; time.Sleep(5 * time.Millisecond) {
		must(g.t, g.conn.QueryRow(ctx, isHeld).Scan(&held))
	}
	return func() {
		g.t.Helper()
		if len(result) > 0 {
			g.t.Fatalf("the commit was not held: %v", <-result)
		}
		_, err := g.conn.Exec(ctx, "SELECT pg_advisory_unlock_all()")
		must(g.t, err)
		must(g.t, <-result)
	}
}

// twoReplicas have written the entries 1, 2 and 4 to chain 1, and 3 and 5 to chain 2.
func twoReplicas(t *testing.T, url string) (a, b *store.Store, g gate) {
	t.Helper()
	at := inSchema(t.TempDir(), url)
	a = at.open(t)
	b = at.open(t)
	g = newGate(t, url)
	add(t, a, "a")
	finish := g.hold(a)
	add(t, b, "b")
	finish()
	add(t, a, "a")
	add(t, b, "b")
	return a, b, g
}

// All that one replica does for a request gets done while another is stuck in a commit.
func testReplicasShareNoLock(t *testing.T, server *pgtest.Server) {
	a, b, g := twoReplicas(t, server.NewSchema())
	finish := g.hold(a)
	_, err := b.Token("id")
	must(t, err)
	_, err = b.ReceiptKeys()
	must(t, err)
	_, err = b.Spend("id", onDay(1))
	must(t, err)
	must(t, b.ForgetSpent(onDay(2)))
	add(t, b, "b")
	must(t, b.Commit(store.Change{States: []store.State{{Key: "k", Value: 1}}}))
	must(t, b.Check())
	must(t, b.Prune(onDay(6), day, 3))
	finish()
	wantVerified(t, a, 4)
}

func testVerifyCoversEveryChain(t *testing.T, server *pgtest.Server) {
	url := server.NewSchema()
	s, _, _ := twoReplicas(t, url)
	must(t, pgtest.Exec(url, "CREATE TABLE entries AS TABLE journal; CREATE TABLE anchors AS TABLE anchor"))
	const restore = "DELETE FROM journal; INSERT INTO journal TABLE entries; " +
		"DELETE FROM anchor; INSERT INTO anchor TABLE anchors;"
	const dropChain = "DELETE FROM journal WHERE chain = 2; DELETE FROM anchor WHERE name LIKE '2/%';"
	const swap = "UPDATE journal SET seq = -seq WHERE seq IN (3, 4); UPDATE journal SET seq = 7 + seq WHERE seq < 0"
	for _, test := range []struct{ statements, want string }{
		{"UPDATE journal SET entry = entry || ' ' WHERE seq = 3", "entry 3 was edited"},
		{"DELETE FROM journal WHERE seq = 3", "in chain 2, what came before entry 5 was removed"},
		{"DELETE FROM journal WHERE seq = 4", "chain 1 ends after 2 of the 3"},
		{swap, "entry 3 was edited, moved"},
		{"UPDATE journal SET chain = 3 - chain", "entry 1 was edited, moved"},
		{"UPDATE journal SET chain = 7 WHERE chain = 2", "not on record"},
		{"DELETE FROM journal WHERE chain = 2", "chain 2 ends after 0"},
		{dropChain, "chain 2 was removed"},
		{dropChain + "UPDATE anchor SET seq = 1 WHERE name = 'roster'", "roster"},
		{dropChain + "DELETE FROM anchor WHERE name = 'roster'", "roster"},
	} {
		must(t, pgtest.Exec(url, restore))
		wantVerified(t, s, 5)
		must(t, pgtest.Exec(url, test.statements))
		wantTampered(t, s, test.want)
	}
	must(t, pgtest.Exec(url, restore+dropChain))
	add(t, s, "later")
	wantTampered(t, s, "chain 2 was removed")
}

// Each copy is one that Picket sealed, and entries that are newer stay in another chain.
func testNoChainCanBePutBack(t *testing.T, server *pgtest.Server) {
	url := server.NewSchema()
	at := inSchema(t.TempDir(), url)
	a := at.open(t)
	b := at.open(t)
	g := newGate(t, url)
	add(t, a, "a")
	at.meddle(t, "CREATE TABLE one_chain AS TABLE anchor")
	finish := g.hold(a)
	add(t, b, "b")
	finish()
	at.meddle(t, "CREATE TABLE two_chains AS TABLE anchor")
	add(t, b, "to be removed")
	add(t, a, "a")
	wantVerified(t, a, 5)

	const lost = "chain 2 has lost entries that were there before entry 5"
	at.meddle(t, `DELETE FROM journal WHERE seq = 4; DELETE FROM anchor WHERE name = '2/head';
		INSERT INTO anchor SELECT * FROM two_chains WHERE name = '2/head'`)
	wantTampered(t, a, lost)

	// It does not heal when the chain grows again, even under the same number and out of sight of entry 5.
	at.meddle(t, `SELECT setval('journal_seq', 3);
		CREATE TABLE hidden AS SELECT * FROM anchor WHERE name = '1/head'; DELETE FROM anchor WHERE name = '1/head'`)
	add(t, b, "in its place")
	at.meddle(t, "INSERT INTO anchor TABLE hidden")
	wantTampered(t, a, lost)

	at.meddle(t, `DELETE FROM journal WHERE chain = 2; DELETE FROM anchor WHERE name = 'roster' OR name LIKE '2/%';
		INSERT INTO anchor SELECT * FROM one_chain WHERE name = 'roster'`)
	wantTampered(t, a, lost)

	at.meddle(t, "UPDATE journal SET sightings = NULL")
	wantTampered(t, a, "entry 5 was edited")
}

func testRetentionCoversEveryChain(t *testing.T, server *pgtest.Server) {
	url := server.NewSchema()
	s, _, _ := twoReplicas(t, url)
	// A gap in the numbers is no entries.
	must(t, pgtest.Exec(url, "SELECT setval('journal_seq', 1000)"))
	add(t, s, "a")
	must(t, s.Prune(onDay(6), day, 4))
	wantVerified(t, s, 4)

	// Made to look the oldest, a chain's last entry must not take that chain with it.
	must(t, pgtest.Exec(url, "UPDATE journal SET seq = 1 WHERE seq = 5"))
	must(t, s.Prune(onDay(6), day, 3))
	wantTampered(t, s, "chain 2")
	must(t, pgtest.Exec(url, "UPDATE journal SET seq = 5 WHERE seq = 1"))
	must(t, s.Prune(onDay(9), day, 100))
	wantVerified(t, s, 0)
}

func testTailMissesNoLateCommit(t *testing.T, server *pgtest.Server) {
	a, b, g := twoReplicas(t, server.NewSchema())
	tail := b.Tail(3)
	want := func(want string) {
		t.Helper()
		var got strings.Builder
		must(t, tail.Next(func(entry store.Entry) bool {
			fmt.Fprint(&got, entry.Seq, " ")
			return true
		}))
		if got.String() != want {
			t.Errorf("got the entries %q, want %q", &got, want)
		}
	}
	want("4 5 ")
	finish := g.hold(a)
	add(t, b, "b")
	want("7 ")
	finish()
	add(t, b, "b")
	want("6 8 ")
	want("")
}
