package history_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"picket/internal/base/home"
	"picket/internal/guard"
	"picket/internal/guard/status"
	"picket/internal/policy"
	"picket/internal/store"
	"picket/internal/testkit/guardtest"
)

type rig struct{ *guardtest.Rig }

func newRig(t *testing.T, policy string) *rig { return &rig{guardtest.New(t, policy)} }

const (
	neverWipe      = "[[rule]]\nid = 'no-wipe'\nverdict = 'never'\ntool = 'wipe'\n"
	ticketDetector = "[[detector]]\nid = 'ticket'\npattern = 'TKT-[0-9]{8}'\n"
	misspelt       = "\n[[rules]]\n"
)

func (r *rig) wantPolicyEntries(outcomes ...string) {
	r.Helper()
	var got []string
	for _, entry := range r.Journal() {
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
	if r.WantIn(got, want...); len(want) == 0 && got != "" {
		r.Errorf("got the notices %q, want none", got)
	}
}

func TestFaultyPolicyApprovesOneCallAtATime(t *testing.T) {
	r := newRig(t, "[[rule]]\nverdict = 'ask'\ntool = 'deploy'\nwindow = '1h'\ntrusted_parents = ['task']\n"+neverWipe)
	s, ls := r.Session("s"), guardtest.Call("bash", "command", "ls")
	r.Approve(s, guardtest.Call("deploy"), guard.ForSession)
	r.SetPolicy(misspelt)
	r.Expect(s, guardtest.Call("wipe"), guard.Block)
	nested := guardtest.Call("deploy")
	nested.Parent = "task"
	r.Expect(s, nested, guard.Ask)

	for _, call := range []guard.Request{ls, guardtest.Call("deploy"), guardtest.Call("bash", "command", "sudo ls")} {
		question := r.Expect(s, call, guard.Ask).Question
		r.WantIn(question.Text, "picket.toml:2:3")
		for _, option := range question.Options {
			if option.Choice != guard.No && option.Label != "Allow once" {
				t.Errorf("the dialog offers %q", option.Label)
			}
		}
		for _, choice := range []guard.Choice{guard.Once, guard.ForSession, guard.Always} {
			r.Approve(s, call, choice)
			r.Expect(s, call, guard.Ask)
		}
	}

	late := r.Answered(s, ls, guard.Once)
	r.Restart()
	s = r.Session("s")
	r.Expect(s, late, guard.Run)
	r.SetPolicy("")
	r.Expect(s, guardtest.Call("bash", "command", "sudo ls"), guard.Ask)
	r.SetPolicy(misspelt)
	r.Expect(s, late, guard.Ask)
}

func TestEachChangeOfPolicyIsJournalledOnce(t *testing.T) {
	r := newRig(t, neverWipe)
	meet := func() {
		t.Helper()
		r.Session("here")
		_, err := r.Open(guard.Opening{Agent: "pi", Session: "elsewhere", Cwd: r.Dirs.User}, guardtest.Pi)
		r.Must(err)
		_, err = r.FollowUserPolicy()
		r.Must(err)
	}
	meet()
	r.SetPolicy(neverWipe)
	r.Restart()
	meet()
	r.wantPolicyEntries("loaded")

	for _, text := range []string{misspelt, neverWipe + ticketDetector} {
		r.Restart()
		r.SetPolicy(text)
		meet()
	}
	r.Must(os.Remove(r.Dirs.Policy()))
	meet()
	r.wantPolicyEntries("loaded", "broken", "loaded", "removed")
	r.wantNotices(r.Session("next"), "was removed, which drops the detector ticket; drops the never rule no-wipe.")
}

func TestLossesAreToldOnceInEachOpenSessionOrElseInTheNext(t *testing.T) {
	r := newRig(t, neverWipe+ticketDetector)
	first, second := r.Session("first"), r.Session("second")
	r.wantNotices(first)
	r.SetPolicy(misspelt)
	r.wantNotices(first)
	r.SetPolicy(ticketDetector)
	for _, s := range []*guard.Session{first, second} {
		r.wantNotices(s, "drops the never rule no-wipe")
		r.wantNotices(s)
	}
	r.wantNotices(r.Session("later"))

	r.Restart()
	r.SetPolicy("")
	child, err := r.Open(guard.Opening{Agent: "pi", Session: "child", Parent: "first", Cwd: r.Project}, guardtest.Pi)
	r.Must(err)
	r.wantNotices(child)
	r.wantNotices(r.Session("next"), "drops the detector ticket")
	r.wantNotices(r.Session("last"))
}

func TestEditThatEndsAProjectsTrustTellsOfItsDetectors(t *testing.T) {
	r := newRig(t, "")
	project := home.Project(r.Project)
	write := func(text string) { r.Must(home.WriteFile(filepath.Join(project, "picket.toml"), []byte(text), 0o600)) }
	write(ticketDetector)
	s := r.Session("s")
	_, err := r.History.Trust(policy.Where{Dirs: r.Dirs, Cwd: project, Project: project})
	r.Must(err)
	r.wantNotices(s)
	write(ticketDetector + "# edited\n")
	r.wantNotices(s, "drops the detector ticket")
	r.wantPolicyEntries("loaded", "loaded", "loaded")
}

func TestOnlyTheUsersFileWithNoGoodVersionHalts(t *testing.T) {
	r := newRig(t, misspelt)
	r.Must(home.WriteFile(filepath.Join(r.Project, "picket.toml"), []byte(misspelt), 0o600))
	s := r.Session("s")
	r.WantIn(s.Brief().Halt, r.Dirs.Policy()+":2:3", "no model request is sent")
	for _, text := range []string{"defaults.mcp = 'ask'", misspelt} {
		if r.SetPolicy(text); status.Halt(s.Policy()) != nil {
			t.Errorf("%q: %v", text, status.Halt(s.Policy()))
		}
	}
}
