package guard_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"picket/internal/base/home"
	"picket/internal/guard"
	"picket/internal/policy"
	"picket/internal/store"
)

const (
	neverWipe      = "[[rule]]\nid = 'no-wipe'\nverdict = 'never'\ntool = 'wipe'\n"
	ticketDetector = "[[detector]]\nid = 'ticket'\npattern = 'TKT-[0-9]{8}'\n"
	misspelt       = "\n[[rules]]\n"
)

func (r *rig) wantPolicyEntries(outcomes ...string) {
	r.Helper()
	var got []string
	for _, entry := range r.journal() {
		if entry.Kind == store.KindPolicy {
			got = append(got, entry.Outcome)
		}
	}
	if !slices.Equal(got, outcomes) {
		r.Errorf("the journal has %q, want %q", got, outcomes)
	}
}

func (r *rig) wantNotices(s *guard.Session, want ...string) {
	r.Helper()
	got := strings.Join(s.Brief().Notices, "\n")
	if r.wantIn(got, want...); len(want) == 0 && got != "" {
		r.Errorf("got the notices %q, want none", got)
	}
}

func TestFaultyPolicyApprovesOneCallAtATime(t *testing.T) {
	r := newRig(t, "[[rule]]\nverdict = 'ask'\ntool = 'deploy'\nwindow = '1h'\ntrusted_parents = ['task']\n"+neverWipe)
	s, ls := r.session("s"), callOf("bash", "command", "ls")
	r.approve(s, callOf("deploy"), guard.ForSession)
	r.setPolicy(misspelt)
	r.expect(s, callOf("wipe"), guard.Block)
	nested := callOf("deploy")
	nested.Parent = "task"
	r.expect(s, nested, guard.Ask)

	for _, call := range []guard.Request{ls, callOf("deploy"), callOf("bash", "command", "sudo ls")} {
		question := r.expect(s, call, guard.Ask).Question
		r.wantIn(question.Text, "picket.toml:2:3")
		for _, option := range question.Options {
			if option.Choice != guard.No && option.Label != "Allow once" {
				t.Errorf("the dialog offers %q", option.Label)
			}
		}
		for _, choice := range []guard.Choice{guard.Once, guard.ForSession, guard.Always} {
			r.approve(s, call, choice)
			r.expect(s, call, guard.Ask)
		}
	}

	late := r.answered(s, ls, guard.Once)
	r.restart()
	s = r.session("s")
	r.expect(s, late, guard.Run)
	r.setPolicy("")
	r.expect(s, callOf("bash", "command", "sudo ls"), guard.Ask)
	r.setPolicy(misspelt)
	r.expect(s, late, guard.Ask)
}

func TestEachChangeOfPolicyIsJournalledOnce(t *testing.T) {
	r := newRig(t, neverWipe)
	meet := func() {
		t.Helper()
		r.session("here")
		_, err := r.Open(guard.Opening{Agent: "pi", Session: "elsewhere", Cwd: r.Dirs.User}, piAdapter)
		r.must(err)
		_, err = r.FollowUserPolicy()
		r.must(err)
	}
	meet()
	r.setPolicy(neverWipe)
	r.restart()
	meet()
	r.wantPolicyEntries("loaded")

	for _, text := range []string{misspelt, neverWipe + ticketDetector} {
		r.restart()
		r.setPolicy(text)
		meet()
	}
	r.must(os.Remove(r.Dirs.Policy()))
	meet()
	r.wantPolicyEntries("loaded", "broken", "loaded", "removed")
	r.wantNotices(r.session("next"), "was removed, which drops the detector ticket; drops the never rule no-wipe.")
}

func TestLossesAreToldOnceInEachOpenSessionOrElseInTheNext(t *testing.T) {
	r := newRig(t, neverWipe+ticketDetector)
	first, second := r.session("first"), r.session("second")
	r.wantNotices(first)
	r.setPolicy(misspelt)
	r.wantNotices(first)
	r.setPolicy(ticketDetector)
	for _, s := range []*guard.Session{first, second} {
		r.wantNotices(s, "drops the never rule no-wipe")
		r.wantNotices(s)
	}
	r.wantNotices(r.session("later"))

	r.restart()
	r.setPolicy("")
	child, err := r.Open(guard.Opening{Agent: "pi", Session: "child", Parent: "first", Cwd: r.project}, piAdapter)
	r.must(err)
	r.wantNotices(child)
	r.wantNotices(r.session("next"), "drops the detector ticket")
	r.wantNotices(r.session("last"))
}

func TestEditThatEndsAProjectsTrustTellsOfItsDetectors(t *testing.T) {
	r := newRig(t, "")
	project := home.Project(r.project)
	write := func(text string) { r.must(home.WriteFile(filepath.Join(project, "picket.toml"), []byte(text), 0o600)) }
	write(ticketDetector)
	s := r.session("s")
	_, err := r.Trust(policy.Where{Dirs: r.Dirs, Cwd: project, Project: project})
	r.must(err)
	r.wantNotices(s)
	write(ticketDetector + "# edited\n")
	r.wantNotices(s, "drops the detector ticket")
	r.wantPolicyEntries("loaded", "loaded", "loaded")
}

func TestOnlyTheUsersFileWithNoGoodVersionHalts(t *testing.T) {
	r := newRig(t, misspelt)
	r.must(home.WriteFile(filepath.Join(r.project, "picket.toml"), []byte(misspelt), 0o600))
	s := r.session("s")
	r.wantIn(s.Brief().Halt, r.Dirs.Policy()+":2:3", "no model request is sent")
	for _, text := range []string{"defaults.mcp = 'ask'", misspelt} {
		if r.setPolicy(text); s.Halted() != nil {
			t.Errorf("%q: %v", text, s.Halted())
		}
	}
}
