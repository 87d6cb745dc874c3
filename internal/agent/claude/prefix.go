package claude

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"picket/internal/agent"
	"picket/internal/agent/claude/claudeshell"
	"picket/internal/agent/hook"
	"picket/internal/agent/setup"
	"picket/internal/base/home"
	"picket/internal/policy"
)

// prefixVariable names the program through which Claude Code starts each command, hook and MCP server.
const prefixVariable = "CLAUDE_CODE_SHELL_PREFIX"

// OwnSandboxIsOn is why Picket's sandbox stands back.
const OwnSandboxIsOn = "Claude Code's own sandbox is on, in which Picket's cannot nest"

var (
	_ hook.Prefixed   = Adapter{}
	_ agent.Sandboxed = Adapter{}
)

// The prefix is a link to the binary, since Claude Code starts no MCP server through one that has an argument.

// lastingPrefix is the link that init makes. It lies beside the settings that name it, so that Claude Code
// still works once Picket's state is deleted, and in a folder that the rules and the sandbox protect.
func lastingPrefix(userFolder string) string {
	return filepath.Join(userFolder, "hooks", home.ShellPrefix)
}

// launchPrefix is the link that each launch makes anew.
func launchPrefix(dirs home.Dirs) string { return filepath.Join(dirs.State, home.ShellPrefix) }

func (a Adapter) prefixOfInit(where policy.Where) string {
	return lastingPrefix(setup.Absolute(where.Cwd, a.Folder(where)))
}

func isOwnPrefix(value string) bool { return filepath.Base(value) == home.ShellPrefix }

// Command implements [hook.Prefixed].
func (Adapter) Command(tool string, input any) (command string, inBackground bool) {
	args, _ := input.(map[string]any)
	if tool != "Bash" && tool != "Monitor" {
		return "", false
	}
	command, _ = args["command"].(string)
	return command, tool == "Monitor" || args["run_in_background"] == true
}

// RunsUnseenCommands implements [hook.Prefixed]. A skill can hold commands, and a subagent can load one as it starts.
func (Adapter) RunsUnseenCommands(tool string) bool {
	return slices.Contains([]string{"Skill", "Agent", "Task"}, tool)
}

// Obstacle implements [hook.Prefixed].
func (Adapter) Obstacle(x hook.Exchange) string {
	own := []string{lastingPrefix(userFolder(x)), launchPrefix(x.GuardSession().Guard().Dirs)}
	if !slices.Contains(own, x.Env[prefixVariable]) {
		return "Claude Code does not start its commands through Picket"
	}
	if x.Env[claudeshell.SandboxVariable] != "" || sourcesOf(x).read().sandboxHolds(x.Env["PATH"]) {
		return OwnSandboxIsOn
	}
	return ""
}

// ConnectSandbox implements [agent.Sandboxed].
func (a Adapter) ConnectSandbox(plan *setup.Plan, where policy.Where, project bool, limits agent.Limits) (
	[]agent.Offer, error,
) {
	file := a.EntryFile(where, project)
	settings := readShellSettings(a.Folder(where), where.Cwd, nil)
	if err := a.connectPrefix(plan, a.prefixOfInit(where), file, settings); err != nil {
		return nil, err
	}
	isOn := settings.sandboxHolds(os.Getenv("PATH"))
	if !isOn && limits.HasBackend {
		return nil, nil
	}
	text := "Claude Code's own sandbox is on, so Picket's stands back."
	if !isOn {
		text = "Picket has no sandbox on this machine, but it can switch on Claude Code's own."
	}
	text += " Picket can write its hidden paths and allowed hosts into that sandbox's settings. " +
		"Programs such as git and gh then get no login inside it."
	write := func(plan *setup.Plan) error { return a.Hooks().Add(plan, file, sandboxAdditions(limits)...) }
	return []agent.Offer{{Name: agent.OfferLimits, Text: text, Plan: write}}, nil
}

