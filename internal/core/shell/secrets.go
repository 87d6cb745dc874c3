package shell

import (
	"slices"
	"strings"

	"picket/internal/core/action"
	"picket/internal/core/hole"
	"picket/internal/core/program"
)

// followSecret follows a secret manager's value, which is a hole, until it is used or reaches the result.
func (v *invocation) followSecret() {
	switch {
	case v.givesSecret():
		v.secretSources = append(v.secretSources, v.run)
	case v.secretSources == nil || !v.passesSecretOn():
		return
	}
	if v.io.out == nil {
		v.showSecret()
	} else if !v.printed {
		v.print(hole.Secret + "\n")
	}
}

// showSecret marks each program that the value may have come from.
func (a *analyzer) showSecret() {
	for _, run := range a.secretSources {
		a.actions[run].Traits |= action.PrintsSecret
	}
}

func (v *invocation) givesSecret() bool {
	if v.Modes.Has(program.Feeds) {
		return v.dumpsEnvironment()
	}
	output, _ := v.ValueOf("--output")
	return v.Modes.Has(program.Secret) && !v.Modes.Has(program.Quiet) && output.Text != "none"
}

// dumpsEnvironment reports whether the program that a secret manager feeds only prints what it is fed.
func (v *invocation) dumpsEnvironment() bool {
	at := indexOfText(v.args, "env", "printenv")
	return at >= 0 && (at == len(v.args)-1 || v.args[at].Text == "printenv")
}

// filters print their input, or a part or an encoding of it. So do the programs that pass or select.
var filters = strings.Fields(`jq gojq jaq yq json.tool base64 base32 xxd od hexdump strings tr cut sed gsed awk gawk
	rev fold nl paste column less more bat`)

func (v *invocation) passesSecretOn() bool {
	switch {
	case isOneOf(v.Name, "echo", "printf"):
		return anyWordContains(v.args, hole.Secret) && !v.Has("-v")
	case isOneOf(v.Name, "env", "printenv") && len(v.Rest) == 0:
		return v.exportsSecret()
	case v.Name == "grep" && v.Has("-q", "-c", "--quiet", "--count"):
		return false
	}
	isFilter := v.Modes.Has(program.Passes|program.Selects) || slices.Contains(filters, v.Name)
	isInlineFilter := v.Modes.Has(program.Interpreter) && v.Modes.Has(program.Scripted)
	if !isFilter && !isInlineFilter {
		return false
	}
	return hole.IsSecret(v.io.in) || slices.ContainsFunc(v.input, hole.IsSecret)
}

func (v *invocation) exportsSecret() bool {
	for b := v.state.vars; b != nil && !v.spent(); b = b.older {
		v.spend(1)
		isAskedFor := len(v.Operands) == 0 || indexOfText(v.args, b.name) >= 0
		if isAskedFor && slices.ContainsFunc(b.values, hole.IsSecret) {
			return true
		}
	}
	return false
}

// pass shows an entry unless its first word is another of its commands.
func (v *invocation) pass() {
	switch v.operand(0) {
	case "", "ls", "list", "find", "search", "init", "insert", "add", "edit", "mv", "cp", "git", "sync":
	case "help", "version":
	case "rm", "remove", "delete":
		v.mark(action.TearsDown)
	default:
		v.Modes |= program.Secret
	}
}

// kubectlGet prints a secret's values in any format but the table and the names.
func (v *invocation) kubectlGet() {
	kind, _, _ := strings.Cut(v.operand(0), "/")
	format, _ := v.ValueOf("--output")
	showsValues := !isOneOf(format.Text, "", "name", "wide") && !strings.Contains(format.Text, ".metadata")
	if isOneOf(kind, "secret", "secrets") && showsValues {
		v.Modes |= program.Secret
	}
}

// namedSecret is for a program that prints any setting, such as an output of Terraform: its name tells.
func (v *invocation) namedSecret() {
	if containsAny(strings.ToUpper(v.operand(0)), secretMarks...) {
		v.Modes |= program.Secret
	}
}
