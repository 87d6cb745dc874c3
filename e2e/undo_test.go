package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"picket/internal/testkit/agenttest"
	"picket/internal/undo"
)

// personsWork is a repository with a branch and a stash, and dirty, untracked and ignored files.
const personsWork = `git init -q -b main; git config user.name a; git config user.email a@example.com
	printf '.env\n*.db\n' > .gitignore; mkdir src drafts; echo old | tee src/a.txt > src/b.txt
	git add .; git commit -qm one
	git checkout -qb topic; echo topic > topic.txt; git add .; git commit -qm topic; git checkout -q main
	echo stashed > src/b.txt; git stash -q
	echo 'old, and mine' > src/a.txt; echo draft > drafts/one; ln -s one drafts/latest; chmod 750 drafts/one
	echo notes > notes.md; echo MODE=dev > .env; seq 50000 > app.db
	echo 'git reset -q --hard' > reset.sh; echo 'git clean -qxfd' > clean.sh; echo 'git branch -D topic' > drop.sh
	echo 'git stash drop; git reflog expire --expire=now --all; git gc -q --prune=now' > prune.sh
	echo 'rm -rf .git/objects/* .git/refs/* .git/logs .git/index' > empty.sh`

// everything prints each file's mode and bytes, and git's whole history.
const everything = `find . -name .git -prune -o -printf '%p %y %m %l\n' -type f -exec sha256sum {} + | sort
	git fsck --no-dangling; git for-each-ref; git log --all --format=%H
	git stash list; git stash show -p; git ls-files -s`

func (w world) asPerson(text string) string {
	w.tb.Helper()
	return w.MustRun("sh", "-ec", text)
}

func (w world) wantEverything(want string) {
	w.tb.Helper()
	if got := w.asPerson(everything); got != want {
		w.tb.Fatalf("got the project:\n%s\nwant:\n%s", got, want)
	}
}

// A loss is a command, or else a file that is overwritten.
type loss struct {
	command, file string
	notice        string // what the person is told of
}

func losses() []loss {
	return []loss{
		{command: "rm -r drafts", notice: "drafts/one"},
		{command: "git checkout src/a.txt", notice: "src/a.txt"},
		{file: "notes.md", notice: "notes.md"},
		{file: ".env", notice: ".env"},
		{command: "rm app.db", notice: "app.db"},
		{command: "git stash drop", notice: "a stash"},
		{command: "sh prune.sh", notice: "a stash"},
		{command: "sh drop.sh", notice: "the branch topic"},
		{command: "sh clean.sh", notice: "clean.sh"},
		{command: "sh empty.sh", notice: "the branch main"},
		// The person has been told of these files.
		{command: "sed -i s/old/new/ src/*.txt; false"},
		{command: "sh reset.sh"},
	}
}

// undoEveryLoss has an agent cause each loss, and takes it back. Cause returns what the model was told.
// It leaves out the files that the agent refuses to write.
func (w world) undoEveryLoss(want string, cause func(loss) string, refused ...string) {
	w.tb.Helper()
	for _, loss := range losses() {
		if slices.Contains(refused, loss.file) {
			continue
		}
		told := cause(loss)
		if w.Run("sh", "-ec", everything).Stdout == want {
			w.tb.Fatalf("%+v lost nothing: %s", loss, told)
		}
		w.MustRun("picket", "undo", "--yes")
		w.wantEverything(want)
	}
}

func TestEveryLossInPiComesBack(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.asPerson(personsWork)
	want := w.asPerson(everything)
	pi := w.RPC(agenttest.Guarded())
	w.undoEveryLoss(want, func(loss loss) string {
		call := agenttest.Bash(loss.command)
		if loss.file != "" {
			call = agenttest.Write(loss.file, "MODE=gone\n")
		}
		told := pi.Try(call)
		w.wantIn(pi.Notices(), loss.notice)
		return told
	})

	w.approveCall(pi, agenttest.Bash("rm -rf .git"))
	w.wantNotMade(".git/HEAD", ".git/objects") // the sandbox holds the config and the hooks in place
	w.wantIn(w.asPerson("cd src; picket undo --yes"), "bring back .git/HEAD")
	w.wantEverything(want)
}

func (w world) approveCall(pi *agenttest.Session, call agenttest.Call) agenttest.Dialog {
	w.tb.Helper()
	pi.Attempt(call)
	dialog := pi.Dialog()
	dialog.Choose("Allow once")
	pi.Settle()
	return dialog
}

func TestUndoIsForThePerson(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.asPerson(personsWork)
	want := w.asPerson(everything)
	outside := w.WriteFile(w.Home+"/todo.txt", "mine")
	pi := w.RPC(agenttest.Guarded())

	w.wantIn(w.approveCall(pi, agenttest.Bash("git reset --hard")).Shown, "not made by this session: src/a.txt")
	pi.Try(agenttest.Write("src/b.txt", "own\n"))
	w.wantIn(pi.Try(agenttest.Bash("git reset --hard")), "HEAD is now at")
	w.approveCall(pi, agenttest.Write(outside, "gone"))
	w.wantIn(pi.Try(agenttest.Bash("picket undo --yes")), "picket.commands")
	try := w.WriteFile(w.Temp+"/try.sh", "picket undo --yes")
	w.wantIn(pi.Try(agenttest.Bash("sh "+try)), "only for a person")

	answered := pi.Send(object{"type": "prompt", "message": "/picket undo"})
	dialog := pi.Dialog()
	w.wantFile(outside, "gone")
	dialog.Confirm(true)
	answered()
	w.wantFile(outside, "mine")
	pi.Try(agenttest.Read("notes.md"))
	w.wantIn(w.lastRequest(), "has taken back changes", "todo.txt")
	w.wantIn(pi.Slash("/picket all"), "files and folders are saved", "node_modules")

	w.wantIn(w.MustRun("picket", "undo", "--session", "--diff"), "-old\n+old, and mine")
	w.wantIn(w.Pipe("n\n", "picket", "undo", "--session").String(), "Nothing was changed", "exit status 1")
	w.wantFile("src/a.txt", "old\n")
	w.wantIn(w.Pipe("y\n", "picket", "undo", "--session").Stdout, "Taken back")
	w.wantEverything(want)

	var first undo.Record
	line, _, _ := strings.Cut(w.MustRun("picket", "undo", "--list", "--json"), "\n")
	w.must(json.Unmarshal([]byte(line), &first))
	if !first.Undone || first.Summary != "bash git reset --hard" || first.Changes[0].Path != "src/a.txt" {
		t.Errorf("got %+v first in the list", first)
	}
	w.wantIn(w.MustRun("picket", "log", "--kind", "undo"), "a person took changes back")
}

func TestTheSandboxHidesTheCheckpoints(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.Need("bwrap", "install bubblewrap")
	w.SetPolicy("[sandbox]\nmode = 'always'\n")
	w.WriteFile("notes.md", "mine")
	w.WriteFile("try.sh", "echo tried; unset PI_SESSION_ID; picket undo --yes; ls "+w.PicketHome+"/undo")
	pi := w.RPC(agenttest.Guarded())
	pi.Try(agenttest.Bash("rm notes.md"))
	told := pi.Try(agenttest.Bash("sh try.sh"))
	w.wantIn(told, "tried")
	w.wantNotIn(told, ".db")
	w.wantNotMade("notes.md")
	w.MustRun("picket", "undo", "--yes")
	w.wantFile("notes.md", "mine")
}
