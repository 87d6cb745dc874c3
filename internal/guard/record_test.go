package guard_test

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/ncruces/go-sqlite3/driver"

	"picket/internal/base/hint"
	"picket/internal/guard"
	"picket/internal/store"
	"picket/internal/testkit/guardtest"
)

func TestEveryDecisionIsRecordedWithItsRule(t *testing.T) {
	r := newRig(t, deployPolicy+"[[rule]]\nid = 'no-wipes'\nverdict = 'never'\ntool = 'wipe'\n")
	s := r.Session("s")
	r.Expect(s, guardtest.Call("look"), guard.Run)
	r.Expect(s, guardtest.Call("wipe"), guard.Block)
	r.Approve(s, guardtest.Call("deploy"), guard.Once)
	r.Expect(s, guardtest.Call("deploy"), guard.Run)

	var got [][]string
	for _, entry := range r.Journal() {
		if entry.Kind == store.KindCall {
			got = append(got, []string{
				entry.Session, entry.Tool, entry.Verdict, entry.Outcome, entry.By, entry.Rules[0].ID,
			})
		}
	}
	if diff := cmp.Diff([][]string{
		{"s", "look", "allow", "run", "", "default.extension"},
		{"s", "wipe", "never", "block", "", "no-wipes"},
		{"s", "deploy", "ask", "ask", "", "deploys"},
		{"s", "deploy", "ask", "run", "once", "deploys"},
		{"s", "deploy", "ask", "run", "approval", "deploys"},
	}, got); diff != "" {
		t.Error(diff)
	}
}

func TestNothingTakesEffectUnrecorded(t *testing.T) {
	r := newRig(t, deployPolicy)
	s := r.Session("s")
	approval := r.Answered(s, guardtest.Call("deploy"), guard.ForSession)

	db, err := driver.Open(filepath.Join(r.Dirs.State, "picket.db"))
	r.Must(err)
	defer db.Close()
	_, err = db.Exec("CREATE TRIGGER refuse BEFORE INSERT ON journal BEGIN SELECT raise(ABORT, 'no room'); END")
	r.Must(err)
	for _, call := range []guard.Request{guardtest.Call("look"), approval} {
		if decision, err := s.Decide(call); hint.Of(err) == "" || decision.Outcome == guard.Run {
			t.Errorf("%s: got %q, %v, want an error with a hint", call.Tool.Name, decision.Outcome, err)
		}
	}

	_, err = db.Exec("DROP TRIGGER refuse")
	r.Must(err)
	r.Expect(s, guardtest.Call("look"), guard.Run)
	r.Expect(s, guardtest.Call("deploy"), guard.Ask)
}

func TestRetentionBoundsABusyJournal(t *testing.T) {
	r := newRig(t, "[journal]\nmax_entries = 5\n")
	for range 1000 {
		r.Must(r.Record(store.Change{Entries: []store.Entry{{Kind: store.KindCall}}}))
	}
	for deadline := time.Now().Add(time.Minute); len(r.Journal()) > 5 && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	if kept, err := r.Store.Verify(); kept != 5 || err != nil {
		t.Errorf("got %d entries, %v, want 5", kept, err)
	}
}

func TestBrokenPolicyDropsNoEntry(t *testing.T) {
	r := newRig(t, "[journal]\nretention = '999d'\nmistake = 1\n")
	r.Session("s")
	r.Clock = r.Clock.Add(200 * 24 * time.Hour)
	r.Must(r.Retention.Prune())
	if len(r.Journal()) == 0 {
		t.Error("the shipped retention was applied in place of the user's")
	}
	r.SetPolicy("")
	r.Must(r.Retention.Prune())
	if kept := r.Journal(); len(kept) != 0 {
		t.Errorf("got %v, want entries past the shipped retention gone", kept)
	}
}
