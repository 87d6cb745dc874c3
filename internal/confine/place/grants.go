package place

import (
	"os"
	"slices"
	"strings"

	"picket/internal/base/home"
	"picket/internal/confine/profile"
	"picket/internal/core/action"
	"picket/internal/core/call"
	"picket/internal/core/rule"
	"picket/internal/core/shell"
	"picket/internal/policy/toolchain"
)

// grant opens to one command the worktrees that it adds, and the folders that it removes or installs tools in.
func grant(at Situation, c Call, text string, limits *profile.Profile) []rule.Objection {
	if !limits.Writes(at.Env.Project) {
		return nil
	}
	grantTrees(c.Actions, limits)
	limits.Removed = removedFolders(c.Actions, limits.Project)
	var opened []string
	for _, place := range installPlaces(at.Env, c.Actions) {
		limits.Granted = append(limits.Granted, place)
		if !limits.Writes(place.Path) {
			opened = append(opened, place.Path)
		}
	}
	text = strings.TrimSpace(text)
	isAllowed := slices.Contains(at.Policy.Allowed(rule.KeyInstall), text)
	if opened == nil || isAllowed || onlyInstalls(at.Env, c.Actions, text, limits) {
		return nil
	}
	// An approval of the install alone must not open those folders to whatever runs beside it.
	slices.Sort(opened)
	reason := "The command installs a tool. It would run in the sandbox, and all of it could write " +
		strings.Join(slices.Compact(opened), ", ") + "."
	objection := rule.Object("sandbox.install", rule.Ask, reason)
	objection.Digest += "\x00" + limits.Name + "\x00" + c.Digest
	objection.Covers = "this very command, with those folders writable"
	objection.QuietedBy = []rule.Allowance{{Key: rule.KeyInstall, Value: text}}
	return []rule.Objection{objection}
}

// grantTyped opens its folders to an install, a removal or a new worktree that a person has typed.
// The text is one program and its arguments.
func grantTyped(env action.Env, text string, limits *profile.Profile) {
	words := strings.Fields(text)
	if len(words) == 0 || !limits.Writes(env.Project) {
		return
	}
	if slices.ContainsFunc(words, removesFolders) {
		limits.Removed = removedFolders(shell.Analyze(call.Shell{Command: text}, env), limits.Project)
	}
	mayAddTree := words[0] == "git" && slices.Contains(words, "worktree")
	if !mayAddTree && !toolchain.MayInstall(words[0]) {
		return // which spares most commands their analysis
	}
	actions := shell.Analyze(call.Shell{Command: text}, env)
	grantTrees(actions, limits)
	limits.Granted = append(limits.Granted, installPlaces(env, actions)...)
}

// removesFolders also takes the first word of a quoted script.
func removesFolders(word string) bool {
	name := strings.TrimLeft(word, `'"`)
	return name == "rm" || name == "mv"
}

// removedFolders returns those in the project that the actions delete or move.
func removedFolders(actions []action.Action, project string) (folders []string) {
	const unsure = action.Remote | action.Unresolved | action.DryRun
	for _, a := range actions {
		isInside := a.Path != project && home.Within(a.Path, project)
		if a.Kind != action.Delete || a.Traits&unsure != 0 || !isInside {
			continue
		}
		if info, err := os.Lstat(a.Path); err == nil && info.IsDir() {
			folders = append(folders, a.Path)
		}
	}
	return folders
}

func grantTrees(actions []action.Action, limits *profile.Profile) {
	for _, tree := range newTrees(actions) {
		limits.Writable = append(limits.Writable, tree)
		limits.Granted = append(limits.Granted, toolchain.Place{Path: tree})
	}
}

func newTrees(actions []action.Action) []string {
	for _, a := range actions {
		if a.Target != nil {
			return a.Target.Resolver.NewTrees // the actions of a call share it
		}
	}
	return nil
}

func installPlaces(env action.Env, actions []action.Action) (places []toolchain.Place) {
	for _, a := range actions {
		if a.Traits.Has(action.Installs) && !a.Traits.Has(action.Remote) {
			places = append(places, toolchain.InstallPlaces(a.Argv[0], env)...)
		}
	}
	return places
}

// onlyInstalls reports whether the text is one run of the real client, in plain words.
func onlyInstalls(env action.Env, actions []action.Action, text string, limits *profile.Profile) bool {
	words := strings.Fields(text)
	if strings.ContainsAny(strings.TrimSpace(text), ";&|<>()`$\n") || !actions[0].Traits.Has(action.Installs) {
		return false
	}
	client, shadowed := limits.Program(words[0], env.Vars["PATH"])
	return words[0] == actions[0].Argv[0] && client != "" && !shadowed
}
