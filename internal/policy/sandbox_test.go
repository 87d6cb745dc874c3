package policy_test

import (
	"slices"
	"strings"
	"testing"

	"picket/internal/policy"
)

func TestATrustedProjectCannotLoosenTheSandbox(t *testing.T) {
	w := newWorld(t)
	w.userPolicy("[sandbox]\nmode = 'always'\ntyped = true")
	w.projectPolicy("[sandbox]\nmode = 'off'\ntyped = false\noutside = ['gh', 'make']")
	p := w.trust()
	s := p.Sandbox
	asTheUserSet := s.Mode == policy.SandboxAlways && s.Typed
	if p.LacksGoodVersion() || !asTheUserSet || !slices.Equal(s.Outside(), []string{"gh"}) {
		t.Errorf("got %+v from %+v", s, p.Files)
	}
}

func TestAnUntrustedProjectTightensTheSandbox(t *testing.T) {
	p := newWorld(t).projectPolicy("[sandbox]\nmode = 'always'\noutside = []")
	if p.Sandbox.Mode != policy.SandboxAlways || len(p.Sandbox.Outside()) > 0 {
		t.Errorf("got %+v", p.Sandbox)
	}
}

// Stored approvals name a rule by its digest.
func TestTheSandboxKeyLeavesARulesDigestAlone(t *testing.T) {
	const text = "[[rule]]\nverdict = 'ask'\nread = ['notes']\n"
	w := newWorld(t)
	before := w.userPolicy(text).Rules.Rules()[0]
	after := w.userPolicy(text + "sandbox = 'all'").Rules.Rules()[0]
	if after.Sandbox == "" || after.Digest != before.Digest {
		t.Errorf("got %+v, and before %+v", after, before)
	}
}

func TestMistakesInARulesSandboxKey(t *testing.T) {
	for keys, want := range map[string]string{
		"verdict = 'ask', read = ['a'], sandbox = 'yes'":                `sandbox cannot be "yes"`,
		"verdict = 'never', read = ['a'], sandbox = 'untracked'":        "applies only to",
		"delta = {trust = 'suspicious'}, read = ['a'], sandbox = 'all'": "applies only to",
		"verdict = 'ask', run = ['make'], sandbox = 'all'":              "cannot hold",
		"verdict = 'ask', read = ['a'], when = 'true', sandbox = 'all'": "cannot hold",
		"verdict = 'ask', read = ['a'], tool = 'read', sandbox = 'all'": "cannot hold",
		"verdict = 'ask', write = ['a'], sandbox = 'untracked'":         "paths under read",
	} {
		got := problem(newWorld(t).userPolicy("rule = [{" + keys + "}]"))
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", keys, got, want)
		}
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
