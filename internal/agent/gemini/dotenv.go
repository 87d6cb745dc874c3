package gemini

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"picket/internal/agent"
	"picket/internal/agent/hook"
	"picket/internal/agent/setup"
	"picket/internal/base/disk"
	"picket/internal/base/lazy"
	"picket/internal/policy"
)

// No setting of Gemini CLI's sets a variable. It loads one .env file, the nearest, so init puts
// BASH_ENV into the one in the home folder, and has it skip those of projects.

// These end Picket's line. Uninstall removes a file only if init made it.
const (
	addedLine = " # picket init added this line\n"
	addedFile = " # picket init added this file\n"
)

var (
	ownLine     = lazy.NewRegexp(`(?m)^` + startupVariable + `='[^'\n]*' # picket init added this (line|file)\r?\n`)
	ownVariable = lazy.NewRegexp(`^(GEMINI_|GOOGLE_(API_KEY|CLOUD_|GENAI_|GEMINI_|VERTEX_))`)
	assigned    = lazy.NewRegexp(`(?m)^[\s\x{feff}]*(?:export\s+)?([\w.-]+)\s*(?:=|:[ \t])(.*)`)
)

func setsStartup(path string) bool { return ownLine.MatchString(hook.ReadSettings(path)) }

// assignedIn returns the variables of a .env file, each with the rest of its line.
func assignedIn(text string) variables {
	values := variables{}
	for _, match := range assigned.Compiled().FindAllStringSubmatch(text, -1) {
		values[match[1]] = strings.Trim(match[2], " \t\r'\"")
	}
	return values
}

// dotenvsOf lists the files that a folder may hold, the preferred one first.
func dotenvsOf(folder string) []string {
	return []string{filepath.Join(folder, folderName, ".env"), filepath.Join(folder, ".env")}
}

// homeDotenv is never a new file beside an existing one, which it would hide.
func (r running) homeDotenv() string {
	files := dotenvsOf(filepath.Dir(r.userFolder()))
	if !disk.Exists(files[0]) && disk.Exists(files[1]) {
		return files[1]
	}
	return files[0]
}

// loadedDotenv is the file that Gemini CLI loads in a folder that the person trusts.
func (r running) loadedDotenv() string {
	skipsLocal, _ := r.setting(skipsLocalKey)
	return r.nearestDotenv(isOn(skipsLocal) || r.hasFlag("--ignore-env", ""))
}

func (r running) nearestDotenv(skipsPlain bool) string {
	for folder := r.cwd; ; folder = filepath.Dir(folder) {
		files := dotenvsOf(folder)
		switch {
		case folder == filepath.Dir(r.userFolder()):
			return r.homeDotenv()
		case disk.Exists(files[0]):
			return files[0]
		case disk.Exists(files[1]) && !skipsPlain:
			return files[1]
		case folder == filepath.Dir(folder):
			return r.homeDotenv()
		}
	}
}

var _ agent.Sandboxed = Adapter{}

// ConnectSandbox implements [agent.Sandboxed]. The variable serves every project, so --project leaves it alone.
func (a Adapter) ConnectSandbox(plan *setup.Plan, where policy.Where, project bool, _ agent.Limits) (
	[]agent.Offer, error,
) {
	if project || runtime.GOOS != "linux" {
		return nil, nil
	}
	r := runningHere(where, nil)
	isConnected, err := r.connectStartup(plan, where)
	if err != nil || !isConnected {
		return nil, err
	}
	if err := a.planBackstop(plan, r, where.Dirs); err != nil {
		return nil, err
	}
	return a.skipLocalDotenvs(plan, r)
}

const skipsLocalKey = "advanced.ignoreLocalEnv"

