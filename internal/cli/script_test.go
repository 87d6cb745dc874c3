package cli_test

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"picket/internal/cli"
)

func TestMain(m *testing.M) {
	run := func() { os.Exit(cli.Main(os.Args)) }
	testscript.Main(m, map[string]func(){"picket": run, "appa": run})
}

// TestScripts runs testdata/*.txtar. Each starts in the git work tree
// $WORK/home/project, with $WORK/home as the home and $WORK/tmp as TMPDIR.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		UpdateScripts:       os.Getenv("UPDATE_SCRIPTS") != "",
		Setup: func(env *testscript.Env) error {
			env.Cd = filepath.Join(env.WorkDir, "home", "project")
			env.Setenv("HOME", filepath.Join(env.WorkDir, "home"))
			env.Setenv("TMPDIR", filepath.Join(env.WorkDir, "tmp"))
			// As PATH, this hides the machine's own agents.
			env.Setenv("PICKET_BIN", filepath.SplitList(env.Getenv("PATH"))[0])
			if err := os.MkdirAll(env.Getenv("TMPDIR"), 0o700); err != nil {
				return err
			}
			return os.MkdirAll(filepath.Join(env.Cd, ".git"), 0o700)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

// exits STATUS PROGRAM ARGS... is exec that demands one exit status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		exited, ok := err.(interface{ ExitCode() int }) //nolint:errorlint // testscript returns it unwrapped
		if !ok {
			ts.Fatalf("%v", err)
		}
		got = exited.ExitCode()
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}
