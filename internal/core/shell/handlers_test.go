package shell_test

import (
	"os"
	"strings"
	"testing"

	"picket/internal/core/call"
	"picket/internal/core/shell"
)

// Running a row panics on an unknown handler, or on one that counts on an argument.
func TestEveryRowRuns(t *testing.T) {
	table, err := os.ReadFile("../program/programs.txt")
	if err != nil {
		t.Fatal(err)
	}
	w := newWorld(t)
	rows := 0
	for line := range strings.Lines(strings.ReplaceAll(string(table), "\n\t", " ")) {
		if line[0] == '#' || line[0] == '\n' {
			continue
		}
		columns := strings.Split(line+"|", "|")
		for names := range strings.SplitSeq(columns[0], ",") {
			rows++
			w.runRow(t, firstSpellings(names, "/"), firstSpellings(columns[1], ",=:"))
		}
	}
	if rows < 100 {
		t.Errorf("the table has only %d rows", rows)
	}
}

func firstSpellings(column, separators string) []string {
	fields := strings.Fields(column)
	for i, field := range fields {
		end := strings.IndexAny(field, separators)
		if end > 0 {
			fields[i] = field[:end]
		}
	}
	return fields
}

func (w world) runRow(t *testing.T, words, options []string) {
	t.Helper()
	for _, args := range append(options, "", "a", "a b c", `"" -- ""`) {
		command := "command " + strings.Join(words, " ") + " " + args + " | cat"
		actions := shell.Analyze(call.Shell{Command: command}, w.Env)
		if len(actions) < 2 || actions[1].Argv[0] != words[0] {
			t.Errorf("%s: got %v", command, actions)
		}
	}
}
