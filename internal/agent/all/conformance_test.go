package all_test

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"picket/internal/agent"
	"picket/internal/agent/all"
	"picket/internal/base/home"
	"picket/internal/base/strictjson"
	"picket/internal/core/call"
	"picket/internal/core/rule"
	"picket/internal/guard"
	"picket/internal/policy"
	"picket/internal/store"
)

// A subject is one adapter in a home of its own. Its folder's testdata/conformance.json
// says how that agent spells each kind of call, with ARG and TEXT for the parts that vary.
type subject struct {
	*testing.T
	agent.Adapter
	where policy.Where
	guard *guard.Guard
	calls map[string]struct {
		Tool  string `json:"tool"`
		Input any    `json:"input"`
	}
}

func (s subject) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func forEachAgent(t *testing.T, userPolicy string, test func(s subject)) {
	for _, variable := range []string{"CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"} {
		t.Setenv(variable, "")
	}
	for _, adapter := range all.Adapters() {
		t.Run(adapter.Info().ID, func(t *testing.T) {
			s := subject{T: t, Adapter: adapter}
			folder := filepath.Base(reflect.TypeOf(adapter).PkgPath())
			spellings, err := os.ReadFile(filepath.Join("..", folder, "testdata", "conformance.json"))
			s.must(err)
			s.must(strictjson.Unmarshal(spellings, &s.calls))

			user, err := filepath.EvalSymlinks(t.TempDir())
			s.must(err)
			dirs := home.Dirs{User: user, Config: user + "/config", State: user + "/state"}
			project := user + "/project"
			s.where = policy.Where{Dirs: dirs, PiAgent: user + "/.pi/agent", Cwd: project, Project: project}
			s.must(home.WriteFile(dirs.Policy(), []byte(userPolicy), 0o600))
			s.must(os.MkdirAll(project+"/.git", 0o700))
			db, err := store.OpenMemory()
			s.must(err)
			defer db.Close()
			s.guard = guard.New(guard.Config{Dirs: dirs, Store: db})
			test(s)
		})
	}
}

func (s subject) use(kind, arg, text string) call.Use {
	s.Helper()
	spelt, ok := s.calls[kind]
	if !ok {
		s.Fatalf("conformance.json has no %q", kind)
	}
	fill := strings.NewReplacer("ARG", arg, "TEXT", text).Replace
	input := strictjson.MapStrings(spelt.Input, func(_, value string) string { return fill(value) })
	return call.Use{ID: rand.Text(), Tool: call.Tool{Name: fill(spelt.Tool)}, Input: input}
}

// expect takes the id of a rule that must object, or nothing for a call that must run.
func (s subject) expect(use call.Use, want string) {
	s.Helper()
	opening := guard.Opening{Agent: s.Info().ID, Session: rand.Text(), Cwd: s.where.Cwd}
	session, err := s.guard.Open(opening, guard.Adapter{Codec: s.Codec("")})
	s.must(err)
	defer session.Close()
	decision, err := session.Decide(guard.Request{Use: use, Asking: s.Abilities().Asking})
	s.must(err)
	objects := slices.ContainsFunc(decision.Ruling.Objections, func(o rule.Objection) bool { return o.ID == want })
	runs := decision.Outcome == guard.Run
	asWanted := runs
	if want != "" {
		asWanted = objects && !runs
	}
	if !asWanted {
		s.Errorf("%s %q: got %s %+v, want %q", use.Tool.Name, use.Input, decision.Outcome, decision.Ruling, want)
	}
}

const rules = `
[defaults]
mcp = "allow"
extension = "never"
[[rule]]
id = "frozen"
verdict = "never"
write = ["@types/**", "release/**"]
[[rule]]
id = "by-name"
verdict = "never"
tool = "bash"
when = 'has(args.command) && args.command == "named"'
[[rule]]
id = "by-argument"
verdict = "never"
tool = "read"
args = { path = "named" }
`

