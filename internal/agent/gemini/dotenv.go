package gemini

import (
	"os"
	"path/filepath"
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
	assigned    = lazy.NewRegexp(`(?m)^[\s\x{feff}]*(?:export\s+)?([\w.-]+)\s*(?:=|:\s)`)
)

func setsStartup(path string) bool { return ownLine.MatchString(hook.ReadSettings(path)) }

// assignedIn names the variables of a .env file.
func assignedIn(text string) (names []string) {
	for _, match := range assigned.Compiled().FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	return names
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
	skipsPlain := isOn(skipsLocal) || r.hasFlag("--ignore-env", "")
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

// missingFrom names a variable of Gemini CLI's own that it would lack without the file.
func (r running) missingFrom(file string) string {
	atHome := assignedIn(hook.ReadSettings(r.homeDotenv()))
	for _, name := range assignedIn(hook.ReadSettings(file)) {
		if ownVariable.MatchString(name) && r.env[name] == "" && !slices.Contains(atHome, name) {
			return name
		}
	}
	return ""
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
	isTaken := slices.Contains(assignedIn(rest), startupVariable) || inherited != "" && inherited != path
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
