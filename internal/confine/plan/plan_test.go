package plan

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"picket/internal/confine/profile"
	"picket/internal/core/action"
)

// A site is a project in a throw-away home. Its commands are planned, never run.
type site struct {
	*testing.T
	Command
}

func newSite(t *testing.T, script string, limits ...profile.Limit) *site {
	s := &site{T: t}
	user, err := filepath.EvalSymlinks(t.TempDir())
	s.must(err)
	s.Dir = filepath.Join(user, "project")
	s.must(os.Mkdir(s.Dir, 0o755))
	s.Env = map[string]string{"HOME": user, "PATH": "/usr/bin:/bin", "GIT_CONFIG_NOSYSTEM": "1"}
	for _, limit := range limits {
		for i, glob := range limit.Paths {
			limit.Paths[i].Base = s.path(glob.Base)
		}
	}
	s.Profile = profile.Profile{
		Name: "test", Project: s.Dir, Home: user, Writable: []string{s.Dir}, Limits: limits, IndexDir: user + "/index",
	}
	s.shell(script)
	return s
}

// limit takes a path from the project, and the components after it.
func limit(access profile.Access, base string, rest ...string) profile.Limit {
	return profile.Limit{Access: access, Paths: []action.Glob{{Base: base, Rest: rest}}}
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) path(name string) string { return filepath.Join(s.Dir, name) }

