package shell

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"picket/internal/core/action"
	"picket/internal/core/program"
)

// gitCommandVariables hold commands that git runs.
var gitCommandVariables = []string{
	"GIT_SSH_COMMAND", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR", "GIT_PAGER", "GIT_EXTERNAL_DIFF",
}

// gitEnvironment follows the commands and the settings that the command gives git in variables.
func (v *invocation) gitEnvironment() {
	for _, name := range gitCommandVariables {
		code := v.value(v.state, name)
		if code != v.Vars[name] {
			v.state = v.state.set(name, v.Vars[name]) // so that a git inside it does not follow it again
			v.embedded(v.word(code))
		}
	}
	count, _ := strconv.Atoi(v.value(v.state, "GIT_CONFIG_COUNT"))
	for i := range min(count, stepWork) {
		key := v.value(v.state, "GIT_CONFIG_KEY_"+strconv.Itoa(i))
		value := v.value(v.state, "GIT_CONFIG_VALUE_"+strconv.Itoa(i))
		if choosesHooks(key, value) {
			v.mark(action.HooksPath)
		}
	}
	if strings.Contains(strings.ToLower(v.value(v.state, "GIT_CONFIG_PARAMETERS")), "core.hookspath") {
		v.mark(action.HooksPath)
	}
}

func (v *invocation) gitConfig() {
	words := program.Texts(v.OperandWords())
	changes := v.Has("--unset", "--unset-all", "--add", "--replace-all")
	if isOneOf(v.operand(0), "set", "unset") {
		words = words[1:]
		changes = true
	}
	if len(words) > 1 && !v.Has("--get", "--get-all", "--get-regexp") {
		changes = true
	}
	if changes && len(words) > 0 {
		keyAndValue := words[:min(len(words), 2)]
		v.gitSetting(v.word(strings.Join(keyAndValue, "=")))
	}
	file, hasFile := v.ValueOf("--file")
	switch {
	case hasFile && changes:
		v.write(file, access{})
	case hasFile:
		v.read(file, access{})
	}
}

// gitSetting follows one KEY=VALUE, given with -c or stored by git config.
func (v *invocation) gitSetting(setting word) {
	key, value, _ := strings.Cut(setting.Text, "=")
	key = strings.ToLower(key)
	if choosesHooks(key, value) {
		v.mark(action.HooksPath)
	}
	switch path.Ext(key) {
	case ".pager", ".editor", ".sshcommand", ".fsmonitor", ".external", ".helper",
		".clean", ".smudge", ".textconv", ".driver":
		v.embedded(setting.With(strings.TrimPrefix(value, "!")))
	}
	if forcesPushes(key, value) {
		v.Imply("--force")
	}
	if name, ok := strings.CutPrefix(key, "alias."); ok {
		v.gitAlias(name, setting.With(value))
	}
}

func (v *invocation) gitAlias(name string, value word) {
	code, isShell := strings.CutPrefix(value.Text, "!")
	if !isShell {
		code = "git " + code
	}
	isUsed := len(v.Operands) > 0 && strings.EqualFold(v.operand(0), name)
	if !isUsed {
		v.embedded(value.With(code)) // no rule will see it when it is used
		return
	}
	at := slices.Index(v.args, v.Operands[0].Word)
	v.inShell(value.With(withArguments(code, v.args[at+1:])), nil)
}

func forcesPushes(key, value string) bool {
	mirrors := strings.HasSuffix(key, ".mirror") && value != "false"
	forces := strings.HasSuffix(key, ".push") && strings.HasPrefix(value, "+")
	return strings.HasPrefix(key, "remote.") && (mirrors || forces)
}

// choosesHooks reports whether a setting names code that git runs unasked, or a file that could.
func choosesHooks(key, value string) bool {
	key = strings.ToLower(key)
	switch key {
	case "core.hookspath", "include.path":
		return true
	case "core.fsmonitor":
		return !isOneOf(value, "", "true", "false", "0", "1")
	}
	return strings.HasPrefix(key, "includeif.")
}
