package shell_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"picket/internal/base/disk"
	"picket/internal/core/action"
	"picket/internal/core/call"
	"picket/internal/core/shell"
)

// world is a throw-away home with a project in it. Cases write the home as /h.
type world struct{ action.Env }

func newWorld(t *testing.T) world {
	t.Helper()
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(err)
	home := filepath.Join(root, "home")
	for _, name := range []string{".ssh/id_rsa", ".ssh/old/x", "p/.env", "p/a.txt", "p/b.txt", "p/src/main.go"} {
		file := filepath.Join(home, name)
		must(os.MkdirAll(filepath.Dir(file), 0o700))
		must(os.WriteFile(file, nil, 0o600))
	}
	must(os.Symlink("../.ssh/old", home+"/p/link"))
	return world{action.Env{
		Cwd: home + "/p", Home: home, Project: home + "/p", Files: disk.Files{},
		Vars: map[string]string{
			"OUT": home + "/out", "TMPDIR": home + "/tmp",
			"API_TOKEN": "hunter2hunter2", "DB": "postgres://me:hunter2@db.example/x",
		},
	}}
}

func (w world) localise(text string) string { return strings.ReplaceAll(text, "/h/", w.Home+"/") }

// describe words the actions of a call that are kept, with their traits.
func (w world) describe(op call.Op, keep func(action.Action) bool) string {
	var lines []string
	for _, a := range shell.Analyze(op, w.Env) {
		line := a.String()
		if a.Traits != 0 {
			line += " (" + a.Traits.String() + ")"
		}
		if keep(a) {
			lines = append(lines, line)
		}
	}
	return strings.ReplaceAll(strings.Join(lines, "; "), w.Home, "/h")
}

func all(action.Action) bool { return true }
