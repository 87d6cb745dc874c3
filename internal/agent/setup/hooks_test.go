package setup_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"picket/internal/agent"
	"picket/internal/agent/claude"
	"picket/internal/agent/codex"

	"picket/internal/agent/all"
	"picket/internal/base/home"
	"picket/internal/policy"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// withSettings makes a home in which the agent's file is a link into a folder of dotfiles.
func withSettings(t *testing.T, adapter agent.Adapter, content string) (where policy.Where, target string) {
	t.Setenv("CLAUDE_CONFIG_DIR", "")
	t.Setenv("CODEX_HOME", "")
	root := t.TempDir()
	where = policy.Where{
		Dirs: home.Dirs{User: root, State: root + "/state"},
		Cwd:  root + "/project", Project: root + "/project", PiAgent: root + "/pi",
	}
	target, link := root+"/dotfiles/settings", adapter.EntryFile(where, false)
	must(t, home.WriteFile(target, []byte(content), 0o600))
	must(t, os.Mkdir(filepath.Dir(link), 0o700))
	must(t, os.Symlink(target, link))
	return where, target
}

func read(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

func TestSettingsAsPeopleSaveThem(t *testing.T) {
	const theirs = `[{"matcher": "Bash", "hooks": [{"type": "command", "command": "lint <\u00e9> && true"}]}]`
	for name, before := range map[string]string{
		"empty":             "{}",
		"on one line":       `{"model":"opus","hooks":{"PreToolUse":` + theirs + `}}`,
		"tabs":              "{\n\t\"z\": 1.50,\n\t\"a\": \"é\"\n}\n",
		"a line of spaces":  "{\n   \n  \"a\": 1\n}\n",
		"from Windows":      "\ufeff{\r\n  \"model\": \"opus\"\r\n}\r\n",
		"with empty parts":  "\n{ \"hooks\": { \"PreToolUse\": [], \"Stop\": " + theirs + " } }\n\n",
		"with no hooks yet": "{\n    \"hooks\": {}\n}",
	} {
		t.Run(name, func(t *testing.T) {
			where, target := withSettings(t, claude.Adapter{}, before)
			for range 2 {
				plan, err := agent.PlanInit(where, []agent.Adapter{claude.Adapter{}}, false)
				must(t, err)
				must(t, plan.Apply())
			}
			found, err := (claude.Adapter{}).Hooks().Registrations(target)
			must(t, err)
			if len(found) != len((claude.Adapter{}).Hooks().Events) || !found[0].Intact {
				t.Errorf("got %+v, want one intact hook for each event", found)
			}
			after := read(t, target)
			if strings.Contains(before, "\r") && strings.Count(after, "\r") != strings.Count(after, "\n") {
				t.Errorf("the line ends are mixed: %q", after)
			}
			if info, err := os.Stat(target); err != nil || info.Mode().Perm() != 0o600 {
				t.Errorf("got %v, %v, want the file to stay private", info, err)
			}

			plan, err := agent.PlanUninstall(where, all.Adapters(), false)
			must(t, err)
			must(t, plan.Apply())
			if got := read(t, (claude.Adapter{}).EntryFile(where, false)); got != before {
				t.Errorf("got back %q, want %q", got, before)
			}
		})
	}
}

func TestUnreadableSettingsAreRefusedWithTheCause(t *testing.T) {
	for content, cause := range map[string]string{
		"\ufeff{}":                      "byte-order mark",
		"\xff\xfe{\x00}\x00":            "not UTF-8",
		"// mine\n{}":                   "comment",
		`{"a": 1,}`:                     "trailing comma",
		"{\n\"key\": my-value}":         "line 2",
		`{"hooks": {}, "hooks": {}}`:    "duplicate",
		"[]":                            "does not hold a JSON object",
		`{"hooks": []}`:                 "/hooks is not laid out",
		`{"hooks": {"PreToolUse": {}}}`: "/hooks/PreToolUse is not laid out",
	} {
		where, _ := withSettings(t, codex.Adapter{}, content)
		_, err := agent.PlanInit(where, []agent.Adapter{codex.Adapter{}}, false)
		if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "my-value") {
			t.Errorf("%q: got %v, want %q and no value", content, err, cause)
		}
	}
}

func FuzzSettings(f *testing.F) {
	f.Add("{\r\n\t\"hooks\": {\"PreToolUse\": [null, " +
		"{\"hooks\": [1, {\"command\": \"picket hook codex\"}, {\"command\": []}]}]}}")
	f.Add(`{ "a": [], "hooks": {"Stop": [] } }`)
	f.Fuzz(func(t *testing.T, content string) {
		where, target := withSettings(t, codex.Adapter{}, content)
		plan, err := agent.PlanInit(where, []agent.Adapter{codex.Adapter{}}, false)
		if err != nil {
			return
		}
		must(t, plan.Apply())
		again, err := agent.PlanInit(where, []agent.Adapter{codex.Adapter{}}, false)
		if err != nil || len(again.Steps) > 0 {
			t.Fatalf("got %v, want nothing left to do in %q", err, read(t, target))
		}
		plan, err = agent.PlanUninstall(where, all.Adapters(), false)
		must(t, err)
		must(t, plan.Apply())
		left, err := (codex.Adapter{}).Hooks().Registrations((codex.Adapter{}).EntryFile(where, false))
		if err != nil || left != nil {
			t.Fatalf("got %v, %v after uninstall", left, err)
		}
	})
}
