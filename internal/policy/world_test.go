package policy_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"picket/internal/agent/pi"
	"picket/internal/base/disk"
	"picket/internal/base/home"
	"picket/internal/core/call"
	"picket/internal/core/forge"
	"picket/internal/core/rule"
	"picket/internal/core/shell"
	"picket/internal/policy"
)

// A world is a home with a project in it. It lies in a temp folder, as a user's may.
type world struct {
	testing.TB
	policy.Where
	home string
}

func newWorld(t testing.TB) *world {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	w := &world{TB: t, home: filepath.Join(root, "home", "user")}
	w.Dirs = home.Dirs{User: w.home, Config: w.path(".config/picket"), State: w.path(".local/state/picket")}
	w.Cwd, w.Project, w.PiAgent = w.path("project"), w.path("project"), w.path(".pi/agent")
	for _, name := range strings.Fields(`.ssh/id_rsa .ssh/id_rsa.pub .aws/credentials .aws/config .netrc
		.dotfiles/kube/config other/README.md
		project/.git/HEAD project/.git/hooks/pre-push.sample project/.env project/go.mod project/src/a.go`) {
		w.write(name, "")
	}
	for link, target := range map[string]string{
		".kube": ".dotfiles/kube", "project/keys": "../.ssh", "project/away": w.path("other"),
		"project/dangling": "../not-there", "project/link.env.sample": "../.ssh/id_rsa",
	} {
		w.must(os.Symlink(target, w.path(link)))
	}
	return w
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) path(name string) string { return filepath.Join(w.home, name) }

func (w *world) write(name, text string) { w.must(home.WriteFile(w.path(name), []byte(text), 0o600)) }

func (w *world) userPolicy(text string) *policy.Policy {
	w.write(".config/picket/picket.toml", text)
	return w.load()
}

func (w *world) projectPolicy(text string) *policy.Policy {
	w.write("project/picket.toml", text)
	return w.load()
}

func (w *world) load() *policy.Policy { return policy.Load(w.Where) }

func (w *world) trust() *policy.Policy {
	pins, err := policy.Pin(w.Where)
	w.must(err)
	w.must(pins.Save())
	return w.load()
}

func (w *world) decide(p *policy.Policy, tool string, input map[string]any) rule.Ruling {
	env := p.Env(w.Cwd, w.Project, nil)
	use := call.Use{Tool: call.Tool{Name: tool}, Input: input}
	decoded := pi.Codec{}.Decode(use, call.Origin{Cwd: env.Cwd, Home: env.Home, Exists: disk.Exists})
	actions := shell.Analyze(decoded.Op, env)
	for i := range actions {
		write, _ := forge.WriteOf(&actions[i], func() string { return "" })
		actions[i].Traits |= write.Traits()
	}
	return rule.Decide(
		rule.Policy{Sets: []*rule.Set{p.BuiltIn, p.Rules}, Defaults: p.Defaults, Broken: p.FailsToLoad()},
		rule.Facts{Tool: decoded.Tool, Input: input, Actions: actions},
	)
}

// bash judges a command, in which /home stands for the world's own.
func (w *world) bash(p *policy.Policy, command string) rule.Ruling {
	return w.decide(p, "bash", map[string]any{"command": w.localise(command)})
}

func (w *world) localise(command string) string {
	return strings.ReplaceAll(command, "/home", filepath.Dir(w.home))
}

// expect judges lines of "VERDICT COMMAND", or "VERDICT TOOL: PATH". It takes every host as approved.
func (w *world) expect(p *policy.Policy, lines ...string) {
	w.Helper()
	for _, line := range lines {
		want, command, _ := strings.Cut(line, " ")
		got := w.bash(p, command)
		tool, path, ok := strings.Cut(command, ": ")
		if ok && slices.Contains([]string{"read", "write", "edit", "grep", "ls"}, tool) {
			got = w.decide(p, tool, map[string]any{"path": w.localise(path)})
		}
		if !slices.ContainsFunc(got.Objections, isNotAboutHosts) {
			got.Verdict = rule.Allow
		}
		if got.Verdict.String() != want {
			w.Errorf("%s: got %s by %v, want %s", command, got.Verdict, ids(got), want)
		}
	}
}

func isNotAboutHosts(o rule.Objection) bool { return !o.IsAboutHosts() }

func ids(decision rule.Ruling) (all []string) {
	for _, match := range decision.Objections {
		all = append(all, match.ID)
	}
	return all
}

// problem returns what is wrong with the first broken file.
func problem(p *policy.Policy) string {
	if i := slices.IndexFunc(p.Files, policy.File.FailsToLoad); i >= 0 {
		return p.Files[i].Problem
	}
	return ""
}
