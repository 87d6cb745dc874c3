package shell

import (
	"slices"
	"strings"

	"picket/internal/core/action"
	"picket/internal/core/hole"
	"picket/internal/core/program"
)

// kill marks a signal to every process of the user.
func (v *invocation) kill() {
	var isForAll bool
	if v.Name == "kill" {
		// As the first argument, -1 is a signal.
		v.killFound()
		isForAll = len(v.args) > 1 && indexOfText(v.args[1:], "-1") >= 0 && !isOneOf(v.args[0].Text, "-0", "-l")
	} else {
		isForUser := v.Has("--user") && len(v.Operands) == 0
		isForAll = isForUser || len(v.Operands) > 0 && strings.Trim(v.operand(0), ".*^+") == ""
	}
	if isForAll {
		v.mark(action.KillsAll)
	}
}

// pgrep prints a number. The name that it looked for stays beside it, so that a rule on kill can see it.
func (v *invocation) pgrep() {
	if len(v.Operands) == 0 {
		return
	}
	name := strings.Map(func(r rune) rune {
		if strings.ContainsRune(" \t\n/*?[]", r) {
			return -1
		}
		return r
	}, v.operand(len(v.Operands)-1))
	v.print(hole.Any + name + "\n")
}

// killFound takes a kill of all that pgrep, or ps and one grep, have found for the pkill that it amounts to.
func (v *invocation) killFound() {
	runs := v.runsBefore()
	isProbe := len(v.args) > 0 && v.args[0].Text == "-0"
	if isProbe || len(runs) == 0 {
		return
	}
	isSubstituted := v.whole.Start <= runs[0].Span.Start && runs[0].Span.End <= v.whole.End
	if !isSubstituted && runs[0].Command.Name != "xargs" {
		return
	}
	name := processSearchedFor(runs)
	if name != "" {
		v.invoke([]word{v.word("pkill"), v.word(name)}, v.state, streams{})
	}
}

// processSearchedFor reads a pipeline from its end. It returns "" unless one name alone selects the processes.
func processSearchedFor(runs []action.Action) string {
	var names []string
	for _, run := range runs {
		c := run.Command
		if isSearchByName(c) {
			names = append(names, strings.NewReplacer("[", "", "]", "").Replace(c.Operands[0].Text))
		}
		if isOneOf(c.Name, "ps", "pgrep", "pidof") && len(names) == 1 {
			return names[0]
		}
		if !isOneOf(c.Name, "xargs", "grep", "awk", "cut", "tr") {
			break
		}
	}
	return ""
}

func isSearchByName(c *program.Command) bool {
	isNarrowed := c.Has("--invert-match", "-P", "-n", "-o")
	return isOneOf(c.Name, "grep", "pgrep", "pidof") && len(c.Operands) == 1 && !isNarrowed
}

// runsBefore returns the last few programs that ran before this one, the latest first.
func (v *invocation) runsBefore() (runs []action.Action) {
	const pipelineLength = 8
	for _, a := range slices.Backward(v.actions[max(0, v.run-pipelineLength):v.run]) {
		if a.Command != nil {
			runs = append(runs, a)
		}
	}
	return runs
}
