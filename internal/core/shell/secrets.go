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
	isSource := v.givesSecret()
	switch {
	case isSource:
		v.secretSources = append(v.secretSources, v.run)
	case v.secretSources == nil || !v.passesSecretOn():
		return
	}
	if v.io.out == nil {
		v.showSecret()
	} else if isSource || !v.printed {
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
	if v.remote && v.Name == "printenv" {
		return namesSecret(v.operand(0))
	}
	if !v.Modes.Has(program.Secret) && !v.RevealsSecret() {
		return false
	}
	output, _ := v.ValueOf("--output")
	isQuiet := v.Modes.Has(program.Quiet) && !v.writesToOutput()
	return !isQuiet && output.Text != "none" && !v.queriesMetadata()
}

// writesToOutput reports whether the file that the program is told to write is its output after all.
func (v *invocation) writesToOutput() bool {
	isOutput := func(role program.Role, name string) bool {
		first, _ := device(name)
		isStream := isOneOf(first, "stdout", "stderr", "tty", "fd") || strings.HasPrefix(name, "/proc/self/fd/")
		return role == program.RoleWrite && (isStream || name == "-")
	}
	byOption := func(o program.Option) bool { return isOutput(o.Role(), o.Value.Text) }
	byOperand := func(o program.Operand) bool { return isOutput(o.Role, o.Text) }
	return slices.ContainsFunc(v.Options, byOption) || slices.ContainsFunc(v.Operands, byOperand)
}

// queriesMetadata reports whether a client prints only a field that describes the secret.
func (v *invocation) queriesMetadata() bool {
	query, _ := v.ValueOf("--query")
	field := strings.ToLower(afterLast(query.Text, '.'))
	return isOneOf(field, "arn", "name", "id", "versionid", "version", "createddate")
}

// printsOnlyNames reports whether a filter keeps no more than the names or the number of the values.
func (v *invocation) printsOnlyNames() bool {
	switch v.Name {
	case "grep":
		return v.Has("-q", "-c", "-l", "--quiet", "--count")
	case "cut":
		delimiter, hasDelimiter := v.ValueOf("--delimiter")
		cutsAtEquals := hasDelimiter && isOneOf(delimiter.Text, "=", "") // -d= leaves the value empty
		fields, _ := v.ValueOf("--fields")
		return v.remote && cutsAtEquals && fields.Text == "1"
	case "jq", "yq":
		last := strings.TrimSpace(afterLast(v.operand(0), '|'))
		return isOneOf(last, "keys", "keys[]", "length") && !strings.Contains(v.operand(0), ",")
	}
	return false
}

// dumpsEnvironment reports whether the program that a secret manager feeds only prints what it is fed.
func (v *invocation) dumpsEnvironment() bool {
	at := indexOfText(v.args, "env", "printenv")
	return at >= 0 && (at == len(v.args)-1 || v.args[at].Text == "printenv")
}

// filters print their input, or a part or an encoding of it. So do the programs that pass or select.
var filters = []string{
	"jq", "gojq", "jaq", "yq", "json.tool", "base64", "base32", "xxd", "od", "hexdump", "strings", "tr", "cut",
	"sed", "gsed", "awk", "gawk", "rev", "fold", "nl", "paste", "column", "less", "more", "bat",
}

func (v *invocation) passesSecretOn() bool {
	switch {
	case isOneOf(v.Name, "echo", "printf"):
		return anyWordContains(v.args, hole.Secret) && !v.Has("-v")
	case isOneOf(v.Name, "env", "printenv") && len(v.Rest) == 0:
		return v.exportsSecret()
	case v.printsOnlyNames():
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
	kinds, _, _ := strings.Cut(strings.ToLower(v.operand(0)), "/")
	isSecret := func(kind string) bool { return isOneOf(kind, "secret", "secrets") }
	format, _ := v.ValueOf("--output")
	picksMetadata := containsAny(format.Text, ".metadata", ".type") && !containsAny(format.Text, ".data", "annotations")
	showsValues := !isOneOf(format.Text, "", "name", "wide") && !picksMetadata
	if showsValues && slices.ContainsFunc(strings.Split(kinds, ","), isSecret) {
		v.Modes |= program.Secret
	}
}

// namedSecret is for a program that prints any setting, such as an output of Terraform: its name tells.
func (v *invocation) namedSecret() {
	if namesSecret(v.operand(0)) {
		v.Modes |= program.Secret
	}
}

// namesSecret is true of db_password, and false of key_name.
func namesSecret(name string) bool {
	name = strings.ToUpper(name)
	describesIt := isOneOf(afterLast(name, '_'), "NAME", "ID", "ARN", "PATH", "FILE")
	return containsAny(name, secretMarks...) && !describesIt
}
