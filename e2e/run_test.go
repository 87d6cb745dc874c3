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
	w.wantIn(w.MustRun("sh", "-c", "picket stop 2>&1"), "not running")
	w.MustRun("picket", "serve", "--detach")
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
		got := w.MustRun("env", setting, "picket", "run", "--", "sh", "-c", `cat "$0"; echo ran`, file)
		if !strings.Contains(got, "ran") || strings.Contains(got, content) {
			t.Errorf("with %s, the command printed %q", c.variable, got)
		}
	}
	if got := strings.Count(w.MustRun("picket", "log"), "[sandbox: workspace]"); got != 2 {
		t.Errorf("the journal has %d commands, want 2", got)
	}
	w.MustRun("picket", "log", "verify")
}
