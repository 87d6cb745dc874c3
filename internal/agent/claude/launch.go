package claude

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"picket/internal/agent"
	"picket/internal/agent/claude/claudeshell"
	"picket/internal/agent/hook"
	"picket/internal/agent/setup"
	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/base/strictjson"
	"picket/internal/policy"
)

var _ agent.Launchable = Adapter{}

// policyVariables say which policy and daemon the hook uses.
var policyVariables = []string{"HOME", "PICKET_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"}

// hookVariables decide whether Claude Code runs the hook at all, and whether Picket confines its commands.
var hookVariables = []string{
	prefixVariable, claudeshell.SandboxVariable, "CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE",
}

// Launch implements [agent.Launchable]. What --settings says beats a project's settings and the user's.
func (a Adapter) Launch(where policy.Where, args []string) ([]string, error) {
	if err := checkHooksCanRun(args); err != nil {
		return nil, err
	}
	settings, args, err := takeSettings(args)
	if err != nil {
		return nil, err
	}
	if err := a.addLaunchSettings(settings, where); err != nil {
		return nil, err
	}
	path, err := saveSettings(where.Dirs, settings)
	return append([]string{"--settings", path}, args...), err
}

// addLaunchSettings is the one place that says what a launch sets.
func (a Adapter) addLaunchSettings(settings map[string]any, where policy.Where) error {
	handler, err := a.Hooks().OwnHandler()
	if err != nil {
		return err
	}
	settings["disableAllHooks"] = false
	hooks := member(settings, "hooks")
	for _, event := range a.Hooks().Events {
		groups, _ := hooks[event].([]any)
		hooks[event] = append(groups, map[string]any{"hooks": []any{handler}})
	}
	if settings["statusLine"] == nil && !a.hasStatusLine(where) {
		settings["statusLine"] = setup.StatusLine(handler.Command)
	}

	user := readObject(a.EntryFile(where, false))
	env := member(settings, "env")
	for _, name := range slices.Concat(policyVariables, hookVariables) {
		env[name] = cmp.Or(env[name], member(user, "env")[name], any(os.Getenv(name)))
	}
	return addPrefix(env, where.Dirs)
}

// addPrefix leaves a prefix of the person's own in place, as init does.
func addPrefix(env map[string]any, dirs home.Dirs) error {
	present, _ := env[prefixVariable].(string)
	if !canSetPrefix(present, launchPrefix(dirs)) {
		return nil
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	env[prefixVariable] = launchPrefix(dirs)
	return setup.MakeLink(launchPrefix(dirs), self)
}

func canSetPrefix(present, wanted string) bool {
	isAnothers := present != "" && !isOwnPrefix(present)
	wouldBeSplit := strings.Contains(wanted, " -")
	return runtime.GOOS == "linux" && !isAnothers && !wouldBeSplit
}

// readObject returns an empty object for settings that cannot be read.
func readObject(path string) map[string]any {
	var settings map[string]any
	if strictjson.Unmarshal([]byte(hook.ReadSettings(path)), &settings) != nil || settings == nil {
		return map[string]any{}
	}
	return settings
}

// member returns the object under a name, and adds it if it is missing.
func member(object map[string]any, name string) map[string]any {
	inner, ok := object[name].(map[string]any)
	if !ok {
		inner = map[string]any{}
		object[name] = inner
	}
	return inner
}

func checkHooksCanRun(args []string) error {
	for _, flag := range []string{"--bare", "--safe-mode"} {
		if slices.Contains(agent.Options(args), flag) {
			return hint.Errorf("with %s, Claude Code runs no hook", flag).With("leave it out")
		}
	}
	for _, name := range []string{"CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"} {
		if !slices.Contains([]string{"", "0", "false"}, os.Getenv(name)) {
			return hint.Errorf("with %s set, Claude Code runs no hook", name).With("unset it")
		}
	}
	for _, path := range managedSettings {
		if err := leavesHooksOn(path); err != nil {
			return err
		}
	}
	return nil
}

// takeSettings takes the person's own --settings out of the arguments, since Claude Code reads only the last.
func takeSettings(args []string) (settings map[string]any, rest []string, err error) {
	given := "{}"
	options := agent.Options(args)
	for i := 0; i < len(options); i++ {
		attached, isAttached := strings.CutPrefix(options[i], "--settings=")
		switch {
		case isAttached:
			given = attached
		case options[i] == "--settings" && i+1 < len(options):
			i++
			given = options[i]
		default:
			rest = append(rest, options[i])
		}
	}
	if !strings.HasPrefix(strings.TrimSpace(given), "{") {
		given = hook.ReadSettings(given)
	}
	if strictjson.Unmarshal([]byte(given), &settings) != nil || settings == nil {
		return nil, nil, hint.Errorf("--settings is neither a JSON object nor a file that holds one").With("mend it")
	}
	return settings, append(rest, args[len(options):]...), nil
}

// saveSettings keeps them off the command line, which every user can read: the person's own may hold a key.
func saveSettings(dirs home.Dirs, settings map[string]any) (path string, err error) {
	text, err := strictjson.Marshal(settings)
	if err != nil {
		return "", err
	}
	if err := dirs.MakeState(); err != nil {
		return "", err
	}
	path = filepath.Join(dirs.State, "launch", fmt.Sprintf("claude-%x.json", sha256.Sum256(text)))
	return path, home.WriteFile(path, text, 0o600)
}
