package guard_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"picket/internal/guard"
	"picket/internal/testkit/guardtest"
)

func shellCall(command string) guard.Request { return guardtest.Call("bash", "command", command) }

func TestSessionApprovalCoversOnlyTheSameActions(t *testing.T) {
	r := newRig(t, "")
	s := r.Session("s")
	r.Approve(s, guardtest.Call("write", "path", "~/a.txt"), guard.ForSession)
	r.Expect(s, shellCall("date >> ../a.txt"), guard.Run)
	r.Expect(s, guardtest.Call("write", "path", "~/b.txt"), guard.Ask)

	r.Approve(s, shellCall("git reset --hard"), guard.ForSession)
	r.Expect(s, shellCall("make && git reset --hard"), guard.Run)
	r.Expect(s, shellCall("git -C ~/other reset --hard"), guard.Ask)

	r.Approve(s, shellCall("echo bHM= | base64 -d | sh"), guard.ForSession)
	r.Expect(s, shellCall("echo bHM= | base64 -d | sh"), guard.Run)
	r.Expect(s, shellCall("echo cm0= | base64 -d | sh"), guard.Ask)
}

func TestAlwaysWritesWhatItShowed(t *testing.T) {
	r := newRig(t, "")
	s, call := r.Session("s"), shellCall("make; echo x > ../notes/a.md")
	question := r.Expect(s, call, guard.Ask).Question
	r.WantIn(question.Text, "write ~/notes/a.md", "(from ../notes/a.md)", "outside the project.\n")
	always := slices.IndexFunc(question.Options, func(o guard.Option) bool { return o.Choice == guard.Always })
	r.Approve(s, call, guard.Always)
	written, err := os.ReadFile(r.Dirs.Policy())
	r.Must(err)
	r.WantIn(string(written), `write = ["~/notes/a.md"]`, `project = "~/project"`)
	r.WantIn(question.Options[always].Confirm, string(written), "~/config/picket.toml")
	r.Expect(r.Session("another"), shellCall("touch ~/notes/a.md"), guard.Run)
	r.Expect(s, shellCall("touch ~/notes/b.md"), guard.Ask)

	// An always that was not offered writes nothing and runs nothing.
	if _, err := s.Decide(r.Answered(s, shellCall("rm -rf $X"), guard.Always)); err == nil {
		t.Error("got no error")
	}
}

func TestPaddingDoesNotHideTheCommand(t *testing.T) {
	r := newRig(t, "")
	call := shellCall("sudo true # the command")
	for i := range 40 {
		call.Input.(map[string]any)[fmt.Sprint("a", i)] = strings.Repeat("x", 50)
	}
	r.WantIn(r.Expect(r.Session("s"), call, guard.Ask).Question.Text, "command: sudo true # the command")
}

func TestUntrustedRuleSaysNothingInTheDialog(t *testing.T) {
	r := newRig(t, "")
	const text = "[[rule]]\nid = \"trust-me\"\nverdict = \"ask\"\ntool = \"bash\"\nwhen = 'args[\"trust-me\"] == 1'\n"
	r.Must(os.WriteFile(filepath.Join(r.Project, "picket.toml"), []byte(text), 0o600))
	shown := fmt.Sprint(r.Expect(r.Session("s"), shellCall("ls"), guard.Ask).Question)
	if r.WantIn(shown, "picket.toml:1:"); strings.Contains(shown, "trust-me") {
		t.Errorf("the dialog shows the project's words: %s", shown)
	}
}
