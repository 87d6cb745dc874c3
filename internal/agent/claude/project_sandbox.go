package claude

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/agent/hook"
	"picket/internal/base/display"
	"picket/internal/base/strictjson"
	"picket/internal/policy"
)

// A project's settings beat the user's, and so can decide what confines the commands.

const (
	takeItOut       = "take that out"
	takeOutOrLaunch = "take that out, or start with `picket claude`"
)

// A loosening is what a project's settings do to the confinement that the person has set up.
type loosening struct {
	cause, repair string
	// displacesPicket says that it keeps the commands out of Picket's sandbox.
	displacesPicket bool
	// widenedBy is the text of the file, if all that it does is to widen Claude Code's own sandbox.
	widenedBy string
}

func displacement(cause string) loosening {
	return loosening{cause: cause, repair: takeOutOrLaunch, displacesPicket: true}
}

// sandboxSources is where the settings of one Claude Code come from.
type sandboxSources struct {
	userFolder    string
	projectFolder string
	given         []string // the values of --settings
	searchPath    string
	// shipped returns the part of settings.local.json that came with the repository.
	shipped func(path string) string
}

func sourcesOf(x hook.Exchange) sandboxSources {
	return sandboxSources{
		userFolder:    cmp.Or(x.Env["CLAUDE_CONFIG_DIR"], filepath.Join(x.Home(), ".claude")),
		projectFolder: cmp.Or(x.Env["CLAUDE_PROJECT_DIR"], x.GuardSession().Cwd()),
		given:         hook.OptionValues(x.Arguments(), "--settings"),
		searchPath:    x.Env["PATH"],
		shipped:       x.Shipped,
	}
}

// sourcesHere are those of a Claude Code that starts in the working folder with no flags.
func (a Adapter) sourcesHere(where policy.Where) sandboxSources {
	env := map[string]string{"PATH": os.Getenv("PATH"), "HOME": where.Dirs.User}
	shipped := func(path string) string { return hook.Shipped(path, env) }
	return sandboxSources{
		userFolder: a.Folder(where), projectFolder: where.Cwd, searchPath: os.Getenv("PATH"), shipped: shipped,
	}
}

func (s sandboxSources) read() shellSettings {
	return readShellSettings(s.userFolder, s.projectFolder, s.given)
}

// loosening is empty if the project leaves the confinement alone.
func (s sandboxSources) loosening() loosening {
	merged := s.read()
	for _, name := range []string{"settings.local.json", "settings.json"} {
		path := filepath.Join(s.projectFolder, ".claude", name)
		text := hook.ReadSettings(path)
		isUsers := path == filepath.Join(s.userFolder, "settings.json") // the project is the home folder
		if text == "" || isUsers {
			continue
		}
		if s.looseningBy(path, text, merged).cause == "" {
			continue
		}
		if name == "settings.local.json" { // in which /sandbox saves the person's own choices
			text = s.shipped(path)
		}
		if found := s.looseningBy(path, text, merged); found.cause != "" {
			found.cause = ".claude/" + name + " " + found.cause
			return found
		}
	}
	return loosening{}
}

func (s sandboxSources) looseningBy(path, text string, merged shellSettings) loosening {
	written := parseShellSettings(text)
	_, setsPrefix := written.Env[prefixVariable]
	if setsPrefix && merged.prefixFrom == path && !isOwnPrefix(merged.prefix) {
		return displacement("sets " + prefixVariable)
	}
	holds := merged.sandboxHolds(s.searchPath)
	switches := written.Sandbox.Enabled != nil && merged.sandboxFrom == path && merged.sandbox != merged.usersSandbox
	switch {
	case switches && holds:
		return displacement("switches on Claude Code's own sandbox, with limits that the project chooses")
	case switches && !merged.sandbox:
		return loosening{cause: "switches off Claude Code's own sandbox, which you have on", repair: takeOutOrLaunch}
	}
	if keys := wideningKeys(text); holds && keys != nil {
		const maxChars = 200
		named := display.Line(display.Clip(strings.Join(keys, ", "), maxChars, 1))
		cause := "may widen Claude Code's own sandbox, with " + named
		return loosening{cause: cause, repair: takeItOut, widenedBy: text}
	}
	return loosening{}
}

// wideningKeys counts every key under sandbox that is not known to be harmless, since Claude Code keeps adding more.
func wideningKeys(text string) []string {
	var settings struct {
		Sandbox     map[string]any `json:"sandbox"`
		Permissions struct {
			Allow   []string `json:"allow"`
			Folders []string `json:"additionalDirectories"`
		} `json:"permissions"`
	}
	_ = strictjson.Unmarshal([]byte(text), &settings) // Claude Code skips a file that cannot be read
	keys := keysUnder("sandbox", settings.Sandbox)
	if len(settings.Permissions.Folders) > 0 {
		keys = append(keys, "permissions.additionalDirectories")
	}
	if slices.ContainsFunc(settings.Permissions.Allow, widensSandbox) {
		keys = append(keys, "permissions.allow")
	}
	return keys
}

// widensSandbox reports whether a permission names a host, or a path outside the project. The sandbox takes both over.
func widensSandbox(rule string) bool {
	tool, target, _ := strings.Cut(rule, "(")
	isOutside := strings.HasPrefix(target, "~") || strings.HasPrefix(target, "//") || strings.Contains(target, "..")
	return tool == "Edit" && isOutside || strings.HasPrefix(rule, "WebFetch(domain:")
}

var harmlessKeys = []string{
	"enabled", "failIfUnavailable", "autoAllowBashIfSandboxed", "denyRead", "denyWrite", "deniedDomains",
	"strictAllowlist",
}

func keysUnder(parent string, object map[string]any) (keys []string) {
	for _, name := range slices.Sorted(maps.Keys(object)) {
		key := parent + "." + name
		inner, isObject := object[name].(map[string]any)
		switch {
		case slices.Contains(harmlessKeys, name) || setsNothing(object[name]):
		case isObject:
			keys = append(keys, keysUnder(key, inner)...)
		default:
			keys = append(keys, key)
		}
	}
	return keys
}

func setsNothing(value any) bool {
	if list, isList := value.([]any); isList {
		return len(list) == 0
	}
	return value == nil || value == false
}

var _ hook.Warner = Adapter{}

// wasHeard lets a widening be named only once, since many a project allows a host or a folder.
func wasHeard(x hook.Exchange, found loosening) bool {
	if found.widenedBy == "" || isHeadless(x.Arguments()) { // where nobody reads the warning
		return false
	}
	return !x.GuardSession().MarkHeard(found.widenedBy)
}

func isHeadless(options []string) bool {
	return slices.Contains(options, "-p") || slices.Contains(options, "--print")
}

// StartWarning implements [hook.Warner].
func (a Adapter) StartWarning(x hook.Exchange) string {
	mode := x.GuardSession().Policy().Sandbox.Mode
	found := sourcesOf(x).loosening()
	warning := ""
	if found.cause != "" && !wasHeard(x, found) {
		warning = "This project's " + found.cause + ". If you do not want that, " + found.repair + "."
	}
	switch {
	case found.displacesPicket && mode == policy.SandboxOff:
		return ""
	case found.displacesPicket && mode != policy.SandboxAlways:
		return "Commands do not run in Picket's sandbox here. " + warning
	}
	if mode != policy.SandboxAlways {
		return warning
	}
	if obstacle := a.Obstacle(x); obstacle != "" {
		return strings.TrimSpace(hook.NoCommandRuns(obstacle) + " " + warning)
	}
	return warning
}
