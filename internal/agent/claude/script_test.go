package claude

import (
	"os/exec"
	"strings"
	"testing"
)

func scriptFor(command string) string {
	quoted := "'" + strings.ReplaceAll(command, "'", `'"'"'`) + "'"
	return "export PATH=/bin && { 'eval' ':' || :; } && eval " + quoted + " < /dev/null && pwd -P >| /no/such/folder"
}

func TestTheCommandIsFoundAsTheModelWroteIt(t *testing.T) {
	t.Parallel()
	for _, command := range []string{
		"ls", `echo 'a' "$HOME" \\ ~ *`, " # note\ncat <<'E'\nx\nE\n", "rm x && eval 'ls' && pwd -P >| y", "echo é",
	} {
		if got := ReadScript(scriptFor(command)).Command; got != command {
			t.Errorf("got %q, want %q", got, command)
		}
	}
}

func TestAScriptOfAnotherFormIsJudgedWhole(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"rm -rf x", `eval "$SECRET"`, `eval "$(rm x)"`, "eval 'open"} {
		if script := ReadScript(text); script.Command != text || script.Confined() != text {
			t.Errorf("got %q and %q from %q", script.Command, script.Confined(), text)
		}
	}
}

func TestAConfinedScriptKeepsTheHandOffsAndItsStatus(t *testing.T) {
	t.Parallel()
	for command, want := range map[string]int{"echo $PATH": 0, "echo $PATH; (exit 3)": 3} {
		shell := exec.Command("/bin/bash", "-c", ReadScript(scriptFor(command)).Confined())
		shell.Env = []string{"PATH=/x/picket-shims-1:/usr/bin"}
		output, _ := shell.CombinedOutput()
		if string(output) != "/x/picket-shims-1:/bin\n" || shell.ProcessState.ExitCode() != want {
			t.Errorf("%s: got %q and %v", command, output, shell.ProcessState)
		}
	}
}
