package gemini

import (
	"slices"
	"strings"

	"picket/internal/base/hint"
)

// Gemini CLI can keep variables from its hooks and commands. Only names that start with GEMINI_CLI_ always pass.

const redactionKey = "security.environmentVariableRedaction"

// policyVariables say which policy and daemon a hook uses.
var policyVariables = []string{"HOME", "PICKET_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"}

// checkPolicyVariables counts only those that are set.
func (r running) checkPolicyVariables() error {
	for _, name := range policyVariables {
		if r.env[name] == "" {
			continue
		}
		if err := r.checkPasses(name); err != nil {
			return err
		}
	}
	return nil
}

// checkPasses fails for a variable that Gemini CLI may keep from its hooks and commands.
func (r running) checkPasses(name string) error {
	_, lastFile := r.setting(redactionKey + ".allowed")
	isName := func(entry string) bool { return strings.EqualFold(entry, name) }
	if slices.ContainsFunc(readSettings(lastFile).list(redactionKey+".allowed"), isName) {
		return nil
	}
	isInAction := r.env["GITHUB_SHA"] != "" || r.env["SURFACE"] == "Github"
	if isInAction && name != "HOME" {
		return hint.Errorf("in a GitHub action, Gemini CLI keeps %s from Picket", name).
			With("list it under %s.allowed in Gemini CLI's settings", redactionKey)
	}
	mayBeName := func(entry string) bool { return isName(entry) || strings.Contains(entry, "$") }
	for _, file := range r.files() {
		if slices.ContainsFunc(readSettings(file).list(redactionKey+".blocked"), mayBeName) {
			return hint.Errorf("%s keeps %s from Picket, with %s.blocked", file, name, redactionKey).With(takeItOut)
		}
	}
	return nil
}
