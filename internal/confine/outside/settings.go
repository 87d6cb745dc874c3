package outside

import "slices"

// changesOwnSettings reports whether a package client is told to change the user's settings, not the project's.
// Those hold logins and can name code to run, so no confined command writes them.
func changesOwnSettings(argv []string) bool {
	client := argv[0]
	verb := argv[1]
	args := argv[2:]
	if client == "go" {
		return verb == "env" && hasWord(args, "-w", "-u")
	}
	if !slices.Contains([]string{"npm", "pnpm", "pip"}, client) || verb != "config" {
		return false
	}
	isForProject := hasWord(args, "--location=project", "project", "--site")
	return hasWord(args, "set", "unset", "delete") && !isForProject
}
