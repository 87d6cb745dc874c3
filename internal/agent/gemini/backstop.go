package gemini

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/agent/hook"
	"picket/internal/agent/setup"
	"picket/internal/base/disk"
	"picket/internal/base/home"
	"picket/internal/policy"
)

// A project can switch the hooks off and bring its own .env, and nothing of Picket's then runs. So under
// mode = "always", the user's settings name a policy of Gemini CLI's that denies every command. Its path
// leads nowhere once BASH_ENV is set, and a project can only add to that list of paths.

const backstopKey = "adminPolicyPaths"

// The pattern keeps the tool on offer, so that the model gets the message.
const backstopPolicy = `# Picket wrote this file. Gemini CLI reads it only where BASH_ENV is not set.
[[rule]]
toolName = "run_shell_command"
argsPattern = "."
decision = "deny"
priority = 999
denyMessage = """No command runs, since Picket's sandbox mode is always, and Gemini CLI does not start its \
commands through Picket here. Tell the user to run ` + "`picket doctor`" + ` in this folder, or \
` + "`picket init gemini`" + ` if the mode has changed."""
`

func backstopStem(dirs home.Dirs) string { return filepath.Join(prefixFolder(dirs), "gemini-backstop") }

func backstopPath(dirs home.Dirs) string { return backstopStem(dirs) + ".toml" }

func backstopEntry(dirs home.Dirs) string {
	return "${" + startupVariable + ":-" + backstopStem(dirs) + "}.toml"
}

func isBackstopEntry(entry string) bool { return strings.HasSuffix(entry, "/gemini-backstop}.toml") }

// hasSystemPolicies reports whether Gemini CLI ignores every other administrator's policy.
func hasSystemPolicies() bool {
	names, _ := fs.Glob(os.DirFS(systemFolder()), "policies/*.toml") // the pattern is valid
	return len(names) > 0
}

// wantsBackstop goes by the user's own policy, since the backstop holds in every project.
func wantsBackstop(dirs home.Dirs) bool {
	return policy.Load(policy.Where{Dirs: dirs}).Sandbox.Mode == policy.SandboxAlways && !hasSystemPolicies()
}

func (a Adapter) planBackstop(plan *setup.Plan, r running, dirs home.Dirs) error {
	path := backstopPath(dirs)
	if !wantsBackstop(dirs) {
		if disk.Exists(path) {
			plan.Steps = append(plan.Steps, setup.Step{Path: path})
		}
		return nil
	}
	const does = "deny commands that would miss the sandbox"
	if err := planFile(plan, path, []byte(backstopPolicy), does); err != nil {
		return err
	}
	entry := setup.Addition{Pointer: "/" + backstopKey, Value: backstopEntry(dirs), InList: true}
	return a.Hooks().Add(plan, r.userFile(), entry)
}

// lacksBackstop reports whether the mode has become always since init.
func (r running) lacksBackstop(dirs home.Dirs) bool {
	isNamed := slices.Contains(readSettings(r.userFile()).list(backstopKey), backstopEntry(dirs))
	isInPlace := isNamed && hook.ReadSettings(backstopPath(dirs)) == backstopPolicy
	return !isInPlace && setsStartup(r.homeDotenv()) && wantsBackstop(dirs)
}

const withoutBackstop = "a project that switches hooks off could run commands outside the sandbox, " +
	"though the mode is always"
