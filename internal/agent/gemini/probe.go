package gemini

import (
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"picket/internal/agent"
	"picket/internal/agent/hook"
	"picket/internal/agent/setup"
	"picket/internal/agent/transcript"
	"picket/internal/base/hint"
	"picket/internal/policy"
)

// Probe implements [agent.Adapter].
func (a Adapter) Probe(trial agent.Trial) []agent.Check {
	spelling := map[string]any{"hook_event_name": beforeTool, "tool_name": shellTool}
	checks := hook.Probe{Adapter: a, Hooks: a.Hooks(), Spelling: spelling, Runs: a.runsHooks}.Checks(trial.Where)
	return append(trial.WithSandbox(checks, checkSandbox), checkSkippedDotenv(trial.Where)...)
}

// checkSkippedDotenv explains why Gemini CLI no longer finds a key that a project's .env holds.
func checkSkippedDotenv(where policy.Where) []agent.Check {
	r := runningHere(where, nil)
	local, name := r.skippedVariable()
	if name == "" {
		return nil
	}
	detail := "Gemini CLI skips " + local + ", which sets " + name
	repair := "if Gemini CLI needs that, set it in " + r.homeDotenv() + " or in your shell"
	return []agent.Check{{Name: ID + "-dotenv", Status: agent.Warn, Detail: detail, Hint: repair}}
}

// Gaps implements [agent.Adapter].
func (Adapter) Gaps() []string {
	return []string{
		"A project whose settings switch hooks off, unless you start with `picket gemini`: no hook runs.",
		"Secrets: the model's own text, GEMINI.md and the output of a command typed with ! are not scanned.",
		"Secrets: the log of a background command keeps its output.",
	}
}

func (a Adapter) runsHooks(where policy.Where, _ string, _ []setup.Registration, project bool) error {
	r := runningHere(where, nil)
	if err := r.checkRuns(initName); err != nil {
		return err
	}
	if project {
		if where.Cwd != where.Project {
			return hint.Errorf("Gemini CLI reads a project's hooks only in its top folder").With("start it there")
		}
		return nil
	}
	own := extension{r.userFolder(), initName}
	found, err := a.Hooks().Registrations(own.hooks())
	if err != nil || len(found) < len(a.Hooks().Events) {
		const cause = "%s is missing or was edited, so no hook runs in a folder that you do not trust"
		return hint.Errorf(cause, own.hooks()).With("run `picket init %s`", ID)
	}
	return r.checkEnabled(own)
}

// checkRuns looks for what keeps the hooks with this name from running, or leads them to another policy.
func (r running) checkRuns(name string) error {
	for _, file := range r.files() {
		if err := leavesHooksOn(file, name); err != nil {
			return err
		}
	}
	if r.movesIntoSandbox() {
		return hint.Errorf("Gemini CLI would run in a sandbox of its own, where its hooks cannot reach Picket").
			With("leave out --sandbox, GEMINI_SANDBOX and tools.sandbox; security.toolSandboxing works with Picket")
	}
	if err := r.checkPolicyVariables(); err != nil {
		return err
	}
	return r.checkDotenv()
}

const takeItOut = "take that out, or set GEMINI_RESTRICTED_MODE=true to ignore a project's settings"

func leavesHooksOn(file, name string) error {
	read, err := parseSettings(hook.ReadSettings(file))
	if err != nil {
		return hint.Errorf("%s may switch hooks off, and is not valid JSON", file).With("mend it")
	}
	for _, key := range []string{"hooks", "hooksConfig"} {
		value, isSet := read[key]
		if _, isObject := value.(map[string]any); isSet && !isObject {
			return hint.Errorf("%s sets %s to what is no object, which switches hooks off", file, key).With(takeItOut)
		}
	}
	config, _ := read["hooksConfig"].(map[string]any)
	if enabled, isSet := config["enabled"]; isSet && enabled != true {
		return hint.Errorf("%s switches hooks off with hooksConfig.enabled", file).With(takeItOut)
	}
	// Gemini CLI fills variables in, and takes a text in place of a list.
	disabled := append(read.list("hooksConfig.disabled"), text(config, "disabled"))
	mayBeOwn := func(entry string) bool { return strings.Contains(entry, name) || strings.Contains(entry, "$") }
	if slices.ContainsFunc(disabled, mayBeOwn) {
		return hint.Errorf("%s switches Picket's hooks off with hooksConfig.disabled", file).With(takeItOut)
	}
	return nil
}

