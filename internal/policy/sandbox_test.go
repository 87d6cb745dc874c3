package policy_test

import (
	"slices"
	"strings"
	"testing"

	"picket/internal/confine/profile"
	"picket/internal/policy"
)

func (w *world) profile(p *policy.Policy, private bool) *profile.Profile {
	w.Helper()
	filled, err := p.Profile(p.Env(w.Cwd, w.Project, nil), p.Sandbox.Profiles(private)...)
	w.must(err)
	return filled
}

func TestATrustedProjectCannotLoosenTheSandbox(t *testing.T) {
	w := newWorld(t)
	w.userPolicy("[sandbox]\nmode = 'always'\ntyped = true\nprofile = 'offline'\n[[profile]]\nname = 'wide'\nwrite = ['~/other']")
	w.projectPolicy("[sandbox]\nmode = 'off'\ntyped = false\nprofile = 'wide'\nprivate_profile = 'wide'\noutside = ['gh', 'make']\nwrite = ['~/other']\nkeep_env = ['*']")
	p := w.trust()
	if s := p.Sandbox; p.Broken() || s.Mode != policy.SandboxAlways || !s.Typed || !slices.Equal(s.Outside(), []string{"gh"}) {
		t.Errorf("got %+v from %+v", s, p.Files)
	}
	for _, private := range []bool{false, true} {
		if got := w.profile(p, private); !got.Closed || got.Writes(w.path("other")) || len(got.KeepEnv) > 0 {
			t.Errorf("got %+v", got)
		}
	}
}

func TestAnUntrustedProjectTightensTheSandbox(t *testing.T) {
	w := newWorld(t)
	p := w.projectPolicy("[sandbox]\nmode = 'always'\nprivate_profile = 'readonly'\noutside = []\nhide = ['src']")
	if p.Sandbox.Mode != policy.SandboxAlways || len(p.Sandbox.Outside()) > 0 || w.profile(p, true).Writes(w.Project) {
		t.Errorf("got %+v", p.Sandbox)
	}
	if limit := w.profile(p, false).LimitOn(w.path("project/src/a.go")); limit == nil || limit.Access != profile.Hidden {
		t.Errorf("got %+v", limit)
	}
}

func TestAFallingLabelKeepsTheUsersOwnLimits(t *testing.T) {
	w := newWorld(t)
	p := w.userPolicy("[sandbox]\nprofile = 'mine'\n[[profile]]\nname = 'mine'\nhide = ['~/other']")
	if got := w.profile(p, true); !got.Closed || got.LimitOn(w.path("other/README.md")) == nil {
		t.Errorf("got %+v", got)
	}
}

func TestMistakesInTheSandboxsKeys(t *testing.T) {
	for text, want := range map[string]string{
		"[sandbox]\nprofile = 'ofline'":            `:2:1: profile cannot be "ofline"`,
		"[sandbox]\nnetwork = 'open'":              ":2:1: [sandbox] can only close the network",
		"[sandbox]\nwrite = ['~/*.txt']":           "holds a glob",
		"[[profile]]\nname = 'offline'":            "no name of its own",
		"[[profile]]\nname = 'a'\nextends = 'a'":   `:3:1: extends cannot be "a"`,
		"[[profile]]\nname = 'a'\nnetwork = 'off'": `:3:1: network cannot be "off"`,
	} {
		files := newWorld(t).userPolicy(text).Files
		if !slices.ContainsFunc(files, func(f policy.File) bool { return strings.Contains(f.Problem, want) }) {
			t.Errorf("%s: got %+v, want %q", text, files, want)
		}
	}
}
