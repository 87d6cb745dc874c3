package git

import (
	"path/filepath"
	"strings"
	"unicode"
)

// What the git shim tells the helpers that git starts.
const (
	pushesVariable   = "PICKET_GIT_PUSHES"
	givenSSHVariable = "PICKET_GIT_GIVEN_SSH"
)

// gitVariables returns those that lead git to the helpers in a folder, to be set on top of the command's own.
func gitVariables(own []string, folder, subcommand string, mayPush bool) []string {
	ssh := filepath.Join(folder, sshHelper)
	if strings.ContainsFunc(ssh, needsQuotes) { // with them, git starts a shell
		ssh = quote(ssh)
	}
	env := []string{"GIT_EXEC_PATH=" + folder, "GIT_SSH_COMMAND=" + ssh, "GIT_SSH_VARIANT=ssh"}
	if given := valueIn(own, "GIT_SSH_COMMAND"); given != ssh {
		env = append(env, givenSSHVariable+"="+given)
	}
	if mayPush {
		env = append(env, pushesVariable+"=1")
	}
	if subcommand != "config" { // which would show them as the user's own
		signer := filepath.Join(folder, signHelper)
		env = append(env, settings{{"gpg.program", signer}, {"gpg.ssh.program", signer}}.addedTo(own))
	}
	return env
}

func needsQuotes(c rune) bool {
	return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("/._-", c)
}

// addedTo returns the variable that gives git these settings after those in an environment.
func (all settings) addedTo(env []string) string {
	const name = "GIT_CONFIG_PARAMETERS"
	return name + "=" + strings.TrimSpace(valueIn(env, name)+" "+all.parameters())
}

func valueIn(env []string, name string) string {
	for _, pair := range env {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}
