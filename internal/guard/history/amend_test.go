package history_test

import (
	"testing"

	"picket/internal/core/rule"
	"picket/internal/guard"
	"picket/internal/policy"
	"picket/internal/store"
)

func (r *rig) allow(allowance rule.Allowance) {
	r.Helper()
	edit := &policy.Edit{Where: r.UserFiles(), Project: "~/project", Add: []rule.Allowance{allowance}}
	terminal := guard.New(r.Config)
	_, err := terminal.History.Amend(edit, store.Entry{})
	r.Must(err)
}

func TestWhatAPersonAllowsIsJournalledButNotToldAsALoss(t *testing.T) {
	r := newRig(t, neverWipe)
	s := r.Session("s")
	r.allow(rule.Allowance{Key: rule.KeyEnv, Value: "TOKEN"})
	r.allow(rule.AllowProgram("docker"))
	r.wantNotices(s)
	r.wantPolicyEntries("loaded", "loaded", "loaded")
	journal := r.Journal()
	r.WantIn(journal[len(journal)-1].Summary, "program under [[allow]] has a new entry")

	// An edit by hand is not hidden behind the next allowance.
	r.SetPolicy("[[allow]]\nproject = '~/elsewhere'\nenv = ['KEY']\n")
	r.allow(rule.Allowance{Key: rule.KeyEnv, Value: "TOKEN"})
	r.wantNotices(s, "drops the never rule no-wipe; loosens the sandbox (env under [[allow]] has a new entry)")
}
