package guard_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"picket/internal/guard"
)

func shellCall(command string) guard.Request { return callOf("bash", "command", command) }

func TestSessionApprovalCoversOnlyTheSameActions(t *testing.T) {
	r := newRig(t, "")
	s := r.session("s")
	r.approve(s, callOf("write", "path", "~/a.txt"), guard.ForSession)
	r.expect(s, shellCall("date >> ../a.txt"), guard.Run)
	r.expect(s, callOf("write", "path", "~/b.txt"), guard.Ask)

	r.approve(s, shellCall("git reset --hard"), guard.ForSession)
	r.expect(s, shellCall("make && git reset --hard"), guard.Run)
	r.expect(s, shellCall("git -C ~/other reset --hard"), guard.Ask)

	r.approve(s, shellCall("echo bHM= | base64 -d | sh"), guard.ForSession)
	r.expect(s, shellCall("echo bHM= | base64 -d | sh"), guard.Run)
	r.expect(s, shellCall("echo cm0= | base64 -d | sh"), guard.Ask)
}

func TestAlwaysWritesWhatItShowed(t *testing.T) {
	r := newRig(t, "")
	s, call := r.session("s"), shellCall("make; echo x > ../notes/a.md")
	question := r.expect(s, call, guard.Ask).Question
	r.wantIn(question.Text, "write "+filepath.Join(filepath.Dir(r.project), "notes/a.md"), "(from ../notes/a.md)")
	always := slices.IndexFunc(question.Options, func(o guard.Option) bool { return o.Choice == guard.Always })
	r.approve(s, call, guard.Always)
	written, err := os.ReadFile(r.Dirs.Policy())
	r.must(err)
	r.wantIn(string(written), `write = ["~/notes/**"]`)
	r.wantIn(question.Options[always].Confirm, string(written), r.Dirs.Policy())
	r.expect(r.session("another"), shellCall("touch ~/notes/b.md"), guard.Run)

	// An always that was not offered writes nothing and runs nothing.
	if _, err := s.Decide(r.answered(s, shellCall("rm -rf $X"), guard.Always)); err == nil {
		t.Error("got no error")
	}
}

func TestPaddingDoesNotHideTheCommand(t *testing.T) {
	r := newRig(t, "")
	call := shellCall("sudo true # the command")
	for i := range 40 {
		call.Input.(map[string]any)[fmt.Sprint("a", i)] = strings.Repeat("x", 50)
	}
	r.wantIn(r.expect(r.session("s"), call, guard.Ask).Question.Text, "command: sudo true # the command")
}

func TestUntrustedRuleSaysNothingInTheDialog(t *testing.T) {
	r := newRig(t, "")
	const text = "[[rule]]\nid = \"trust-me\"\nverdict = \"ask\"\ntool = \"bash\"\nwhen = 'args[\"trust-me\"] == 1'\n"
	r.must(os.WriteFile(filepath.Join(r.project, "picket.toml"), []byte(text), 0o600))
	shown := fmt.Sprint(r.expect(r.session("s"), shellCall("ls"), guard.Ask).Question)
	if r.wantIn(shown, "picket.toml:1:"); strings.Contains(shown, "trust-me") {
		t.Errorf("the dialog shows the project's words: %s", shown)
	}
}
