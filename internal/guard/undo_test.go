package guard_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"picket/internal/guard"
	"picket/internal/testkit/guardtest"
)

// undoRig is a session with checkpoints, in a repository with two commits.
type undoRig struct {
	*rig
	session *guard.Session
}

func newUndoRig(t *testing.T, policy string) undoRig {
	r := undoRig{rig: newRig(t, policy)}
	t.Cleanup(r.KeepCheckpoints(time.Minute))
	r.sh(`git init -q -b main; printf '.env\nnode_modules\n' > .gitignore; echo 1 | tee a > b
		git add .; git commit -qm one; git commit -q --allow-empty -m two`)
	r.session = r.Session("s")
	return r
}

func (r undoRig) sh(script string) {
	r.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir = r.Project
	command.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GIT_TEMPLATE_DIR=", "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=a", "GIT_COMMITTER_NAME=a", "EMAIL=a@example.com",
	}
	if output, err := command.CombinedOutput(); err != nil {
		r.Fatalf("%s: %v\n%s", script, err, output)
	}
}

// decide sends the call again for as long as Pi would.
func (r undoRig) decide(command string) guard.Decision {
	r.Helper()
	request := guardtest.Call("bash", "command", command)
	request.CanWait = true
	for {
		decision, err := r.session.Decide(request)
		r.Must(err)
		if decision.Outcome != guard.Wait {
			return decision
		}
	}
}

// agent runs a script in a call that shows nothing of it.
func (r undoRig) agent(script string) {
	r.Helper()
	r.wantAsk("make", "")
	r.sh(script)
	_, err := r.session.Done(guard.Result{Tool: "bash"})
	r.Must(err)
}

// wantAsk checks that a command asks with these words, or with none that it runs.
func (r undoRig) wantAsk(command, words string) {
	r.Helper()
	decision := r.decide(command)
	text := ""
	if decision.Question != nil {
		text = decision.Question.Text + "\n"
	}
	if (decision.Outcome == guard.Run) != (words == "") || !strings.Contains(text, words) {
		r.Errorf("%s: got %s, want %q in:\n%s", command, decision.Outcome, words, text)
	}
}

func TestDiscardAsksOnlyAboutThePersonsWork(t *testing.T) {
	t.Parallel()
	const reset, asks = "git reset --hard", "Rule git.discard"
	const clean, cleanAll = "git clean -fd", "git clean -xfd"
	const ignoreAll = "echo '*' >> .gitignore; git commit -qam all; "
	// The person works first, then the agent, and then the person again.
	for _, c := range []struct{ person, agent, later, command, want string }{
		{command: "git status && git reset --hard && git clean -xfd; git stash clear"},
		{agent: "echo 2 > a; rm b; echo 1 | tee c > d; git add c", command: reset + "; " + clean},
		{agent: "echo 2 > a; git commit -qam own", command: reset + " HEAD~1"},
		{person: "echo 1 | tee notes > .env", agent: "echo 2 > a", command: "git checkout -- ."},
		{person: "mkdir node_modules; echo 1 > node_modules/x", command: cleanAll},
		{person: ignoreAll + "mkdir -p dist/js; echo 1 | tee dist/js/a.js > a.o", command: cleanAll},

		{person: "echo 2 > a", agent: "echo 2 > b", command: reset, want: "session: a\n"},
		{person: "echo 2 > a", agent: "echo 3 >> a", command: reset, want: "session: a\n"},
		{agent: "echo 2 > a", later: "echo 3 >> a", command: "git restore .", want: "session: a\n"},
		{person: "echo 2 > a; git add a; echo 1 > a", agent: "echo 3 > a", command: reset, want: "session: a\n"},
		{person: "echo 1 | tee notes > .env", command: clean, want: "session: notes\n"},
		{person: "echo 1 > .env", command: cleanAll, want: "session: .env\n"},
		{person: ignoreAll + "mkdir out; echo 1 | tee out/a.js > out/a.csv", command: cleanAll, want: "session: out"},
		{person: "echo 7 > notes", agent: "mv notes moved", command: clean, want: "session: moved\n"},
		{person: "echo 2 > a; git stash -q", command: "git stash clear", want: "the stashes"},
		{command: reset + " HEAD~1", want: "session: 1 commit\n"},
		{
			person:  "git branch old; git rm -q a; git commit -qm three; echo mine > a",
			command: "git checkout -f old", want: "session: a\n",
		},

		{person: "echo 1 > notes", command: "git add -A && " + reset, want: asks},
		{command: "git --work-tree=/srv reset --hard", want: asks},
		{person: "git config filter.x.clean 'touch ran'", command: reset, want: asks},
	} {
		t.Run(c.command, func(t *testing.T) {
			r := newUndoRig(t, "")
			r.sh(c.person)
			r.agent(c.agent)
			r.sh(c.later)
			r.wantAsk(c.command, c.want)
		})
	}
}

func TestWhatIsTooLargeToSaveAsks(t *testing.T) {
	r := newUndoRig(t, "[undo]\nmax_file = '1KB'\n")
	r.sh("mkdir data; seq 1000 > data/rows; echo 1 > data/small")
	r.agent("seq 1000 > own")
	for _, command := range []string{"rm data/rows", "rm -r data", "echo > data/rows", "mv a data/rows"} {
		r.wantAsk(command, "undo.too-large")
	}
	for _, command := range []string{
		"rm own data/small", "echo >> data/rows", "chmod +x data/rows", "mv data/rows rows",
		"cp a data", "wc data/rows",
	} {
		r.wantAsk(command, "")
	}
}

func TestACallAsksIfItsCheckpointFails(t *testing.T) {
	r := newUndoRig(t, "")
	obstacle := filepath.Join(r.Dirs.State, "undo")
	r.Must(os.WriteFile(obstacle, nil, 0o600))
	r.wantAsk("make", "could not save the project")
	r.Expect(r.session, guardtest.Call("read", "path", "a"), guard.Run)
	r.Must(os.Remove(obstacle))
	r.wantAsk("make", "")
}

func TestUndoCanBeSwitchedOff(t *testing.T) {
	r := newUndoRig(t, "[undo]\nenabled = false\n")
	r.agent("rm a")
	status, err := r.session.Status(nil, false)
	r.Must(err)
	r.WantIn(status, "Undo: off")
	if _, err := os.Stat(filepath.Join(r.Dirs.State, "undo")); err == nil {
		t.Error("it saved something")
	}
}

func TestTheEntryOfANoSaysWhatCouldNotBeSaved(t *testing.T) {
	r := newUndoRig(t, "[undo]\nmax_file = '1KB'")
	r.sh("head -c 5000 /dev/zero > large")
	request := guardtest.Call("bash", "command", "ls; rm large")
	request.Answer = &guard.Answer{Question: r.decide("ls; rm large").Question.ID, Choice: guard.No}
	r.Expect(r.session, request, guard.Block)
	entries := r.Journal()
	causes := entries[len(entries)-1].Causes
	if len(causes) != 1 || causes[0].Rule != "undo.too-large" || causes[0].Excerpt.Part != "large" {
		t.Errorf("got %+v", causes)
	}
}