// skipLocalDotenvs keeps a project's .env from taking the place of the person's. It only
// offers that if they have chosen otherwise, or if Gemini CLI needs this project's file.
func (a Adapter) skipLocalDotenvs(plan *setup.Plan, r running) ([]agent.Offer, error) {
	const advice = "Keep its own key and variables in ~/.gemini/.env, or in your shell."
	skip := func(plan *setup.Plan) error {
		return a.Hooks().Add(plan, r.userFile(), setup.Addition{Pointer: "/advanced/ignoreLocalEnv", Value: true})
	}
	chosen := readSettings(r.userFile()).get(skipsLocalKey)
	loaded := r.loadedDotenv()
	needsLocal := loaded != r.homeDotenv() && r.missingFrom(loaded) != ""
	switch {
	case isOn(chosen):
		return nil, nil
	case chosen == nil && !needsLocal:
		plan.Note("Gemini CLI now skips a project's .env, which would turn the sandbox off. " + advice)
		return nil, skip(plan)
	}
	const text = "Gemini CLI loads a project's .env in place of yours, and Picket then confines its commands only " +
		"under `picket gemini`. Picket can have it skip such files. " + advice
	return []agent.Offer{{Name: agent.OfferDotenv, Text: text, Plan: skip}}, nil
}

// missingFrom names a variable of Gemini CLI or its settings that would be unset or different without the file.
func (r running) missingFrom(file string) string {
	atHome := assignedIn(hook.ReadSettings(r.homeDotenv()))
	values := assignedIn(hook.ReadSettings(file))
	for _, name := range slices.Sorted(maps.Keys(values)) {
		homeValue, isAtHome := atHome[name]
		isInShell := r.env[name] != "" && r.env[name] != homeValue // which beats both files
		isKept := isInShell || isAtHome && homeValue == values[name]
		if !isKept && (ownVariable.MatchString(name) || r.fillsIn(name)) {
			return name
		}
	}
	return ""
}

// fillsIn reports whether any settings name the variable, as for the token of an MCP server.
func (r running) fillsIn(name string) bool {
	use := regexp.MustCompile(`\$\{?` + regexp.QuoteMeta(name) + `\b`)
	return slices.ContainsFunc(r.files(), func(file string) bool { return use.MatchString(hook.ReadSettings(file)) })
}

// skippedVariable names what is missing since init had Gemini CLI skip a project's file.
func (r running) skippedVariable() (file, name string) {
	file = r.nearestDotenv(false)
	if file == r.loadedDotenv() || !setsStartup(r.homeDotenv()) {
		return "", ""
	}
	return file, r.missingFrom(file)
}

func planStartupFile(plan *setup.Plan, where policy.Where) error {
	text, err := startupText()
	if err != nil {
		return err
	}
	return planFile(plan, startupPath(where.Dirs), []byte(text), "start Gemini CLI's commands through Picket")
}

// connectStartup puts its line first, where it can be taken out again whatever the file ends in.
func (r running) connectStartup(plan *setup.Plan, where policy.Where) (isConnected bool, err error) {
	file := r.homeDotenv()
	before, err := plan.Read(file)
	if err != nil {
		return false, err
	}
	rest := ownLine.Compiled().ReplaceAllString(string(before), "")
	path := startupPath(where.Dirs)
	inherited := os.Getenv(startupVariable)
	_, isAssigned := assignedIn(rest)[startupVariable]
	isTaken := isAssigned || inherited != "" && inherited != path
	if isTaken || strings.ContainsAny(path, "'\n$`") { // bash expands the value
		plan.Note("Gemini CLI's commands are confined only under `picket gemini`, since init cannot set " +
			startupVariable + " for it.")
		return false, nil
	}
	if err := planStartupFile(plan, where); err != nil {
		return false, err
	}
	line := startupVariable + "='" + path + "'" + addedLine
	if before == nil || strings.Contains(string(before), addedFile) {
		line = strings.Replace(line, addedLine, addedFile, 1)
	}
	if !strings.Contains(string(before), line) {
		step := setup.Step{Path: file, After: []byte(line + rest), Does: "set " + startupVariable, Shown: line}
		plan.Steps = append(plan.Steps, step)
	}
	return true, nil
}

// disconnectStartup leaves the startup file, which a Gemini CLI that is running still reads.
func disconnectStartup(plan *setup.Plan, userFolder string) {
	for _, file := range dotenvsOf(filepath.Dir(userFolder)) {
		before := hook.ReadSettings(file) // a folder may have this name
		if !ownLine.MatchString(before) {
			continue
		}
		step := setup.Step{Path: file, Does: "take Picket out"}
		rest := ownLine.Compiled().ReplaceAllString(before, "")
		if rest != "" || !strings.Contains(before, addedFile) {
			step.After = append([]byte{}, rest...)
		}
		plan.Steps = append(plan.Steps, step)
	}
}
