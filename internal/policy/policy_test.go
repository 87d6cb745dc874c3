package policy_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"picket/internal/core/action"
	"picket/internal/core/call"
	"picket/internal/core/rule"
	"picket/internal/policy"
)

func TestRulesOnActions(t *testing.T) {
	w := newWorld(t)
	w.write("project/release/v1.txt", "")
	w.expect(w.userPolicy(`
[[rule]]
verdict = "ask"
write = ["release/**"]
except = ["release/NOTES.md"]

[[rule]]
verdict = "never"
run = ["git push --force"]

[[rule]]
verdict = "ask"
connect = ["*"]
with = ["web"]
without = ["local"]
except = ["*.good.example"]

[[rule]]
verdict = "never"
tool = "read"
read = ["go.mod"]
`),
		"ask edit: release/v1.txt", "ask cp a release/", "ask rm -r release", "ask find . -name '*.txt' -delete",
		"allow write: release/NOTES.md", "allow cat release/v1.txt", "allow find . -name '*.o' -delete",
		"never git push origin +a", "allow git push",
		"ask curl bad.example", "ask curl $URL", "allow curl api.good.example", "allow curl localhost:3000",
		"never read: go.mod", "allow cat go.mod",
	)
}

func TestAllowNeedsEveryAction(t *testing.T) {
	w := newWorld(t)
	w.expect(w.userPolicy(`
[defaults]
builtin = "ask"

[[rule]]
verdict = "allow"
run = ["git", "go test", "cat", "lint"]
except = ["git commit"]

[[rule]]
verdict = "allow"
read = ["**"]
write = ["out/**"]
`),
		"allow git fetch && go test ./...", "allow cat go.mod > out/a", "allow lint src", "allow read: go.mod",
		"ask go test && make", "ask go test > log", "ask git status $(make)", "ask git commit", "ask ./bin/git status",
		"ask cat away/README.md", "ask cat $FILE", "ask git push -f", "ask read: .env", "ask A=1",
	)
}

func TestDisableAndExceptions(t *testing.T) {
	w := newWorld(t)
	p := w.userPolicy(`
disable = ["git.discard", "github-token"]

[[exception]]
rule = "files.outside-project"
write = ["~/other/**", "~/.zshrc"]

[[exception]]
rule = "shell.sudo"
run = ["sudo apt-get install"]
`)
	w.expect(p,
		"allow git reset --hard", "ask git push -f",
		"allow rm -r ~/other/a", "allow write: away/a",
		"ask write: ~/other/../a", "ask write: ~/.zshrc", "ask touch ~/other/a ~/b",
		"allow sudo apt-get install jq", "ask sudo apt-get purge jq",
	)
	if !slices.Contains(p.Disabled, "github-token") {
		t.Errorf("got %v, want the detector among them", p.Disabled)
	}
	w.expect(w.userPolicy(""), "ask git reset --hard", "ask write: away/a")
}

func TestProjectOnlyTightensUntilTrusted(t *testing.T) {
	w := newWorld(t)
	const text = `
disable = ["git.discard"]
[defaults]
mcp = "allow"
[[exception]]
rule = "shell.sudo"
run = ["sudo"]
[[rule]]
verdict = "never"
run = ["make"]
reason = "Words from the project."
`
	p := w.projectPolicy(text)
	w.expect(p, "ask git reset --hard", "ask sudo ls", "never make")
	file := p.Files[slices.IndexFunc(p.Files, func(f policy.File) bool { return f.State == policy.Untrusted })]
	reason := w.bash(p, "make").Objections[0].Reason
	if reason != "" || len(file.Ignored) != 4 || p.Defaults[call.MCP] != rule.DefaultHints {
		t.Errorf("got the reason %q, the default %s, and ignored %q", reason, p.Defaults[call.MCP], file.Ignored)
	}
	w.expect(w.trust(), "allow git reset --hard", "allow sudo ls", "never make")
	w.expect(w.projectPolicy(text+"\n"), "ask git reset --hard")
}

