package profile

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"picket/internal/base/home"
	"picket/internal/core/action"
	"picket/internal/core/call"
	"picket/internal/core/rule"
	"picket/internal/core/shell"
	"picket/internal/policy"
)

// A world is a throw-away home with a project in it.
type world struct {
	*testing.T
	policy.Where
}

func newWorld(t *testing.T) *world {
	w := &world{T: t}
	user, err := filepath.EvalSymlinks(t.TempDir())
	w.must(err)
	w.Dirs = home.Dirs{User: user, Config: user + "/.config/picket", State: user + "/.local/state/picket"}
	w.Project = w.path("project")
	w.Cwd = w.Project
	return w
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) path(name string) string { return filepath.Join(w.Dirs.User, name) }

func (w *world) load(file, text string) *policy.Policy {
	w.Helper()
	w.must(home.WriteFile(w.path(file), []byte(text), 0o600))
	current := policy.Load(w.Where)
	if current.LacksGoodVersion() {
		w.Fatalf("got %+v", current.Files)
	}
	return current
}

func (w *world) userPolicy(text string) *policy.Policy {
	return w.load(".config/picket/picket.toml", text)
}

func (w *world) projectPolicy(text string) *policy.Policy { return w.load("project/picket.toml", text) }

func (w *world) env(current *policy.Policy) action.Env { return current.Env(w.Cwd, w.Project, nil) }

func (w *world) profile(current *policy.Policy, private bool) *Profile {
	w.Helper()
	filled, err := Build(current, w.env(current), current.Sandbox.Profiles(private)...)
	w.must(err)
	return filled
}

func (w *world) expect(p *Profile, want Access, names ...string) {
	w.Helper()
	for _, name := range names {
		got := Writable
		if limit := p.LimitOn(w.path(name)); limit != nil {
			got = limit.Access
		}
		if got != want {
			w.Errorf("%s is limited to the access %d, want %d", name, got, want)
		}
	}
}

func TestATrustedProjectCannotLoosenAProfile(t *testing.T) {
	w := newWorld(t)
	w.userPolicy("[sandbox]\nprofile = 'offline'\n[[profile]]\nname = 'wide'\nwrite = ['~/other']")
	w.projectPolicy("[sandbox]\nprofile = 'wide'\nprivate_profile = 'wide'\nwrite = ['~/other']\nkeep_env = ['*']")
	pins, err := policy.Pin(w.Where)
	w.must(err)
	w.must(pins.Save())
	for _, private := range []bool{false, true} {
		got := w.profile(policy.Load(w.Where), private)
		if !got.Closed || got.Writes(w.path("other")) || len(got.KeepEnv) > 0 {
			t.Errorf("got %+v", got)
		}
	}
}

func TestAnUntrustedProjectTightensAProfile(t *testing.T) {
	w := newWorld(t)
	current := w.projectPolicy("[sandbox]\nprivate_profile = 'readonly'\nhide = ['src']")
	if w.profile(current, true).Writes(w.Project) {
		t.Error("the project is writable")
	}
	w.expect(w.profile(current, false), Hidden, "project/src/a.go")
}

func TestAFallingLabelKeepsTheUsersOwnLimits(t *testing.T) {
	w := newWorld(t)
	current := w.userPolicy("[sandbox]\nprofile = 'mine'\n[[profile]]\nname = 'mine'\nhide = ['~/other']\n" +
		"network = 'open'")
	got := w.profile(current, true)
	w.expect(got, Hidden, "other/README.md")
	if !got.Filtered() || w.profile(current, false).Filtered() {
		t.Error("the network must be open as the user says, and filtered once the session could leak")
	}
}

func TestAnAskRuleIsHeldByItsKeyAndNotItsName(t *testing.T) {
	w := newWorld(t)
	current := w.userPolicy(`rule = [
		{id = "later.mine", verdict = "ask", write = ["named"]},
		{verdict = "ask", read = ["notes"], write = ["deploy.sh"], sandbox = "all"},
	]`)
	got := w.profile(current, false)
	w.expect(got, Writable, "project/named")
	w.expect(got, ReadOnly, "project/deploy.sh", "project/.husky/pre-push", "project/.mcp.json", ".bashrc")
	w.expect(got, Hidden, "project/notes", "project/.env")
}

func TestAProjectsRuleWeakensNoOtherLimit(t *testing.T) {
	w := newWorld(t)
	current := w.projectPolicy(`rule = [{verdict = "ask", read = ["**", "~/.codex/**"], sandbox = "untracked"}]`)
	got := w.profile(current, false)
	if !got.Protects(w.path("project/.husky/pre-push")) {
		t.Error("a hook is no longer protected")
	}
	if got.LimitOn(w.path(".codex/history.jsonl")).SparesTracked {
		t.Error("the weaker limit stands for the stronger")
	}
	reads := []*action.Action{
		{Kind: action.Read, Path: w.path("project/notes")},
		{Kind: action.Read, Path: w.path("project/.env")},
	}
	got.Uncover([]rule.Match{{Rule: current.Rules.Rules()[0], Actions: reads}})
	w.expect(got, Writable, "project/notes")
	w.expect(got, Hidden, "project/.env", "project/other")
}

func TestAgentsSessionsAreHiddenUnlessTheyHoldTheProject(t *testing.T) {
	w := newWorld(t)
	current := w.userPolicy("")
	env := w.env(current)
	env.Vars = map[string]string{"CODEX_HOME": w.path(".agent"), "PI_CODING_AGENT_SESSION_DIR": w.Dirs.User}
	got := Widest(current, env)
	w.expect(got, Hidden, ".agent/sessions/1", ".claude/history.jsonl", ".codex/thread_history_1.sqlite")
	w.expect(got, Writable, "project/README")
}

func TestRulesAndProfilesKnowTheSameStateFiles(t *testing.T) {
	w := newWorld(t)
	w.Dirs.State = w.Dirs.User
	current := w.userPolicy("")
	got := w.profile(current, false)
	for _, name := range []string{"sandbox", "uses-postgresql", "picket.sock", "key"} {
		w.expect(got, Hidden, name)
		if !slices.Contains(w.env(current).Places["picket"], w.path(name)) {
			t.Errorf("the rules do not know %s", name)
		}
	}
	w.expect(got, Writable, "project/README")
}

func TestLimitsFoldCaseAsRulesDo(t *testing.T) {
	w := newWorld(t)
	current := w.userPolicy(`rule = [{verdict = "never", read = ["Data/*.CSV"]}]`)
	pattern := current.Rules.Rules()[0].Actions.Read[0]
	for _, foldCase := range []bool{false, true} {
		env := w.env(current)
		env.FoldCase = foldCase
		for _, name := range strings.Fields("Data/a.CSV data/a.CSV Data/a.csv Database/a.CSV") {
			read := shell.Analyze(call.Shell{Command: "< " + name}, env)[0]
			want := pattern.Match(&read, nil)
			if got := names(pattern.Globs(env)[0], w.path("project/"+name), foldCase); got != want {
				t.Errorf("%s, folding case %t: got %t, but the rule says %t", name, foldCase, got, want)
			}
		}
	}
}