// connectPrefix leaves a prefix of the person's own in place.
func (a Adapter) connectPrefix(plan *setup.Plan, link, file string, settings shellSettings) error {
	present := cmp.Or(prefixIn(hook.ReadSettings(file)), settings.usersPrefix, os.Getenv(prefixVariable))
	switch {
	case runtime.GOOS != "linux":
		return nil
	case present != "" && !isOwnPrefix(present):
		plan.Note("Claude Code's commands are not confined, since " + prefixVariable + " names another program. " +
			"Take it out, and run `picket init` again.")
		return nil
	case strings.Contains(link, " -"):
		plan.Note("Claude Code's commands are not confined, since it would split the path " + link +
			" at the dash. Set CLAUDE_CONFIG_DIR to another folder, and run `picket init` again.")
		return nil
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	plan.Link(link, self)
	return a.Hooks().Add(plan, file, setup.Addition{Pointer: "/env/" + prefixVariable, Value: link})
}

// disconnectPrefix leaves the link, through which a Claude Code that is running starts everything.
// It keeps the variable when its settings change, so without the link each of its commands would fail.
func (a Adapter) disconnectPrefix(plan *setup.Plan, file string) error {
	var known []setup.Addition
	if present := prefixIn(hook.ReadSettings(file)); isOwnPrefix(present) {
		known = append(known, setup.Addition{Pointer: "/env/" + prefixVariable, Value: present})
		plan.Note("The link " + present + " stays, since a running Claude Code needs it. Delete it once none runs.")
	}
	return a.Hooks().Subtract(plan, file, known...)
}

func sandboxAdditions(limits agent.Limits) []setup.Addition {
	var additions []setup.Addition
	if !limits.HasBackend {
		additions = append(additions, setup.Addition{Pointer: "/sandbox/enabled", Value: true})
	}
	for _, path := range limits.Hidden {
		addition := setup.Addition{Pointer: "/sandbox/filesystem/denyRead", Value: path, InList: true}
		additions = append(additions, addition)
	}
	for _, host := range limits.Hosts {
		addition := setup.Addition{Pointer: "/sandbox/network/allowedDomains", Value: host, InList: true}
		additions = append(additions, addition)
	}
	return additions
}

// checkSandbox says whose sandbox holds the commands in this folder.
func (a Adapter) checkSandbox(trial agent.Trial) agent.Check {
	where := trial.Where
	sources := a.sourcesHere(where)
	settings := sources.read()
	byProject := sources.loosening()
	prefix := os.Getenv(prefixVariable)
	if settings.prefixFrom != "" {
		prefix = settings.prefix
	}
	target, _ := filepath.EvalSymlinks(prefix) // a link that leads nowhere is not this binary
	self, _ := os.Executable()
	isOwn := prefix == a.prefixOfInit(where) || prefix == launchPrefix(where.Dirs)
	picketConfines := isOwn && !byProject.displacesPicket && !settings.sandbox
	const repair = "run `picket init " + ID + "`"
	switch {
	case isOwn && target != self:
		detail := "the shell prefix " + prefix + " does not lead to this Picket"
		return agent.Check{Name: ID, Status: agent.Fail, Detail: detail, Hint: repair}
	case byProject.cause != "" && picketConfines:
		detail := "only Picket confines its commands, since this project's " + byProject.cause
		return agent.Check{Name: agent.SandboxCheck(ID), Status: agent.Warn, Detail: detail, Hint: byProject.repair}
	case byProject.cause != "":
		return trial.Unconfined(ID, "this project's "+byProject.cause, byProject.repair)
	case settings.sandboxHolds(os.Getenv("PATH")):
		return trial.Unconfined(ID, OwnSandboxIsOn, repair+", which offers to write Picket's limits into it")
	case !isOwn && settings.prefixFrom != "":
		cause := settings.prefixFrom + " sets " + prefixVariable + " to another value"
		return trial.Unconfined(ID, cause, "take it out, and "+repair)
	case !isOwn:
		return trial.Unconfined(ID, "Picket is not its shell prefix", "on Linux, "+repair)
	}
	return agent.Confined(ID)
}
