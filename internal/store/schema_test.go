package store_test

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"picket/internal/store"
	"picket/internal/testkit/pgtest"
)

const thirdSchema = `
	CREATE TABLE journal (seq INTEGER PRIMARY KEY, time INTEGER NOT NULL, entry TEXT NOT NULL, hash BLOB NOT NULL);
	CREATE TABLE anchor (name TEXT PRIMARY KEY, seq INTEGER NOT NULL, hash BLOB NOT NULL, seal BLOB NOT NULL);
	CREATE TABLE state (key TEXT PRIMARY KEY, value BLOB NOT NULL, expires INTEGER) WITHOUT ROWID;
	CREATE INDEX state_expiry ON state (expires) WHERE expires IS NOT NULL;
	CREATE TABLE receipt_key (generation BIGINT PRIMARY KEY, created BIGINT NOT NULL,
		salt TEXT NOT NULL, public_key TEXT NOT NULL);
	CREATE TABLE spent_receipt (id TEXT PRIMARY KEY, expires BIGINT NOT NULL);
	CREATE INDEX spent_receipt_expiry ON spent_receipt (expires);
	CREATE TABLE token (id TEXT PRIMARY KEY, name TEXT NOT NULL UNIQUE, hash TEXT NOT NULL,
		created BIGINT NOT NULL, expires BIGINT NOT NULL);
	INSERT INTO receipt_key VALUES (1, 0, 'salt', 'public');
	INSERT INTO spent_receipt VALUES ('spent', 0);
	INSERT INTO token VALUES ('id', 'ana', 'hash', 0, 0);`

func keyed(key []byte, parts ...[]byte) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write(bytes.Join(parts, nil))
	return mac.Sum(nil)
}

// writeThirdSchema spells out that release's format, with none of the store's code. Of five
// entries, which opened the sessions s1 to s5, retention has taken two.
func writeThirdSchema(t *testing.T, at place) {
	t.Helper()
	master := keyed([]byte(at.dir))
	must(t, os.WriteFile(filepath.Join(at.dir, "key"), master, 0o600))
	key := keyed(master, []byte("journal"))
	number := func(n int64) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }
	script := thirdSchema + "PRAGMA user_version = 3;"
	blob := "x'%x'"
	stateKey := "label/s3"
	if at.firstChain != "" {
		script = strings.NewReplacer("INTEGER", "BIGINT", "BLOB", "BYTEA", " WITHOUT ROWID", "").Replace(thirdSchema)
		script += "CREATE TABLE schema_version (version BIGINT NOT NULL); INSERT INTO schema_version VALUES (3);"
		blob = `'\x%x'`
		stateKey = fmt.Sprintf("%x", sha256.Sum256([]byte(stateKey)))
	}
	insert := func(into string, values ...any) {
		script += fmt.Sprintf("INSERT INTO "+strings.ReplaceAll(into, "?", blob)+";", values...)
	}
	insert("state VALUES ('%s', ?, NULL)", stateKey, `"lowered"`)
	anchors := map[int64]string{2: "base", 5: "head"}
	hash := make([]byte, 32)
	for seq := int64(1); seq <= 5; seq++ {
		millis := onDay(int(seq)).UnixMilli()
		entry := fmt.Sprintf(`{"time":"2030-01-0%dT00:00:00Z","kind":"session","session":"s%[1]d"}`, seq)
		hash = keyed(key, []byte("link"), number(seq-1), hash, number(millis), []byte(entry))
		if seq > 2 {
			insert("journal VALUES (%d, %d, '%s', ?)", seq, millis, entry, hash)
		}
		if name, ok := anchors[seq]; ok {
			insert("anchor VALUES ('%s', %d, ?, ?)", name, seq, hash, keyed(key, []byte(name), number(seq), hash))
		}
	}
	at.meddle(t, script)
}

