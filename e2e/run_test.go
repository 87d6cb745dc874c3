package e2e

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"picket/internal/testkit/agenttest"
)

// noHost keeps picket run in its own process, from which it asks the daemon.
const noHost = "ulimit -t 999; "

func TestRunIsJournalledWithItsCommandAndProfile(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.needBubblewrap()
	c := canaries{}
	secret := c.of("argument")

	w.MustRun("picket", "run", "--", "touch", "made")
	w.wantMade("made")
	w.wantIn(w.MustRun("sh", "-c", "picket stop 2>&1"), "not running")
	w.MustRun("picket", "serve", "--detach")
	w.wantIn(w.MustRun("sh", "-c", noHost+`picket run --profile offline -- echo "$0"`, secret), secret)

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

func TestRunGoesByItsOwnFoldersAndNotTheDaemons(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.needBubblewrap()
	w.MustRun("picket", "serve", "--detach")
	const content = "what the sandbox hides"
	// Each file is hidden only through the variable, which names the folder.
	for _, c := range []struct{ variable, folder, file string }{
		{"HOME", "other", ".ssh/id_rsa"},
		{"CODEX_HOME", "caf\xe9", "auth.json"},
	} {
		file := w.WriteFile(c.folder+"/"+c.file, content)
		setting := c.variable + "=" + w.Path(c.folder)
		for _, before := range []string{"", noHost} {
			got := w.MustRun("env", setting, "sh", "-c", before+`picket run -- sh -c 'cat "$0"; echo ran' "$0"`, file)
			if !strings.Contains(got, "ran") || strings.Contains(got, content) {
				t.Errorf("with %s%s, the command printed %q", before, c.variable, got)
			}
		}
	}
	if got := strings.Count(w.MustRun("picket", "log"), "[sandbox: workspace]"); got != 4 {
		t.Errorf("the journal has %d commands, want 4", got)
	}
	w.MustRun("picket", "log", "verify")
}