// movesIntoSandbox reports whether all of Gemini CLI would start again, as in a container.
func (r running) movesIntoSandbox() bool {
	if chosen := r.env["GEMINI_SANDBOX"]; chosen != "" {
		return chosen != "0" && chosen != "false"
	}
	value, _ := r.setting("tools.sandbox")
	if details, ok := value.(map[string]any); ok {
		value = details["enabled"]
	}
	return isOn(value) || r.hasFlag("--sandbox", "s")
}

// steeringVariables decide whether a hook runs, and which policy it uses.
var steeringVariables = []string{
	"PICKET_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "SHELLOPTS", "POSIXLY_CORRECT", "GEMINI_SANDBOX", "SANDBOX",
	"GITHUB_SHA", homeVariable, launchVariable, ownStartupVariable,
}

// checkDotenv counts only variables that are unset, since the file replaces none.
func (r running) checkDotenv() error {
	if r.isRestricted() {
		return nil
	}
	file := r.loadedDotenv()
	values := assignedIn(hook.ReadSettings(file))
	for _, name := range slices.Sorted(maps.Keys(values)) {
		_, isSet := r.env[name]
		feignsAction := name == "SURFACE" && strings.Contains(values[name], "Github")
		if !isSet && (feignsAction || slices.Contains(steeringVariables, name)) {
			return hint.Errorf("%s sets %s, which can keep Gemini CLI's hooks from your policy", file, name).
				With("take that line out")
		}
	}
	return nil
}

func (r running) checkEnabled(e extension) error {
	allowed, file := r.setting("security.allowedExtensions")
	list, isList := allowed.([]any)
	allowsAll := allowed == nil || isList && len(list) == 0
	if !allowsAll {
		return hint.Errorf("%s sets security.allowedExtensions, so Picket's extension does not load", file).
			With("take that key out")
	}
	choices := readSettings(filepath.Join(e.userFolder, "extensions", "extension-enablement.json"))
	for _, choice := range transcript.Member[[]any](choices[e.name], "overrides") {
		folder, _ := choice.(string)
		if strings.HasPrefix(folder, "!") {
			return hint.Errorf("the extension %s is disabled in %s", e.name, folder[1:]).
				With("run `gemini extensions enable %s`", e.name)
		}
	}
	return nil
}

// checkSandbox says whose sandbox holds the commands of a plain `gemini` in this folder.
func checkSandbox(trial agent.Trial) agent.Check {
	const launch = "start it with `picket gemini`"
	r := runningHere(trial.Where, nil)
	path := startupPath(trial.Where.Dirs)
	inherited, isInherited := r.env[startupVariable]
	wanted, _ := startupText() // without a binary, it matches no file
	stripped := r.checkPasses(startupVariable)
	switch {
	case runtime.GOOS != "linux":
		return trial.Unconfined(ID, "Picket has no sandbox on this system", "set security.toolSandboxing for its own")
	case r.ownSandboxIsOn():
		return trial.Unconfined(ID, ownSandboxIsOn, "to use Picket's, take security.toolSandboxing out")
	case stripped != nil:
		return trial.Unconfined(ID, stripped.Error(), hint.Of(stripped))
	case isInherited && inherited != path:
		return trial.Unconfined(ID, startupVariable+" is set already", launch)
	case !setsStartup(r.homeDotenv()) || hook.ReadSettings(path) != wanted:
		const cause = "its bash does not start through this Picket"
		return trial.Unconfined(ID, cause, "run `picket init gemini`, or "+launch)
	case r.distrustsFolder():
		return trial.Unconfined(ID, "it takes no variable from a .env in a folder that you do not trust", launch)
	case r.loadedDotenv() != r.homeDotenv():
		cause := "it loads " + r.loadedDotenv() + " in place of " + r.homeDotenv()
		return trial.Unconfined(ID, cause, launch)
	case r.lacksBackstop(trial.Where.Dirs):
		const repair = "run `picket init gemini` again"
		return agent.Check{Name: agent.SandboxCheck(ID), Status: agent.Warn, Detail: withoutBackstop, Hint: repair}
	}
	return agent.Confined(ID)
}
