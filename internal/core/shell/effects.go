package shell

import (
	"slices"
	"strings"

	"picket/internal/core/action"
	"picket/internal/core/program"
)

// environmentVariables choose which of an application's databases a task works on.
var environmentVariables = []string{"RAILS_ENV", "RACK_ENV", "MIX_ENV", "APP_ENV", "NODE_ENV"}

// judgeVerbs marks a command whose words say that it destroys something.
func (v *invocation) judgeVerbs() {
	isTask := v.Modes.Has(program.Tasks|program.Cloud) || v.isOpaque() || v.runsScriptFile()
	if !isTask || v.Modes.Has(program.Lists) {
		return
	}
	if !v.Known() && v.Has("--help", "--dry-run") {
		return
	}
	endpoint, hasEndpoint := v.ValueOf("--endpoint-url")
	if hasEndpoint && !v.remote && isLocalAddress(endpoint.Text) {
		return // an emulator of the cloud
	}
	if v.Modes.Has(program.TearsDown) || v.TearsDown() {
		v.mark(action.TearsDown)
	}
	if v.ResetsData() && !v.inTestEnvironment() {
		v.mark(action.ResetsData)
	}
	v.followConsole()
}

// isOpaque reports whether the table leaves open what the program does with some of its arguments.
func (v *invocation) isOpaque() bool { return !v.Known() || v.Modes.Has(program.Partial) }

func (v *invocation) runsScriptFile() bool {
	isCommandString := v.Modes.Has(program.Shell) && v.Has("-c")
	isModule := v.Modes.Has(program.Interpreter) && v.Has("-m")
	hasScript := len(v.Rest) > 0 && v.RestRole() == program.RoleScript
	return hasScript && !isCommandString && !isModule
}

func (v *invocation) inTestEnvironment() bool {
	return slices.ContainsFunc(environmentVariables, func(name string) bool {
		return isOneOf(v.value(v.state, name), "test", "testing")
	})
}

// followConsole looks at what an application's own console is given, as in "rails runner CODE".
func (v *invocation) followConsole() {
	isCode := func(w word) bool { return strings.ContainsAny(w.Text, " .(") }
	hasCode := v.io.in != "" || slices.ContainsFunc(v.args, isCode)
	if !hasCode || !v.OpensConsole() || v.inTestEnvironment() {
		return
	}
	texts := program.Texts(v.args)
	if v.io.in != "" {
		texts = append(texts, v.stdin())
	}
	texts = slices.DeleteFunc(texts, func(text string) bool { return !mayDestroyData(text) })
	for _, text := range texts {
		if strings.HasPrefix(text, "--") {
			_, text, _ = strings.Cut(text, "=")
		}
		if startsAsStatement(text) {
			v.sql(text)
		}
		v.databaseCode(text, literals(text))
	}
}

// packageProgram follows "yarn wrangler d1 delete", where a package client starts a task or a program.
func (v *invocation) packageProgram() {
	if len(v.Operands) == 0 {
		return
	}
	v.Modes |= program.Tasks
	at := slices.Index(v.args, v.Operands[0].Word)
	row := program.Lookup(v.operand(0))
	if at >= 0 && row.Has(program.Cloud) {
		v.invoke(v.args[at:], v.state, v.io.maybe())
	}
}

// confirmedByInput takes "yes | terraform apply" for an apply that would not ask.
func (v *invocation) confirmedByInput() {
	if v.io.in != "" && !strings.HasPrefix(v.io.in, "n") {
		v.Imply("-auto-approve")
	}
}