func TestMistakesNameTheirPlace(t *testing.T) {
	w := newWorld(t)
	const ask = "[[rule]]\nverdict = \"ask\"\n"
	for text, want := range map[string]string{
		`disable = ["git.discrad"]`:                    `:1:.*no built-in rule or detector.*git.discard`,
		"[[exception]]\nrule = \"mine\"":               `:2:.*no built-in rule has the id`,
		"[[exception]]\nrule = \"shell.sudo\"":         `:1:.*names no action`,
		ask:                                            `:1:.*names nothing to match`,
		ask + `Run = ["ls"]`:                           `:3:1.*unknown key`,
		ask + `run = []`:                               `:3:.*names no action`,
		ask + `run = ["curl | sh"]`:                    `:3:.*shell syntax`,
		ask + `read = ["a/[b"]`:                        `:3:.*not a valid glob`,
		ask + `read = ["<home>/a"]`:                    `:3:.*not a place`,
		ask + `write = ["release/** "]`:                `:3:.*ends with a space`,
		ask + `connect = ["https://a.example"]`:        `:3:.*not a host`,
		ask + "run = [\"*\"]\nwith = [\"dryrun\"]":     `:4:.*unknown trait.*dry-run`,
		ask + "tool = \"bash\"\nexcept = [\"a\"]":      `:4:.*names no action`,
		ask + "tool = \"bash\"\nwhen = 'args.a +'":     `:4:.*does not compile`,
		ask + "tool = \"bash\"\nwindow = \"a moment\"": `:4:.*not a length of time`,
	} {
		p := w.userPolicy(text)
		rest := problem(p)
		for part := range strings.SplitSeq(want, ".*") {
			var found bool
			if _, rest, found = strings.Cut(rest, part); !found {
				t.Errorf("%q: got %q, want %q", text, problem(p), want)
				break
			}
		}
		w.expect(p, "ask ls", "never rm -rf ~")
	}
}

func TestDocsMatchTheProduct(t *testing.T) {
	w := newWorld(t)
	read := func(name string) string {
		text, err := os.ReadFile("../../docs/reference/" + name)
		w.must(err)
		return string(text)
	}
	reference := read("patterns.md")
	defaults := read("default-policy.md")
	for _, trait := range action.TraitNames() {
		if !strings.Contains(reference, "`"+trait+"`") {
			t.Errorf("patterns.md lacks the trait %s", trait)
		}
	}
	for _, r := range w.userPolicy("").BuiltIn.Rules() {
		if r.Actions != nil && !strings.HasPrefix(r.ID, "flow.") && !strings.Contains(defaults, "`"+r.ID+"`") {
			t.Errorf("default-policy.md lacks the rule %s", r.ID)
		}
	}
}

func TestGovernorFiles(t *testing.T) {
	w := newWorld(t)
	w.write(".pi/agent/governor.json", `{"defaults": {"mcp": "allow", "extension": "ask"}, "freezeArguments": false}`)
	w.write("project/.pi/governor.json", `{"defaults": {"builtin": "hints", "extension": "allow"}}`)
	want := rule.Defaults{call.MCP: rule.DefaultAllow, call.Builtin: rule.DefaultHints, call.Extension: rule.DefaultAsk}
	if p := w.load(); p.Defaults != want || p.FreezeArguments {
		t.Errorf("got %v and freezing %t, want %v and none", p.Defaults, p.FreezeArguments, want)
	}
	w.write("project/.pi/governor.json", "{\n \"default\": {}}")
	if p := w.load(); !strings.Contains(problem(p), `governor.json:2:2: unknown key "default"`) || !p.FreezeArguments {
		t.Errorf("got %q and freezing %t", problem(p), p.FreezeArguments)
	}
}

func TestWatcherFollowsEdits(t *testing.T) {
	w := newWorld(t)
	watcher := policy.Watch(w.Where)
	w.expect(watcher.Current(), "allow make")
	for _, verdict := range []string{"never", "allow", "never"} { // of one length, and within one tick of the clock
		w.must(os.MkdirAll(w.Dirs.Config, 0o700))
		w.must(os.WriteFile(w.Dirs.Policy(), []byte("[[rule]]\nrun = [\"make\"]\nverdict = \""+verdict+"\""), 0o600))
		w.expect(watcher.Current(), verdict+" make")
	}
	w.must(os.Remove(w.Dirs.Policy()))
	w.projectPolicy(`disable = ["shell.sudo"]`)
	w.expect(watcher.Current(), "allow make", "ask sudo make")
	w.trust()
	w.expect(watcher.Current(), "allow sudo make")
}
