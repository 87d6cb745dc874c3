package policy_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"picket/internal/core/call"
	"picket/internal/core/rule"
	"picket/internal/policy"
)

const (
	userFile    = ".config/picket/picket.toml"
	projectFile = "project/picket.toml"

	neverMake = "[[rule]]\nid = 'no-make'\nverdict = 'never'\nrun = ['make']\n"
	ticket    = "[[detector]]\nid = 'ticket'\npattern = 'TKT-[0-9]{8}'\n"
	always    = "[sandbox]\nmode = 'always'\n"
	typo      = "[[rule]]\nverdct = 'ask'\n"
)

// watched is the policy as a process that has just started finds it.
func (w *world) watched() *policy.Policy {
	w.must(w.Dirs.MakeState())
	return policy.Watch(w.Where).Current()
}

func (w *world) save(name, text string) *policy.Policy {
	w.write(name, text)
	return w.watched()
}

func (w *world) fileOf(p *policy.Policy, name string) policy.File {
	return p.Files[slices.IndexFunc(p.Files, func(f policy.File) bool { return f.Path == w.path(name) })]
}

func (w *world) wantState(p *policy.Policy, name string, want policy.State) {
	w.Helper()
	if file := w.fileOf(p, name); file.State != want {
		w.Errorf("%s is %s (%s), want %s", name, file.State, file.Problem, want)
	}
}

func (w *world) findsTicket(p *policy.Policy) bool {
	scanner, err := p.Scanner([]byte("key"))
	w.must(err)
	findings, err := scanner.Scan("TKT-12345678")
	w.must(err)
	return len(findings) > 0
}

func TestLastGoodVersionOutlastsEveryKindOfFault(t *testing.T) {
	t.Parallel()
	writing := func(text string) func(string) error {
		return func(path string) error { return os.WriteFile(path, []byte(text), 0o600) }
	}
	for name, replace := range map[string]func(path string) error{
		"a typo":       writing(typo),
		"a late error": writing("disable = ['shell.sudo']\n[sandbox]\nmode = 'off'\n[egress]\nlisten = 'nowhere'"),
		"UTF-16":       writing("\xff\xfe#\x00"),
		"too large":    writing(strings.Repeat("#", 4<<20+1)),
		"a folder":     func(path string) error { return os.Mkdir(path, 0o700) },
		"a dead link":  func(path string) error { return os.Symlink("gone", path) },
		"a link loop":  func(path string) error { return os.Symlink(path, path) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.save(userFile, neverMake+ticket+always+oneProvider)
			w.must(os.Remove(w.path(userFile)))
			w.must(replace(w.path(userFile)))
			for _, p := range []*policy.Policy{w.watched(), w.load()} {
				w.wantState(p, userFile, policy.Stale)
				w.expect(p, "never make", "ask ls", "never cat ~/key")
				if !w.findsTicket(p) || p.Sandbox.Mode != policy.SandboxAlways || len(p.Egress.Providers) != 1 {
					t.Errorf("a detector, the mode or a provider is gone: %v, %v", p.Sandbox.Mode, p.Egress.Providers)
				}
				if len(p.Disabled) > 0 || !strings.HasPrefix(problem(p), w.path(userFile)) {
					t.Errorf("got %v disabled, and the problem %q", p.Disabled, problem(p))
				}
			}
		})
	}
}

func TestWhatCountsAsALastGoodVersion(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.watched()
	w.wantState(w.save(userFile, typo), userFile, policy.Broken)

	w.save(userFile, neverMake)
	w.must(os.Remove(w.path(userFile)))
	w.expect(w.watched(), "allow make")
	p := w.save(userFile, typo)
	w.wantState(p, userFile, policy.Broken)
	w.expect(p, "ask make")

	w.save(userFile, neverMake)
	w.save(userFile, "")
	w.wantState(w.save(userFile, neverMake+typo), userFile, policy.Broken)

	w.UserFile = w.path("candidate.toml")
	w.save("candidate.toml", neverMake)
	w.wantState(w.save("candidate.toml", typo), "candidate.toml", policy.Broken)
}

