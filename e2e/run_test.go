package e2e

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"picket/internal/testkit/agenttest"
)

func TestRunIsJournalledWithItsCommandAndProfile(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.needBubblewrap()
	c := canaries{}
	secret := c.of("argument")

	w.MustRun("picket", "run", "--", "touch", "made")
	w.wantMade("made")
	w.wantIn(w.MustRun("picket", "run", "--profile", "offline", "--", "echo", secret), secret)

	var got []string
	for _, entry := range w.journal() {
		if entry.Sandbox != "" {
			got = append(got, strings.Join([]string{entry.Agent, entry.Sandbox, entry.Summary}, " | "))
		}
	}
	placeholder := w.placeholderIn(strings.Join(got, "\n"))
	want := []string{"run | workspace | touch made", "run | offline | echo " + placeholder}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	w.wantIn(w.MustRun("picket", "log"), "touch made [sandbox: workspace]", placeholder+" [sandbox: offline]")
	w.MustRun("picket", "log", "verify")
	w.wantCanaries(c, w.traces(), true)
}
