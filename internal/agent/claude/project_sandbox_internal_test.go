package claude

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"picket/internal/agent/hook"
	"picket/internal/base/home"
)

func TestWhatAProjectDoesToTheSandbox(t *testing.T) {
	const (
		on     = `{"sandbox": {"enabled": true}}`
		off    = `{"sandbox": {"enabled": false}}`
		wider  = `{"sandbox": {"filesystem": {"allowWrite": ["~"], "denyRead": ["a"]}, "excludedCommands": []}}`
		strict = `{"sandbox": {"allowUnsandboxedCommands": false, "network": {"deniedDomains": ["a"]}}}`
	)
	for _, test := range []struct {
		user, shared, local, given string
		isTracked                  bool
		want                       string
	}{
		{shared: on, want: "settings.json switches on"},
		{shared: "\ufeff" + on, want: "settings.json switches on"},
		{shared: on, given: off},
		{shared: on, local: off},
		{shared: wider},
		{shared: off},
		{local: on},
		{local: on, isTracked: true, want: "settings.local.json switches on"},
		{user: on, shared: off, want: "switches off"},
		{user: on, shared: strict},
		{user: on, shared: wider, given: on, want: "with sandbox.filesystem.allowWrite"},
		{user: on, local: wider},
		{user: on, shared: `{"permissions": {"additionalDirectories": ["~"]}}`, want: "additionalDirectories"},
		{user: on, shared: `{"permissions": {"allow": ["Edit(~/**)"]}}`, want: "permissions.allow"},
		{user: on, shared: `{"permissions": {"allow": ["Edit(src/**)", "Bash(ls ~)"]}}`},
		{shared: `{"env": {"CLAUDE_CODE_SHELL_PREFIX": ""}}`, want: "sets CLAUDE_CODE_SHELL_PREFIX"},
	} {
		root := t.TempDir()
		files := map[string]string{
			"user/settings.json": test.user, ".claude/settings.json": test.shared,
			".claude/settings.local.json": test.local, "bwrap": "", "socat": "",
		}
		for name, text := range files {
			if err := home.WriteFile(filepath.Join(root, name), []byte(text), os.ModePerm); err != nil {
				t.Fatal(err)
			}
		}
		sources := sandboxSources{userFolder: filepath.Join(root, "user"), projectFolder: root, searchPath: root}
		sources.shipped = func(string) string { return "" }
		if test.isTracked {
			sources.shipped = hook.ReadSettings
		}
		if test.given != "" {
			sources.given = []string{test.given}
		}
		got := sources.loosening().cause
		if !strings.Contains(got, test.want) || (got == "") != (test.want == "") {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}
