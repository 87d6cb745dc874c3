package gemini

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"picket/internal/agent"
	"picket/internal/agent/hook"
	"picket/internal/agent/transcript"
	"picket/internal/base/lazy"
	"picket/internal/base/strictjson"
	"picket/internal/core/call"
	"picket/internal/policy"
)

// running is Gemini CLI as it runs in a folder, or as it would.
type running struct {
	hook.Process
	cwd string
	env variables
}

func runningIn(cwd string, env variables, process hook.Process) running {
	return running{Process: process, cwd: cwd, env: env}
}

func runningOf(x hook.Exchange) running { return runningIn(x.Cwd, x.Env, x.Process()) }

// runningHere is what this process would start.
func runningHere(where policy.Where, args []string) running {
	env := variablesOf(os.Environ())
	env["HOME"] = where.Dirs.User
	return runningIn(where.Cwd, env, hook.Process{Arguments: args})
}

func (r running) userFolder() string {
	return within(r.cwd, filepath.Join(cmp.Or(r.env[homeVariable], r.env["HOME"]), folderName))
}

func (r running) userFile() string { return filepath.Join(r.userFolder(), "settings.json") }

func systemFolder() string {
	if runtime.GOOS == "darwin" {
		return "/Library/Application Support/GeminiCli"
	}
	return "/etc/gemini-cli"
}

// isRestricted reports whether Gemini CLI has been told to ignore the project's files.
func (r running) isRestricted() bool { return r.env["GEMINI_RESTRICTED_MODE"] == "true" }

// distrustsFolder is false until the person has answered Gemini CLI's question. The nearest answer counts.
func (r running) distrustsFolder() bool {
	chosen := r.env["GEMINI_CLI_TRUST_WORKSPACE"]
	if r.isRestricted() || chosen != "" {
		return r.isRestricted() || chosen == "false"
	}
	answers := readSettings(filepath.Join(r.userFolder(), "trustedFolders.json"))
	for folder := r.cwd; len(folder) > 1; folder = filepath.Dir(folder) {
		if answer, ok := answers[folder]; ok {
			return answer == "DO_NOT_TRUST"
		}
	}
	return false
}

// files lists those of the settings, the weakest first.
func (r running) files() []string {
	system := cmp.Or(r.env["GEMINI_CLI_SYSTEM_SETTINGS_PATH"], filepath.Join(systemFolder(), "settings.json"))
	defaults := filepath.Join(filepath.Dir(system), "system-defaults.json")
	files := []string{cmp.Or(r.env["GEMINI_CLI_SYSTEM_DEFAULTS_PATH"], defaults), r.userFile()}
	if !r.isRestricted() {
		files = append(files, settingsIn(r.cwd))
	}
	return append(files, system)
}

// settings is one file of them.
type settings map[string]any

// parseSettings fails for some files that Gemini CLI reads, such as one with a key twice.
func parseSettings(text string) (parsed settings, err error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	plain, err := hujson.Standardize([]byte(text + "\n"))
	if err != nil {
		return nil, err
	}
	err = strictjson.Unmarshal(plain, &parsed)
	return parsed, err
}

func readSettings(path string) settings {
	parsed, _ := parseSettings(hook.ReadSettings(path)) // doctor and the launcher report it
	return parsed
}

// get takes names that are joined by dots.
func (s settings) get(key string) any {
	return transcript.Member[any](map[string]any(s), strings.Split(key, ".")...)
}

func (s settings) list(key string) (texts []string) {
	values, _ := s.get(key).([]any)
	for _, value := range values {
		if text, ok := value.(string); ok {
			texts = append(texts, text)
		}
	}
	return texts
}

// setting returns the value in force, and the file that has the last word on it.
func (r running) setting(key string) (value any, file string) {
	for _, path := range slices.Backward(r.files()) {
		if value := readSettings(path).get(key); value != nil {
			return value, path
		}
	}
	return nil, ""
}

// hasFlag also finds a short one among others, as in -yp.
func (r running) hasFlag(long, short string) bool {
	return slices.ContainsFunc(agent.Options(r.Arguments), func(word string) bool {
		name, value, _ := strings.Cut(word, "=")
		isShort := short != "" && shortFlags.MatchString(name) && strings.Contains(name, short)
		return (name == long || isShort) && value != "false"
	})
}

var shortFlags = lazy.NewRegexp(`^-[a-z]+$`)

// flagValues splits them at commas, as Gemini CLI does.
func (r running) flagValues(names ...string) (values []string) {
	for _, word := range hook.OptionValues(r.Arguments, names...) {
		for value := range strings.SplitSeq(word, ",") {
			values = append(values, strings.TrimSpace(value))
		}
	}
	return values
}

// addedFolders leaves out those that a project's settings add.
func (r running) addedFolders() []string {
	folders := r.flagValues("--include-directories")
	folders = append(folders, readSettings(r.userFile()).list("context.includeDirectories")...)
	for i, folder := range folders {
		folders[i] = agent.Absolute(folder, call.Origin{Cwd: r.cwd, Home: r.env["HOME"]})
	}
	return folders
}
