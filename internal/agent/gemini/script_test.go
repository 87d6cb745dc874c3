package gemini

import (
	"strings"
	"testing"
)

func TestUnwrapGivesWhatRuns(t *testing.T) {
	for command, want := range map[string]string{
		" ls -l\n":                         "ls -l",
		"bash -c rm -r x":                  "rm -r x",
		"/bin/SH -c 'rm -r x'":             "rm -r x",
		`zsh -c "echo \"\$a\" \n"`:         `echo "$a" \n`,
		`bash -c "sh -c 'rm x'"`:           "rm x",
		"cmd.exe /d /c rm -r x":            "rm -r x",
		`pwsh -NoProfile -Command "rm x"`:  "rm x",
		"bash -c 'echo $0' name":           "bash -c 'echo $0' name",
		"bash -c 'true' && bash -c 'rm x'": "bash -c 'true' && bash -c 'rm x'",
		"bash -lc 'rm x'":                  "bash -lc 'rm x'",
		"rebash -c x":                      "rebash -c x",
	} {
		if got := unwrap(command); got != want {
			t.Errorf("%q: got %q, want %q", command, got, want)
		}
	}
}

func TestReadScriptFindsTheCommand(t *testing.T) {
	const start = scriptStart + "nullglob extglob; "
	const command = "echo one\n)\n}\necho two"
	toolWith := func(path string) string {
		return start + "_bgpids_file=" + path + "\n(\n  " + noteJobs + "\n" + command + "\n)\n__code=$?\nexit $__code"
	}
	for _, script := range []string{
		toolWith("/tmp/gemini-shell-1/bgpids.tmp"),
		toolWith("'/my tmp/bgpids.tmp'"),
		start + "{\n" + command + noteFolder + "pwd > /tmp/pwd.tmp; exit $__code",
		start + command,
	} {
		got, confined := readScript(script)
		if got != command || !strings.Contains(confined, command) {
			t.Errorf("%q: got %q and %q", script, got, confined)
		}
	}
	// Nothing that runs may hide in what is taken for the wrapper.
	if got, _ := readScript(toolWith("$(rm x)")); !strings.Contains(got, "rm x") {
		t.Errorf("got %q", got)
	}
}
