package e2e

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/ncruces/go-sqlite3/driver"

	"picket/internal/testkit/agenttest"
)

// meddle runs SQL on the journal's file, as another program could.
func (w world) meddle(statement string) error {
	db, err := driver.Open("file:" + filepath.Join(w.PicketHome, "picket.db") + "?_pragma=busy_timeout(60000)")
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = db.Exec(statement)
	return err
}

func TestJournal(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.SetPolicy(markerPolicy + unconfined) // the sandbox hides the journal
	followed := w.WriteFile(w.Root+"/followed", "")
	output, err := os.OpenFile(followed, os.O_WRONLY, 0)
	w.must(err)
	defer output.Close()
	ctx, stop := context.WithCancel(t.Context())
	follow := w.Command(ctx, "picket", "log", "--follow")
	follow.Stdout = output
	w.must(follow.Start())
	defer follow.Wait() //nolint:errcheck // it ends only by being killed
	defer stop()

	pi := w.RPC(agenttest.Guarded())
	// The call finds its own record, so that came first.
	w.wantIn(pi.Try(agenttest.Bash("picket log --kind call")), "allow", "bash")
	w.blocked(pi, touch("forbidden"))
	w.approve(pi, touch("risky"), "Allow once")
	pi.Try(agenttest.Write("note", "text"))
	w.WaitFor("--follow to print the last call", func() bool { return strings.Contains(w.ReadFile(followed), "write") })

	never := w.journal("--verdict", "never")[0]
	w.wantIn(never.Rules[0].Place, "picket.toml:2:")
	if never.Digest == "" || never.Project != w.Project {
		t.Errorf("got %+v", never)
	}
	for filters, want := range map[string][]string{
		"--kind call":                             {"bash run", "bash block", "bash ask", "bash run", "write run"},
		"--verdict never,ask":                     {"bash block", "bash ask", "bash run"},
		"--rule forbidden-markers":                {"bash block"},
		"--tool wr*":                              {"write run"},
		"--verdict ask --last 1":                  {"bash run"},
		"--tool write --session " + never.Session: {"write run"},
		"--session another":                       nil,
	} {
		var got []string
		for _, entry := range w.journal(strings.Fields(filters)...) {
			got = append(got, entry.Tool+" "+entry.Outcome)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s:\n%s", filters, diff)
		}
	}

	w.wantNotIn(w.MustRun("picket", "log"), "\x1b")
	term := w.Terminal("picket", "log")
	term.WaitFor("forbidden-markers")
	w.wantIn(term.StyledScreen(), "\x1b[31mstopped")

	w.MustRun("picket", "log", "verify")
	w.must(w.meddle(`UPDATE journal SET entry = replace(entry, '"never"', '"allow"')`))
	outcome := w.Run("picket", "log", "verify")
	if outcome.Status != 1 || !strings.Contains(outcome.Stdout, "was edited") {
		t.Errorf("after an edit: %v", outcome)
	}
}

func TestCallThatCannotBeRecordedDoesNotRun(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	pi := w.RPC(agenttest.Guarded())
	w.runs(pi, touch("before"))
	w.attemptWhile(pi, touch("unrecorded"), func() error {
		return w.meddle("CREATE TRIGGER refuse BEFORE INSERT ON journal BEGIN SELECT raise(ABORT, 'no room'); END")
	})
	w.wantIn(pi.Notices(), "cannot write", "disk has space")
	w.must(w.meddle("DROP TRIGGER refuse"))
	w.runs(pi, touch("repaired"))
}

func TestRemovedJournalIsNoticed(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	pi := w.RPC(agenttest.Guarded())
	w.runs(pi, touch("before"))
	w.attemptWhile(pi, touch("unrecorded"), func() error {
		database := filepath.Join(w.PicketHome, "picket.db")
		return errors.Join(os.Remove(database), os.Remove(database+"-wal"), os.Remove(database+"-shm"))
	})
	w.wantIn(pi.Notices(), "was removed or replaced", "picket stop")

	w.MustRun("picket", "stop")
	w.runs(pi, touch("afresh"))
	w.wantIn(w.MustRun("picket", "log", "verify"), "an earlier journal was removed")
}
