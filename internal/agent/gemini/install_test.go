package gemini

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"picket/internal/agent"
	"picket/internal/base/home"
	"picket/internal/policy"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// homeWith makes a home folder that holds the files, and a project.
func homeWith(t *testing.T, files map[string]string) policy.Where {
	for _, name := range append([]string{startupVariable, "GEMINI_RESTRICTED_MODE", "SURFACE"}, steeringVariables...) {
		t.Setenv(name, "")
		must(t, os.Unsetenv(name))
	}
	user := t.TempDir()
	t.Setenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH", user+"/system.json")
	for name, text := range files {
		must(t, home.WriteFile(filepath.Join(user, name), []byte(text), 0o600))
	}
	dirs := home.Dirs{User: user, State: t.TempDir()}
	return policy.Where{Dirs: dirs, Cwd: user + "/project", Project: user + "/project"}
}

func filesOf(t *testing.T, where policy.Where) map[string]string {
	files := map[string]string{}
	folder := os.DirFS(where.Dirs.User)
	must(t, fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(folder, name)
		files[name] = string(content)
		return err
	}))
	return files
}

// connect returns how many steps it took.
func connect(t *testing.T, where policy.Where) int {
	plan, err := agent.PlanInit(where, []agent.Adapter{Adapter{}}, false)
	must(t, err)
	_, err = Adapter{}.ConnectSandbox(plan, where, false, agent.Limits{})
	must(t, err)
	must(t, plan.Apply())
	return len(plan.Steps)
}

func TestUninstallLeavesEveryByte(t *testing.T) {
	const settings = ".gemini/settings.json"
	for name, files := range map[string]map[string]string{
		"nothing":        {},
		"only a comment": {settings: "{ // none yet\n}"},
		"comments": {settings: "// mine\r\n{\r\n\t/* a */ \"ui\": {}, // b\r\n" +
			"\t\"hooks\": {\"BeforeTool\": [ /* c */ ]} // d\r\n}\r\n// e"},
		"a key at home":       {".env": "GEMINI_API_KEY=key"},
		"a key in its folder": {".gemini/.env": "GEMINI_API_KEY=key\r\n", ".env": "OTHER=1\n"},
		"an empty .env":       {".gemini/.env": ""},
	} {
		t.Run(name, func(t *testing.T) {
			where := homeWith(t, files)
			r := runningHere(where, nil)
			loaded := r.loadedDotenv()
			connect(t, where)
			if steps := connect(t, where); steps != 0 {
				t.Errorf("a second init takes %d steps", steps)
			}
			if readSettings(r.userFile()).get("hooks.AfterTool") == nil {
				t.Errorf("got %q", filesOf(t, where))
			}
			isSet := setsStartup(loaded) || runtime.GOOS != "linux"
			if r.loadedDotenv() != loaded || !isSet {
				t.Errorf("%s is hidden, or lacks the variable: %q", loaded, filesOf(t, where))
			}

			plan, err := agent.PlanUninstall(where, []agent.Adapter{Adapter{}}, false)
			must(t, err)
			must(t, plan.Apply())
			if diff := cmp.Diff(files, filesOf(t, where)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestAProjectsDotenvIsSkippedUnlessItIsWanted(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only the sandbox needs that")
	}
	t.Setenv("GEMINI_API_KEY", "")
	for _, c := range []struct {
		dotenv, settings string
		want             bool
	}{
		{"MODE=test", "{}", true},
		{"GEMINI_API_KEY=key", "{}", false},
		{"MODE=test", `{"advanced": {"ignoreLocalEnv": false}}`, false},
	} {
		where := homeWith(t, map[string]string{"project/.env": c.dotenv, ".gemini/settings.json": c.settings})
		connect(t, where)
		if got := setsStartup(runningHere(where, nil).loadedDotenv()); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestThePersonHearsWhatAProjectLoses(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only the sandbox needs that")
	}
	t.Setenv("GEMINI_API_KEY", "")
	const settings = "project/.gemini/settings.json"
	for _, c := range []struct{ dotenv, settings, want string }{
		{"MODE=test\nGEMINI_API_KEY='own'", "{}", ""},
		{"GEMINI_API_KEY=the-teams", "{}", "sets GEMINI_API_KEY"},
		{"OPS=token", `{"mcpServers": {"ops": {"env": {"TOKEN": "${OPS}"}}}}`, "sets OPS"},
		{"", `{"security": {"toolSandboxing": true}}`, "own sandbox"},
	} {
		where := homeWith(t, map[string]string{".gemini/.env": "GEMINI_API_KEY=own\n", settings: c.settings})
		connect(t, where)
		must(t, os.WriteFile(where.Cwd+"/.env", []byte(c.dotenv), 0o600))
		r := runningHere(where, nil)
		r.env[startupVariable] = startupPath(where.Dirs)
		got := r.dotenvNotice() + r.sandboxNotice(where.Dirs)
		if !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestNoLaunchIsUnguarded(t *testing.T) {
	const project = "project/.gemini/settings.json"
	const choices = ".gemini/extensions/extension-enablement.json"
	for _, c := range []struct{ file, text, want string }{
		{project, `{"hooksConfig": {"enabled": "${ON:-false}"}}`, "hooksConfig.enabled"},
		{project, `{"hooksConfig": {"enabled": null}}`, "hooksConfig.enabled"},
		{project, `{"hooksConfig": {}, "hooksConfig": {"enabled": false}}`, "not valid JSON"},
		{project, `{"hooksConfig": 0}`, "no object"},
		{project, `{"hooksConfig": {"disabled": "picket-launch"}}`, "hooksConfig.disabled"},
		{project, `{"hooksConfig": {"disabled": ["pick${X:-et}-launch"]}}`, "hooksConfig.disabled"},
		{project, `{"security": {"allowedExtensions": ["other"]}}`, "allowedExtensions"},
		{project, `{"tools": {"sandbox": "docker"}}`, "sandbox of its own"},
		{project, `{"hooks": {"BeforeTool": [{"hooks": [{"name": "picket-launch", "timeout": 1}]}]}}`, "in place of"},
		{project, `{"security": {"environmentVariableRedaction": {"blocked": ["home"]}}}`, "keeps HOME"},
		{"project/.env", "SURFACE=Github\n", "SURFACE"},
		{"system.json", `{"hooksConfig": {"enabled": false}}`, "system.json"},
		{"project/.env", "A=1\nexport PICKET_HOME=.\n", "PICKET_HOME"},
		{"project/.gemini/.env", "SHELLOPTS: noexec\n", "SHELLOPTS"},
		{choices, `{"picket-launch": {"overrides": ["!/*"]}}`, "disabled"},
	} {
		_, err := Adapter{}.Launch(homeWith(t, map[string]string{c.file: c.text}), nil)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.text, err, c.want)
		}
	}
}

func TestAnAskNeverTakesThePlaceOfADenial(t *testing.T) {
	const policies = ".gemini/policies/own.toml"
	for _, c := range []struct {
		file, text string
		want       bool
	}{
		{policies, "[[rule]]\ntoolName = ['read_file']\ndecision = 'deny'", true},
		{policies, "[[rule]]\ntoolName = 'read_file'\ndecision = 'allow'", false},
		{".gemini/settings.json", `{"tools": {"core": ["run_shell_command(ls)"]}}`, true},
	} {
		if got := runningHere(homeWith(t, map[string]string{c.file: c.text}), nil).mayDeny(); got != c.want {
			t.Errorf("%s: got %v", c.text, got)
		}
	}
}