func testThirdSchemaOpensWhole(t *testing.T, e engine) {
	t.Parallel()
	at := e(t)
	writeThirdSchema(t, at)
	s := at.open(t)
	wantVerified(t, s, 3)
	add(t, s, "s6")
	wantVerified(t, s, 4)

	var got []any
	must(t, s.After(0, func(entry store.Entry) bool {
		got = append(got, entry.Seq, entry.Session)
		return true
	}))
	var label string
	_, err := s.State("label/s3", &label)
	must(t, err)
	token, err := s.Token("id")
	must(t, err)
	keys, err := s.ReceiptKeys()
	must(t, err)
	unspent, err := s.Spend("spent", onDay(1))
	must(t, err)
	const want = "[3 s3 4 s4 5 s5 6 s6] lowered ana salt false\n"
	if text := fmt.Sprintln(got, label, token.Name, keys[0].Salt, unspent); text != want {
		t.Errorf("got %s, want %s", text, want)
	}
	must(t, s.Prune(onDay(9), 90*day, 2))
	wantVerified(t, s, 2)
	at.meddle(t, "DELETE FROM journal WHERE seq = 5")
	wantTampered(t, s, "ends at entry 4|entry 5 was removed")
}

func testMigrationHidesNothing(t *testing.T, server *pgtest.Server) {
	for statements, want := range map[string]string{
		"UPDATE journal SET time = 0 WHERE seq = 4":                            "entry 4 was edited",
		"DELETE FROM journal WHERE seq = 5":                                    "ends at entry 4",
		"UPDATE anchor SET seq = 4 WHERE name = 'head'":                        "head",
		"DELETE FROM journal; DELETE FROM anchor WHERE name = 'base'":          "base",
		"INSERT INTO journal SELECT 9, time, entry, hash FROM journal LIMIT 1": "entry 6 was removed",
	} {
		at := inSchema(t.TempDir(), server.NewSchema())
		writeThirdSchema(t, at)
		at.meddle(t, statements)
		wantTampered(t, at.open(t), want)
	}

	url, stranger := server.NewSchema(), t.TempDir()
	at := inSchema(t.TempDir(), url)
	writeThirdSchema(t, at)
	must(t, os.WriteFile(filepath.Join(stranger, "key"), make([]byte, 32), 0o600))
	wantRefused(t, stranger, url, "set up with another key", server.Password)
	s := at.open(t)
	add(t, s, "new")
	wantVerified(t, s, 4)

	// Dressing the database up as it was before does not shed the newer chains.
	at.meddle(t, `DELETE FROM journal WHERE chain > 0; DROP SEQUENCE journal_seq;
		ALTER TABLE journal DROP COLUMN chain, DROP COLUMN ordinal, DROP COLUMN sightings;
		UPDATE schema_version SET version = 3;
		DELETE FROM anchor WHERE name NOT LIKE '0/%'; UPDATE anchor SET name = substr(name, 3)`)
	wantRefused(t, at.dir, url, "another key", server.Password)
}

func testMovedSessionsAreKnown(t *testing.T, server *pgtest.Server) {
	first := inSchema(t.TempDir(), server.NewSchema())
	writeThirdSchema(t, first)
	shared := first.open(t)
	must(t, shared.Bind(first.dir))
	local := inFolder(first.dir).open(t)
	other := inSchema(first.dir, server.NewSchema()).open(t)
	want := func(session string, inLocal, inShared, inOther bool) {
		t.Helper()
		for s, want := range map[*store.Store]bool{local: inLocal, shared: inShared, other: inOther} {
			if got, err := s.KeptElsewhere(session, "seen/"+session); got != want || err != nil {
				t.Errorf("%s: got %v, %v, want %v", session, got, err, want)
			}
		}
	}
	want("new", false, false, false)
	want("s4", true, false, true)

	must(t, local.Commit(store.Change{States: []store.State{{Key: "seen/mine", Value: true}}}))
	want("mine", false, true, true)
	must(t, shared.Keep("mine"))
	want("mine", true, false, true)
	must(t, local.Keep("mine"))
	want("mine", false, true, true)
}
