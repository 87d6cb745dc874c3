package outside

import (
	"slices"
	"strings"

	"picket/internal/core/action"
)

// configClients change their settings with the verb config.
var configClients = []string{"npm", "pnpm", "pip"}

// changesOwnSettings reports whether a package client is told to change the user's settings, not the project's.
// Those hold logins and can name code to run, so no confined command writes them.
func changesOwnSettings(argv []string) bool {
	client := argv[0]
	verb := argv[1]
	args := argv[2:]
	if client == "go" {
		return verb == "env" && hasWord(args, "-w", "-u")
	}
	if !slices.Contains(configClients, client) || verb != "config" {
		return false
	}
	isForProject := hasWord(args, "--location=project", "project", "--site")
	return hasWord(args, "set", "unset", "delete") && !isForProject
}

// SettingsChangeAmongOthers returns a run that changes a client's settings, if the command does more than that.
// The rest has no need to leave the sandbox, and inside it would not see the change.
func (c *Command) SettingsChangeAmongOthers() *action.Action {
	var change *action.Action
	doesMore := false
	for i := range c.Actions {
		a := &c.Actions[i]
		switch {
		case a.Kind != action.Run:
		case len(a.Argv) > 1 && changesOwnSettings(a.Argv) && !a.Traits.Has(action.Remote):
			change = a
		case !onlyShowsSettings(a.Argv) && !startsPip(a.Argv):
			doesMore = true
		}
	}
	if doesMore && c.Profile.Writes(c.Profile.Project) {
		return change
	}
	return nil
}

// onlyShowsSettings is true of what commonly goes with such a change, and runs nothing of the project's.
func onlyShowsSettings(argv []string) bool {
	if len(argv) > 0 && slices.Contains([]string{"cd", "echo", "true"}, argv[0]) {
		return true
	}
	if len(argv) < 2 {
		return false
	}
	isGoEnv := argv[0] == "go" && argv[1] == "env"
	return isGoEnv || slices.Contains(configClients, argv[0]) && argv[1] == "config"
}

func startsPip(argv []string) bool {
	runsModule := len(argv) > 2 && strings.HasPrefix(argv[0], "python") && argv[1] == "-m"
	return runsModule && onlyShowsSettings(argv[2:])
}
