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

func TestWhatHooksExportLeavesTheConfinedScript(t *testing.T) {
	t.Parallel()
	const exports = `export FIRST='lifted one' PLAIN=lifted\ two
declare -x DECLARED="lifted"; export ESCAPED=$'lifted\tthree' TWICE=lifted; export TWICE=lifted-last
export PATH=/bin HOMED=~/x DERIVED=$PLAIN/more GROWN=a; GROWN+=b
false && export SKIPPED=x
if false; then export SKIPPED_TOO=x; fi`
	command := "export OWN=kept; env -u _ | sort"
	script := ReadScript("source /no/snapshot 2>/dev/null || true && " + exports + "\n: && eval '" + command + "'")
	run := func(text string, exported map[string]string) string {
		shell := exec.Command("/bin/bash", "-c", text)
		shell.Env = []string{"PATH=/usr/bin", "HOME=/home/ada"}
		for name, value := range exported {
			shell.Env = append(shell.Env, name+"="+value)
		}
		output, _ := shell.CombinedOutput()
		return string(output)
	}
	got := run(script.Confined(), script.Exported)
	if want := run(script.Text, nil); got != want || !strings.Contains(got, "DERIVED=lifted two/more") {
		t.Errorf("got the variables %q, want %q", got, want)
	}
	if strings.Contains(script.Confined(), "lifted") {
		t.Errorf("a value is left in %s", script.Confined())
	}
}
