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
// BASH_ENV into the one in the home folder, and a project's own takes its place.

// These end Picket's line. Uninstall removes a file only if init made it.
const (
	addedLine = " # picket init added this line\n"
	addedFile = " # picket init added this file\n"
)

var (
	ownLine  = lazy.NewRegexp(`(?m)^` + startupVariable + `='[^'\n]*' # picket init added this (line|file)\r?\n`)
	assigned = lazy.NewRegexp(`(?m)^[\s\x{feff}]*(?:export\s+)?([\w.-]+)\s*(?:=|:\s)`)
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
	skipsLocal, _ := r.setting("advanced.ignoreLocalEnv")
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
	if err := r.connectStartup(plan, where); err != nil {
		return nil, err
	}
	loaded := r.loadedDotenv()
	if loaded == r.homeDotenv() || filepath.Base(filepath.Dir(loaded)) == folderName {
		return nil, nil
	}
	const text = "In a project that has a .env, Gemini CLI loads that file in place of yours, so Picket confines its " +
		"commands only under `picket gemini`. Picket can have it skip such files. It then finds no key of its own there."
	skip := func(plan *setup.Plan) error {
		return a.Hooks().Add(plan, r.userFile(), setup.Addition{Pointer: "/advanced/ignoreLocalEnv", Value: true})
	}
	return []agent.Offer{{Name: agent.OfferDotenv, Text: text, Plan: skip}}, nil
}

func planStartupFile(plan *setup.Plan, where policy.Where) error {
	text, err := startupText()
	if err != nil {
		return err
	}
	return planFile(plan, startupPath(where.Dirs), []byte(text), "start Gemini CLI's commands through Picket")
}

// connectStartup puts its line first, where it can be taken out again whatever the file ends in.
func (r running) connectStartup(plan *setup.Plan, where policy.Where) error {
	file := r.homeDotenv()
	before, err := plan.Read(file)
	if err != nil {
		return err
	}
	rest := ownLine.Compiled().ReplaceAllString(string(before), "")
	path := startupPath(where.Dirs)
	inherited := os.Getenv(startupVariable)
	isTaken := slices.Contains(assignedIn(rest), startupVariable) || inherited != "" && inherited != path
	if isTaken || strings.ContainsAny(path, "'\n$`") { // bash expands the value
		plan.Note("Gemini CLI's commands are confined only under `picket gemini`, since init cannot set " +
			startupVariable + " for it.")
		return nil
	}
	if err := planStartupFile(plan, where); err != nil {
		return err
	}
	line := startupVariable + "='" + path + "'" + addedLine
	if before == nil || strings.Contains(string(before), addedFile) {
		line = strings.Replace(line, addedLine, addedFile, 1)
	}
	if !strings.Contains(string(before), line) {
		step := setup.Step{Path: file, After: []byte(line + rest), Does: "set " + startupVariable, Shown: line}
		plan.Steps = append(plan.Steps, step)
	}
	return nil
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
