package action

import (
	"strings"
	"testing"
)

// Reading the table panics on an unknown role or mode, and running a row on an unknown handler.
func TestEveryRowRuns(t *testing.T) {
	rows := 0
	var visit func(command string, p *program)
	visit = func(command string, p *program) {
		rows++
		for _, args := range []string{"", " a", " a b c", ` "" -- ""`} {
			actions := Analyze("bash", map[string]any{"command": "command " + command + args + " | cat"}, Env{Cwd: "/p", Home: "/h", Project: "/p", Files: Disk{}})
			if name, _, _ := strings.Cut(command, " "); len(actions) < 2 || actions[1].Argv[0] != name {
				t.Errorf("%s%s: got %v", command, args, actions)
			}
		}
		for spelling := range p.options {
			if !strings.HasPrefix(spelling, "-") {
				t.Errorf("%s has the option %q", command, spelling)
			}
			Analyze("bash", map[string]any{"command": command + " " + spelling}, Env{Cwd: "/p", Home: "/h", Project: "/p", Files: Disk{}})
		}
		for name, sub := range p.subcommands {
			visit(command+" "+name, sub)
		}
	}
	for name, p := range programs() {
		visit(name, p)
	}
	if rows < 100 {
		t.Errorf("the table has only %d rows", rows)
	}
}
