package undo

import (
	"os"
	"testing"
)

func TestConflictStaysUntilThePersonMakesRoom(t *testing.T) {
	r := newRig(t)
	r.sh("echo mine > notes; echo one > other")
	r.agent("echo agent > notes; echo two > other")
	call := r.lastID()
	r.sh("echo edited >> notes")
	plan, _ := r.undo(Selection{})
	r.wantIn(plan.Describe(false), "revert     other", "notes: "+changedSince)
	r.want("cat notes other", "agent\nedited\none")

	r.sh("mv notes notes.edited")
	r.undo(Selection{ID: call, Paths: []string{r.path("notes")}})
	r.want("cat notes", "mine")
}

func TestRestoreRefusesAPlanThatIsOutOfDate(t *testing.T) {
	r := newRig(t)
	r.sh("echo 1 > a; echo 1 > b")
	r.agent("rm a b")
	plan, err := r.project().Plan(Selection{}, true)
	r.must(err)
	r.wantIn(plan.Diff, "+++ undone/a", "+1")
	r.sh("echo mine > a")
	if _, err := r.project().Restore(Selection{}, plan.Token); err == nil {
		t.Error("it restored what was not shown")
	}
	r.want("cat *", "mine")
}

func TestRestoreWritesThroughNoLink(t *testing.T) {
	r := newRig(t)
	r.sh("mkdir docs ../elsewhere; echo 1 | tee docs/a soft > hard; echo kept | tee ../elsewhere/a ../s > ../h")
	want := r.tree()
	r.agent("rm -r docs soft hard; ln -s ../elsewhere docs; ln -s ../s soft; ln ../h hard")
	r.undo(Selection{})
	r.wantTree(want)

	r.agent("rm docs/a")
	r.sh("rmdir docs; ln -s ../elsewhere docs")
	plan, _ := r.undo(Selection{})
	r.wantIn(plan.Describe(false), "docs/a: "+noFolder)
	r.want("cat ../elsewhere/a ../s ../h", "kept\nkept\nkept")
}

func TestRestoreDeletesNothingUnsaved(t *testing.T) {
	r := newRig(t)
	r.settings.MaxFile = 1000
	r.agent("mkdir -p out/node_modules; echo 1 > out/node_modules/x; seq 1000 > out/large; echo 1 > out/small; " +
		"mkfifo out/pipe")
	plan, _ := r.undo(Selection{})
	r.wantIn(plan.Describe(false), "out/large: "+cannotSave)
	r.want("find out | sort", "out\nout/large\nout/node_modules\nout/node_modules/x\nout/pipe")
}

func TestOddFilesComeBack(t *testing.T) {
	r := newRig(t)
	r.sh("mkdir empty closed; : > none; seq 200000 > long; echo 1 > closed/x; chmod 555 closed; chmod 400 long; " +
		"ln -s nowhere dangling; ln none twin; echo 1 > ./-rf")
	_ = os.WriteFile(r.path("caf\xe9"), []byte("latin"), 0o644) // some file systems refuse the name
	want := r.tree()
	r.agent("chmod 755 closed; rm -rf ../project")
	r.undo(Selection{})
	r.wantTree(want)
	r.sh("chmod 755 closed")
}

func TestAnEditToolAnswersOnlyForItsFile(t *testing.T) {
	r := newRig(t)
	r.sh("echo 1 > mine")
	edit := Call{OnlyTargets: true, Targets: []Target{{Path: r.path("new/file")}}}
	r.call(edit, func() { r.sh("mkdir new; echo 1 > new/file; echo 2 > mine") })
	r.undo(Selection{})
	r.want("ls; cat mine", "mine\n2")
}

func TestWhatMayBeThePersonsGoesOnlyByItsID(t *testing.T) {
	r := newRig(t)
	r.sh("echo 1 > a; echo 1 > b")
	r.project()
	r.begin(r.session, Call{Summary: "never reports"})
	r.sh("rm a")
	r.history()
	r.restart("first")
	r.sh("rm b")
	plan, _ := r.undo(Selection{Session: true})
	r.wantIn(plan.Describe(false), "Call 1 has not reported its end", "nothing to take back")
	for _, record := range r.history() {
		plan, _ = r.undo(Selection{ID: record.ID, Paths: []string{r.path(record.Changes[0].Path)}})
		r.wantIn(plan.Describe(false), "may be your own")
	}
	r.want("cat a b", "1\n1")
}

func TestTwoSessionsAtOnceAreMarked(t *testing.T) {
	r := newRig(t)
	r.project()
	other := r.join("second")
	id := r.begin(other, Call{})
	r.agent("echo 1 > a")
	r.end(other, id)
	other.Leave()
	r.agent("echo 1 > b")
	plan, _ := r.undo(Selection{Session: true})
	r.wantIn(plan.Describe(false), "Another session worked during call 1")
}

func TestNamedPathsOutsideComeBack(t *testing.T) {
	r := newRig(t)
	r.sh("mkdir -p ../old/in; echo 1 > ../old/in/a; echo 1 > ../notes")
	r.agent("rm -r ../old; echo 2 > ../notes; echo 3 > ../new",
		Target{r.home + "/old", true}, Target{Path: r.home + "/notes"}, Target{Path: r.home + "/new"})
	r.wantIn(r.notices(), "/notes", "/old/in/a")
	r.undo(Selection{})
	r.want("cd ..; cat old/in/a notes; ls", "1\n1\nnotes\nold\nproject\nstate")

	r.begin(r.session, Call{Targets: []Target{{Path: r.home + "/notes"}}})
	r.sh("echo lost > ../notes")
	r.restart("first")
	r.undo(Selection{ID: r.lastID()})
	r.want("cat ../notes", "1")
}

func TestAnEditBetweenTwoCallsStays(t *testing.T) {
	r := newRig(t)
	r.agent("echo first > notes")
	r.sh("echo mine >> notes")
	r.agent("echo second >> notes")
	plan, _ := r.undo(Selection{Session: true})
	r.wantIn(plan.Describe(false), "notes: "+changedBetween)
	r.want("cat notes", "first\nmine")
}

func TestALossThatNoCallOwnsIsPointedTo(t *testing.T) {
	r := newRig(t)
	r.sh("echo 1 > notes")
	r.project()
	r.begin(r.session, Call{})
	r.restart("first")
	r.sh("rm notes")
	plan, _ := r.undo(Selection{})
	r.wantIn(plan.Describe(false), "What changed between calls stays")
}
