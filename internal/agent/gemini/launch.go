package gemini

import (
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"

	"picket/internal/agent"
	"picket/internal/agent/setup"
	"picket/internal/base/disk"
	"picket/internal/base/hint"
	"picket/internal/policy"
)

// Gemini CLI takes no settings from its command line, and skips a system file that root does not own.
// So a launch brings its hooks in an extension, which does nothing unless this variable is set.
const (
	launchVariable = "GEMINI_CLI_PICKET" // no setting keeps a name with this start from a hook
	launched       = "launch"
	onlyInLaunch   = `[ "$` + launchVariable + `" = ` + launched + " ] || exit 0; unset " + launchVariable + "; "
)

var _ agent.Launchable = Adapter{}

// Launch implements [agent.Launchable]. Nothing of the user's beats a project's settings, so
// it refuses to start where those would switch the hooks off.
func (a Adapter) Launch(where policy.Where, args []string) ([]string, error) {
	r := runningHere(where, args)
	own := extension{r.userFolder(), launchName}
	if err := r.checkRuns(launchName); err != nil {
		return nil, err
	}
	if err := r.checkEnabled(own); err != nil {
		return nil, err
	}
	if err := r.checkNoTwin(); err != nil {
		return nil, err
	}
	if runtime.GOOS == "linux" && policy.Load(where).Sandbox.Mode != policy.SandboxOff {
		if err := r.checkPasses(startupVariable); err != nil {
			return nil, err
		}
	}
	command, err := a.Hooks().Command()
	if err != nil {
		return nil, err
	}
	handler := handlerNamed(launchName)
	handler.Command = onlyInLaunch + command

	plan := setup.NewPlan(where.Dirs)
	if err := a.planExtension(plan, own, handler); err != nil {
		return nil, err
	}
	if err := divertCommands(plan, where); err != nil {
		return nil, err
	}
	if err := plan.Apply(); err != nil {
		return nil, err
	}
	if r.hasFlag("--extensions", "e") {
		options := agent.Options(args)
		args = slices.Concat(options, []string{"--extensions=" + launchName}, args[len(options):])
	}
	return args, os.Setenv(launchVariable, launched)
}

// checkNoTwin looks for a hook with the name of the launch's. Gemini CLI would run it in place of Picket's,
// and with a timeout and variables of its own.
func (r running) checkNoTwin() error {
	for _, file := range r.files() {
		if namesLaunchHook(readSettings(file)["hooks"]) {
			return hint.Errorf("%s has a hook whose name may be %s, to run in place of Picket's", file, launchName).
				With(takeItOut)
		}
	}
	return nil
}

func namesLaunchHook(value any) bool {
	if list, isList := value.([]any); isList {
		return slices.ContainsFunc(list, namesLaunchHook)
	}
	object, _ := value.(map[string]any)
	if name := fmt.Sprint(object["name"]); strings.Contains(name, launchName) || strings.Contains(name, "$") {
		return true
	}
	return slices.ContainsFunc(slices.Collect(maps.Values(object)), namesLaunchHook)
}

// divertCommands sets the variable in this process, where no .env file can replace it.
func divertCommands(plan *setup.Plan, where policy.Where) error {
	if runtime.GOOS != "linux" {
		return nil
	}
	path := startupPath(where.Dirs)
	if own := os.Getenv(startupVariable); own != "" && own != path {
		if err := os.Setenv(ownStartupVariable, own); err != nil {
			return err
		}
	}
	if err := os.Setenv(startupVariable, path); err != nil {
		return err
	}
	return planStartupFile(plan, where)
}

// leavesToLaunch reports whether this is a hook of init's during a launch, whose own hook judges the event.
func leavesToLaunch(env variables) bool {
	if env[launchVariable] != launched {
		return false
	}
	return disk.Exists(extension{running{env: env}.userFolder(), launchName}.hooks())
}