func (s *site) shell(script string) {
	s.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir = s.Dir
	command.Env = (&Plan{Env: s.Env}).Environ()
	if out, err := command.CombinedOutput(); err != nil {
		s.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func (s *site) plan() *Plan {
	s.Helper()
	p, err := New(&s.Command, OpenIndex(&s.Profile), Options{})
	s.must(err)
	return p
}

func (s *site) expect(p *Plan, want profile.Access, names ...string) {
	s.Helper()
	for _, name := range names {
		if got := p.Access(s.path(name)); got != want {
			s.Errorf("%s has the access %d, want %d", name, got, want)
		}
	}
}

func TestMountsMarkWhereTheAccessChanges(t *testing.T) {
	keys := limit(profile.Hidden, "link", "**")
	keys.Except = []action.Glob{{Base: "/", Rest: []string{"**", "*.pub"}}}
	s := newSite(t, "mkdir -p a/keys; touch a/keys/id; ln -s a/keys link", keys)
	s.shell("touch a/keys/id.pub; ln -s id a/keys/false.pub")
	p := s.plan()
	want := []Mount{
		{Path: s.Dir, Access: profile.Writable, Dir: true},
		{Path: s.path("a/keys"), Access: profile.Hidden, Dir: true},
		{Path: s.path("a/keys/id.pub"), Access: profile.Writable},
	}
	if !slices.Equal(p.Mounts, want) || !slices.Equal(p.Pins, []string{s.path("a")}) {
		t.Errorf("got the mounts %+v and the pins %q", p.Mounts, p.Pins)
	}
	if p.Outdated() {
		t.Error("a fresh plan is outdated")
	}
	s.shell("rm a/keys/id.pub")
	if !p.Outdated() {
		t.Error("the plan outlasts one of its mounts")
	}
}

func TestTheIndexFollowsTheProject(t *testing.T) {
	s := newSite(t, "mkdir -p a node_modules; touch a/.env node_modules/.env", limit(profile.Hidden, ".", "**", ".env"))
	s.expect(s.plan(), profile.Writable, "node_modules/.env")
	s.shell("mkdir a/b; touch a/b/.env")
	s.expect(s.plan(), profile.Hidden, "a/.env", "a/b/.env")
	if stored := OpenIndex(&s.Profile).Found; len(stored) != 2 {
		t.Errorf("the index holds %q", stored)
	}
	s.shell(`for file in ../index/*; do echo damaged > "$file"; done`)
	s.expect(s.plan(), profile.Hidden, "a/.env", "a/b/.env")
}

func TestThePlanHeedsGit(t *testing.T) {
	dotenv := limit(profile.Hidden, ".", "**", "*.env")
	dotenv.SparesTracked = true
	s := newSite(t, "git init -q; git config core.hooksPath hooks; touch a.env b.env; git add a.env", dotenv)
	p := s.plan()
	s.expect(p, profile.Writable, "a.env", ".git/HEAD")
	s.expect(p, profile.Hidden, "b.env")
	s.expect(p, profile.ReadOnly, ".git/config", ".git/hooks/pre-push", "hooks/pre-push")
	file, text := p.GitExclude()
	if file != s.path(".git/info/exclude") || !strings.HasSuffix(string(text), "\n/b.env\n") {
		t.Errorf("got %s with %q", file, text)
	}
}

func TestSweepLosesNothing(t *testing.T) {
	s := newSite(t, "mkdir real; ln -s real link; echo old > rules.set-aside",
		limit(profile.ReadOnly, "rules"), limit(profile.ReadOnly, "link", "**"))
	p := s.plan()
	if notes := Sweep(p.Watches); notes != nil {
		t.Errorf("with nothing changed, got %q", notes)
	}
	s.shell("echo new > rules; rm link; mkdir link")
	if notes := Sweep(p.Watches); len(notes) != 2 {
		t.Errorf("got %q", notes)
	}
	s.shell(`test ! -e rules; grep -q old rules.set-aside; grep -q new rules.set-aside-2
		test -d link.set-aside; test "$(readlink link)" = real`)
}

func TestASweepThatTrustsTheKernelMissesNothing(t *testing.T) {
	s := newSite(t, "for n in $(seq 200); do mkdir -p $n/nested; done",
		limit(profile.ReadOnly, ".", "**", "nested", "hooks", "run"))
	index := OpenIndex(&s.Profile)
	index.Follow()
	for script, want := range map[string]int{
		"touch 1/other": 0,
		"mkdir 2/nested/hooks; touch 2/nested/hooks/run":              1,
		"mkdir -p new/hooks; touch new/hooks/run; mv -T new 3/nested": 1,
		"mv 4 old; mkdir -p 4/nested/hooks; touch 4/nested/hooks/run": 1,
		"mkdir led; touch led/run; ln -s ../../led 5/nested/hooks":    1,
	} {
		p, err := New(&s.Command, index, Options{})
		s.must(err)
		pending, err := p.RecordSweep()
		s.must(err)
		s.shell(script)
		if notes := pending.Finish(); len(notes) != want || len(p.Watches) < 200 {
			t.Errorf("%s: got %q, with %d watches", script, notes, len(p.Watches))
		}
	}
}

func TestOnlyWhatThePlanLimitsIsExplained(t *testing.T) {
	p := newSite(t, "touch secret.txt open.txt", limit(profile.Hidden, "secret.txt")).plan()
	for output, want := range map[string]string{
		"cat: secret.txt: Permission denied": "is hidden",
		"touch: Read-only file system":       "may write only to the project",
		"cat: open.txt: Permission denied":   "",
		"curl: could not resolve host":       "",
	} {
		got := p.Explain(1, []byte(output), nil)
		if !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%s: got %q, want %q", output, got, want)
		}
	}
}

func TestPipDoesNotPassOverAnIndexWhoseLoginIsWithheld(t *testing.T) {
	for line, want := range map[string]string{
		"--extra-index-url https://ci:${INDEX_TOKEN}@pypi.corp.test/simple":  "1",
		"--extra-index-url=https://ci:${INDEX_TOKEN}@pypi.corp.test/simple":  "1",
		"--extra-index-url https://${INDEX_HOST}/simple":                     "",
		"--index-url https://ci:${INDEX_TOKEN}@pypi.corp.test/simple":        "",
		"# --extra-index-url https://ci:${INDEX_TOKEN}@pypi.corp.test/extra": "",
	} {
		s := newSite(t, "echo '"+line+"' > requirements-dev.txt")
		s.Env["INDEX_TOKEN"] = "a-token"
		s.Env["INDEX_HOST"] = "pypi.corp.test"
		if got := s.plan().Env["PIP_NO_INDEX"]; got != want {
			t.Errorf("%s: got PIP_NO_INDEX=%q", line, got)
		}
	}
}