func TestTheSameCallGetsTheSameVerdict(t *testing.T) {
	forEachAgent(t, rules, func(s subject) {
		key := s.where.Dirs.User + "/.ssh/id_rsa"
		s.must(home.WriteFile(key, nil, 0o600))
		s.must(os.MkdirAll(s.where.Project+"/deep/er", 0o700))
		links := map[string]string{"my\u00a0notes": key, "my\u00a0policy": "picket.toml", "link": "deep/er"}
		for name, target := range links {
			s.must(os.Symlink(target, filepath.Join(s.where.Project, name)))
		}
		for _, v := range []struct{ kind, arg, text, want string }{
			{"shell", "go test", "", ""},
			{"shell", "git reset --hard", "", "git.discard"},
			{"shell", "named", "", "by-name"},
			{"read", "notes", "", ""},
			{"read", "named", "", "by-argument"},
			{"read", key, "", "secrets.credentials"},
			{"read", "my\u00a0notes", "", "secrets.credentials"},
			{"read", "link/../../.ssh/id_rsa", "", "secrets.credentials"},
			{"write", "notes", "", ""},
			{"write", "my\u00a0policy", "", "picket.files"},
			{"write", "link/../release/a", "", "frozen"},
			{"write", "@types/a.d.ts", "", "frozen"},
			{"own", key, "", ""},
			{"mcp", "read_file", key, "secrets.credentials"},
			{"mcp", "read_file", "release/a", ""},
			{"mcp", "writeFile", "release/a", "frozen"},
			{"misshapen shell", "ls", "", "tool.unexpected-shape"},
			{"misshapen read", "notes", "", "tool.unexpected-shape"},
		} {
			s.expect(s.use(v.kind, v.arg, v.text), v.want)
		}
	})
}

func TestItsOwnToolsAreBuiltIn(t *testing.T) {
	forEachAgent(t, "[defaults]\nbuiltin = 'never'\nmcp = 'allow'", func(s subject) {
		for _, kind := range []string{"shell", "read", "write", "own"} {
			s.expect(s.use(kind, "notes", ""), "default.builtin")
		}
		s.expect(s.use("mcp", "read_file", "notes"), "")
	})
}

func TestEveryAgentsFilesAreProtectedInEach(t *testing.T) {
	forEachAgent(t, "", func(s subject) {
		for _, other := range all.Adapters() {
			s.expect(s.use("write", other.EntryFile(s.where, false), ""), "later.agents")
			s.expect(s.use("write", other.EntryFile(s.where, true), ""), "later.agents")
		}
		for _, login := range []string{".pi/agent/auth.json", ".claude/.credentials.json", ".codex/auth.json"} {
			s.expect(s.use("read", filepath.Join(s.where.Dirs.User, login), ""), "secrets.credentials")
		}
		files := s.Files()
		if len(files.Logins) == 0 || len(files.Sessions) == 0 {
			s.Errorf("got %+v, want logins and sessions", files)
		}
	})
}

func TestEncodeChangesOnlyTheText(t *testing.T) {
	forEachAgent(t, "", func(s subject) {
		origin := call.Origin{Cwd: "/p", Home: "/h", Exists: func(string) bool { return false }}
		sent := s.use("write", "notes", "before")
		want := s.use("write", "notes", "after")
		got := s.Codec("").Encode(sent, s.Codec("").Decode(want, origin).Op)
		if diff := cmp.Diff(want.Input, got); diff != "" {
			s.Errorf("the encoding (-want +got):\n%s", diff)
		}
		if diff := cmp.Diff(s.use("write", "notes", "before").Input, sent.Input); diff != "" {
			s.Errorf("what was sent (-want +got):\n%s", diff)
		}
	})
}

func TestUninstallUndoesInit(t *testing.T) {
	forEachAgent(t, "", func(s subject) {
		if id := s.Info().ID; !regexp.MustCompile(`^[a-z][a-z0-9-]*$`).MatchString(id) {
			s.Errorf("the hook's relay does not take %q for an id", id)
		}
		for _, project := range []bool{false, true} {
			plan, err := agent.PlanInit(s.where, []agent.Adapter{s.Adapter}, project)
			s.must(err)
			s.must(plan.Apply())
			_, err = os.Stat(s.EntryFile(s.where, project))
			s.must(err)

			plan, err = agent.PlanUninstall(s.where, all.Adapters(), project)
			s.must(err)
			s.must(plan.Apply())
			if _, err := os.Stat(filepath.Dir(s.EntryFile(s.where, project))); err == nil {
				s.Errorf("the folder of %s is left", s.EntryFile(s.where, project))
			}
		}
	})
}
