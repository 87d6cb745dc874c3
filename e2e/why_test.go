package e2e

import (
	"testing"

	"picket/internal/store"
	"picket/internal/testkit/agenttest"
)

func TestWhyAndLogSayHowFarBackTheyLook(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	db, err := store.Open(w.PicketHome)
	if err != nil {
		t.Fatal(err)
	}
	entries := make([]store.Entry, 50_001)
	entries[0] = store.Entry{
		Kind: store.KindCall, Project: w.Path("."), Tool: "bash", Summary: "make release",
		Verdict: "never", Outcome: "block", Causes: []store.Cause{{Rule: "releases", Reason: "They come from CI."}},
	}
	err = db.Commit(store.Change{Entries: entries})
	db.Close()
	if err != nil {
		t.Fatal(err)
	}

	w.wantIn(w.MustRun("picket", "why"), "nothing in ~/project since", "newest 50,000", "picket log -n 50")
	w.wantIn(w.MustRun("picket", "log", "--here"), "no entries in ~/project since", "-n N looks further back")
	w.wantIn(w.MustRun("picket", "log", "--here", "-n", "50"), "e1 ", "make release")
	w.wantIn(w.MustRun("picket", "why", "e1"), "They come from CI.")
}