func TestFileThatIsEmptiedAtAStartIsWaitedFor(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.save(userFile, neverMake)
	w.write(userFile, "")
	time.Sleep(50 * time.Millisecond) // so that it has settled
	start := time.Now()
	w.expect(w.watched(), "allow make")
	if waited := time.Since(start); waited < 250*time.Millisecond {
		t.Errorf("the empty file was believed after %v", waited)
	}
}

func TestLastGoodVersionHasOnlyTheTrustThatItHad(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	good := "disable = ['picket.commands']\n" + neverMake + ticket
	wantTrusted := func(p *policy.Policy, want bool) {
		t.Helper()
		w.wantState(p, projectFile, policy.Stale)
		w.expect(p, "never make")
		if w.findsTicket(p) != want || (len(p.Disabled) > 0) != want {
			t.Errorf("got the detector: %t, and %v disabled; want trusted: %t", w.findsTicket(p), p.Disabled, want)
		}
	}
	w.save(projectFile, good)
	wantTrusted(w.save(projectFile, typo), false)
	if _, err := policy.Pin(w.Where); err == nil {
		t.Error("a file that does not load can be trusted")
	}

	w.write(projectFile, good)
	w.trust()
	wantTrusted(w.save(projectFile, typo), true)
	w.save(projectFile, good+"# edited\n")
	wantTrusted(w.save(projectFile, typo), false)

	w.save(projectFile, good)
	w.write(projectFile, typo)
	w.must(policy.Distrust(w.Where))
	wantTrusted(w.watched(), false)
}

func TestProjectThatTheUsersEditBreaksKeepsItsRules(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write(userFile, "[[profile]]\nname = 'build'\n")
	w.save(projectFile, neverMake+always+"profile = 'build'\noutside = []\n")
	p := w.save(userFile, "")
	w.wantState(p, projectFile, policy.Broken)
	w.expect(p, "never make", "ask ls")
	if p.Sandbox.Mode != policy.SandboxAlways || len(p.Sandbox.Outside()) > 0 {
		t.Errorf("got the mode %v, with %v outside", p.Sandbox.Mode, p.Sandbox.Outside())
	}
}

func TestGovernorFileHasALastGoodVersion(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.save(".pi/agent/governor.json", `{"defaults": {"mcp": "never"}, "freezeArguments": false}`)
	p := w.save(".pi/agent/governor.json", `{"defaults": `)
	if p.Defaults[call.MCP] != rule.DefaultNever || !p.FreezeArguments {
		t.Errorf("got %v, and freezing %t", p.Defaults, p.FreezeArguments)
	}
}

func TestLastGoodVersionIsOutOfReach(t *testing.T) {
	t.Parallel()
	for _, state := range []string{".local/state/picket", "."} {
		w := newWorld(t)
		w.Dirs.State = w.path(state)
		p := w.save(userFile, neverMake)
		copies, err := filepath.Glob(filepath.Join(w.Dirs.State, "last-good", "*"))
		if err != nil || len(copies) != 1 {
			t.Fatalf("got the copies %v, %v", copies, err)
		}
		for _, path := range []string{copies[0], filepath.Dir(copies[0])} {
			if info, err := os.Stat(path); err != nil || info.Mode().Perm()&0o077 != 0 {
				t.Errorf("%s is not private: %v", path, err)
			}
		}
		for _, command := range []string{"cat", "rm", "echo >", "cp go.mod"} {
			got := w.decide(p, "bash", map[string]any{"command": command + " " + copies[0]})
			if got.Verdict != rule.Never {
				t.Errorf("%s: got %s", command, got.Verdict)
			}
		}
	}
}

