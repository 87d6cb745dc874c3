package place_test

import (
	"slices"
	"testing"

	"picket/internal/confine/profile"
	"picket/internal/guard"
)

func TestAlwaysIsOfferedOnlyWhereItQuietsTheSandbox(t *testing.T) {
	r := confinedRig(t, "[sandbox]\nread_only = ['~/frozen']", profile.Bubblewrap)
	r.shell("mkdir ../notes ../frozen; touch ../notes/a ../notes/b ../frozen/a ../.bashrc")
	s := r.suspicious()
	for _, text := range []string{
		"echo > ~/notes/a", "echo >> ~/.bashrc", "mkdir ~/new", "mkdir -p ~/deep/er && echo > ~/deep/er/a",
	} {
		r.Approve(s, command(text), guard.Always)
		r.Expect(s, command(text), guard.Run)
	}
	isAlways := func(o guard.Option) bool { return o.Choice == guard.Always }
	for _, text := range []string{
		"rm ~/notes/b", "mkdir a > ~/log", "mkdir a; echo > ~/log", "mkdir ~/frozen/new", "echo > ~/frozen/a",
		"sudo ls",
	} {
		if slices.ContainsFunc(r.Expect(s, command(text), guard.Ask).Question.Options, isAlways) {
			t.Errorf("%s: always is offered", text)
		}
	}
}
