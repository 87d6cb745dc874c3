package store_test

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"picket/internal/store"
	"picket/internal/testkit/certtest"
	"picket/internal/testkit/pgtest"
)

func testThroughPgBouncer(t *testing.T, server *pgtest.Server) {
	through := server.Bouncer()
	pooled := func(t *testing.T) place {
		direct := server.NewSchema()
		at := inSchema(t.TempDir(), through(direct))
		at.meddle = inSchema(at.dir, direct).meddle
		return at
	}
	for name, test := range map[string]func(*testing.T, engine){
		"ThirdSchemaOpensWhole":             testThirdSchemaOpensWhole,
		"StateOutlivesTheProcess":           testStateOutlivesTheProcess,
		"FailedCommitLeavesNothing":         testFailedCommitLeavesNothing,
		"WritersShareOneJournal":            testWritersShareOneJournal,
		"AnyTextIsKept":                     testAnyTextIsKept,
		"OneOfManySpendsAReceipt":           testOneOfManySpendsAReceipt,
		"TokensAreRecordedWithTheirEntries": testTokensAreRecordedWithTheirEntries,
	} {
		t.Run(name, func(t *testing.T) { test(t, pooled) })
	}
	s, _ := filled(t, pooled, 5)
	must(t, s.Prune(onDay(5), 9*day, 2))
	erase(t, s)
	wantVerified(t, s, 2)
}

func testOverTLS(t *testing.T, server *pgtest.Server) {
	dir, plain := t.TempDir(), server.NewSchema()
	trusting := func(certFile string) string {
		verified := "sslmode=verify-full&sslrootcert=" + url.QueryEscape(certFile)
		return strings.Replace(plain, "sslmode=disable", verified, 1)
	}
	s := inSchema(dir, trusting(server.CertFile())+"&application_name=secured").open(t)
	add(t, s, "s")
	// The statement divides by zero unless the store's connection is encrypted.
	must(t, pgtest.Exec(plain, "SELECT 1 / count(*) FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) "+
		"WHERE ssl AND application_name = 'secured'"))

	other, _ := certtest.New(t, false)
	otherFile := filepath.Join(dir, "other.pem")
	must(t, os.WriteFile(otherFile, []byte(other), 0o600))
	wantRefused(t, dir, trusting(otherFile), "certificate", server.Password)
}

func TestStoreFollowsThePrimary(t *testing.T) {
	t.Parallel()
	first := pgtest.Start(t)
	address := first.NewSchema()
	second := first.Standby()
	at := inSchema(t.TempDir(), first.AlsoAt(address, second))
	s := at.open(t)
	entry := store.Entry{Time: onDay(1)}
	_, err := s.AddToken(store.Token{ID: "id", Name: "ana"}, entry)
	must(t, err)

	first.SwitchOverTo(second)
	_ = s.Check() // it may yet find its connection cut
	add(t, s, "after the switchover")
	wantVerified(t, s, 2)

	// Now the primary is demoted under the store's open connection, and so never hears of the revocation.
	second.SwitchOverTo(first)
	_ = s.Check()
	add(t, s, "back again")
	first.RefuseWrites()
	second.Promote()
	dropped, err := at.open(t).DropToken("ana", entry)
	if !dropped || err != nil {
		t.Fatalf("got %v, %v, want the token revoked", dropped, err)
	}
	if token, err := s.Token("id"); token != nil || err != nil {
		t.Errorf("got %v, %v, want no token", token, err)
	}
	add(t, s, "after the demotion")
	_, err = s.Verify()
	must(t, err)
}