func TestWhatAnEditLoses(t *testing.T) {
	t.Parallel()
	const sandbox = "[sandbox]\n"
	loosens := func(how string) string { return "loosens the sandbox (" + how + ")" }
	edit := func(old, with string) string { return strings.Replace(neverMake, old, with, 1) }
	for _, c := range []struct{ file, before, after, want string }{
		{userFile, neverMake, "", "drops the never rule no-make"},
		{userFile, neverMake, edit("never", "ask"), "drops the never rule no-make"},
		{userFile, neverMake, edit("'make'", "'make deploy'"), "changes the never rule no-make"},
		{userFile, neverMake, neverMake + "except = ['make test']", "changes the never rule no-make"},
		{userFile, neverMake, edit("'make'", "'just', 'make'"), ""},
		{userFile, neverMake, ticket + edit("no-make", "renamed") + "reason = 'No.'", ""},
		{userFile, "\n[[rule]]\nverdict = 'never'\ntool = 'wipe'", "", "drops the never rule that began on line 2"},
		{userFile, neverMake + "tool = 'bash'", neverMake + "tool = ['shell', 'bash']", ""},
		{userFile, neverMake + "tool = ['shell', 'bash']", neverMake + "tool = 'bash'",
			"changes the never rule no-make"},
		{userFile, edit("never", "ask"), "disable = ['git.discard']", ""},
		{userFile, "", "disable = ['picket.files']", "disables the never rule picket.files"},
		{userFile, "", "[[exception]]\nrule = 'picket.files'\nwrite = ['a']",
			"adds an exception to the never rule picket.files"},
		{userFile, "defaults.mcp = 'never'", "", "drops the default never for mcp tools"},
		{userFile, ticket, "", "drops the detector ticket"},
		{userFile, ticket, strings.Replace(ticket, "8", "9", 1), "changes the detector ticket"},
		{userFile, ticket, ticket + "outcome = 'redact'", ""},
		{userFile, ticket, ticket + "outcome = 'deny'", ""},
		{userFile, ticket + "outcome = 'deny'", ticket, "changes the detector ticket"},
		{userFile, "", "disable = ['npm-token']", "disables the detector npm-token"},
		{userFile, "", "admission.detectors = ['personal']", "drops the set of detectors secrets"},
		{userFile, oneProvider, "", "drops the provider p"},
		{userFile, always, "", loosens(`mode is no longer "always"`)},
		{userFile, "", sandbox + "mode = 'off'", loosens(`mode is "off"`)},
		{userFile, sandbox + "typed = true", "", loosens("typed commands are not confined")},
		{userFile, sandbox + "hide = ['a', 'b']", sandbox + "hide = ['b']", loosens("an entry of hide is gone")},
		{userFile, "", sandbox + "write = ['~/a']", loosens("write has a new entry")},
		{userFile, "", sandbox + "outside = ['docker']", loosens("more may run outside")},
		{userFile, "", sandbox + "private_profile = 'workspace'", loosens("the network is open")},
		{userFile, sandbox + "private_profile = 'offline'", "#", loosens("the network is open")},
		{userFile, "", sandbox + "profile = 'mine'\n[[profile]]\nname = 'mine'\nnetwork = 'open'",
			loosens("the network is not filtered")},
		{userFile, sandbox + "profile = 'readonly'", sandbox + "profile = 'offline'",
			loosens("the project is writable")},
		{userFile, sandbox + "profile = 'offline'", sandbox + "network = 'closed'", ""},
		{userFile, "", always + "profile = 'readonly'\noutside = []\nhide = ['a']", ""},
		{projectFile, neverMake, "", "drops the never rule that began on line 1"},
		{projectFile, sandbox + "outside = []", "", loosens("more may run outside")},
		{projectFile, ticket, "disable = ['picket.files']\n" + sandbox + "write = ['~/a']", ""},
	} {
		w := newWorld(t)
		w.write(c.file, c.before)
		earlier := w.fileOf(w.load(), c.file)
		w.write(c.file, c.after)
		later := w.fileOf(w.load(), c.file)
		got := strings.Join(later.LostSince(earlier.Safeguards()), "; ")
		if got != c.want || earlier.FailsToLoad() || later.FailsToLoad() {
			t.Errorf("%q to %q: got %q%s%s, want %q", c.before, c.after, got, earlier.Problem, later.Problem, c.want)
		}
	}
}
