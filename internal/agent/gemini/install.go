package gemini

import (
	"bytes"
	"path/filepath"

	"picket/internal/agent/setup"
	"picket/internal/base/disk"
	"picket/internal/base/strictjson"
	"picket/internal/policy"
)

// The names of Picket's hooks, and of the extensions that hold them.
const (
	initName   = "picket"
	launchName = "picket-launch"
)

// Gemini CLI goes on if a hook crashes, is missing or times out. So the shell turns any failure
// into a refusal, and the timeout is so long that a hook which hangs holds its event up.
const (
	fallback     = " || { echo Picket gave no answer. Tell the user to run picket doctor. >&2; exit 2; }"
	milliseconds = 20 * 24 * 60 * 60 * 1000 // Node counts no further than 24 days
)

// Hooks is what init registers.
func (Adapter) Hooks() setup.Hooks {
	return setup.Hooks{
		Agent:                ID,
		Events:               []string{sessionStart, beforeAgent, beforeTool, afterTool, sessionEnd},
		Handler:              handlerNamed(initName),
		Fallback:             fallback,
		AllowsComments:       true,
		RejectsByteOrderMark: true,
	}
}

func handlerNamed(name string) setup.Handler {
	return setup.Handler{Type: "command", Timeout: milliseconds, Other: map[string]any{"name": name}}
}

// Connect implements [agent.Adapter]. In a folder that the person does not trust, Gemini CLI runs only the hooks
// of extensions, and with -e only those of settings. So they stand in both, and it runs equal ones once.
func (a Adapter) Connect(plan *setup.Plan, where policy.Where, project bool) error {
	if err := a.Hooks().Connect(plan, a.EntryFile(where, project)); err != nil {
		return err
	}
	if project {
		plan.Note("Gemini CLI reads a project's hooks only if you start it in that very folder, and trust it.")
		return nil
	}
	handler, err := a.Hooks().OwnHandler()
	if err != nil {
		return err
	}
	return a.planExtension(plan, extension{a.Folder(where), initName}, handler)
}

// Disconnect implements [agent.Adapter].
func (a Adapter) Disconnect(plan *setup.Plan, path string) error {
	folder := filepath.Dir(path)
	if filepath.Base(folder) != folderName {
		return nil
	}
	extension{folder, initName}.planRemoval(plan)
	extension{folder, launchName}.planRemoval(plan)
	disconnectStartup(plan, folder)
	if err := a.Hooks().Subtract(plan, path); err != nil {
		return err
	}
	return a.Hooks().Disconnect(plan, path)
}

// An extension holds nothing but Picket's hooks.
type extension struct{ userFolder, name string }

func (e extension) path(name string) string {
	return filepath.Join(e.userFolder, "extensions", e.name, name)
}

func (e extension) manifest() string { return e.path("gemini-extension.json") }

func (e extension) hooks() string { return e.path("hooks/hooks.json") }

func (a Adapter) planExtension(plan *setup.Plan, e extension, handler setup.Handler) error {
	events := map[string]any{}
	for _, event := range a.Hooks().Events {
		events[event] = []any{map[string]any{"hooks": []any{handler}}}
	}
	hooks, err := strictjson.Marshal(map[string]any{"hooks": events})
	if err != nil {
		return err
	}
	manifest := `{"name": "` + e.name + `", "version": "1.0.0", "description": "Picket's hooks"}` + "\n"
	const does = "add hooks for untrusted folders"
	if err := planFile(plan, e.hooks(), append(hooks, '\n'), does); err != nil {
		return err
	}
	return planFile(plan, e.manifest(), []byte(manifest), "make that an extension")
}

func (e extension) planRemoval(plan *setup.Plan) {
	if disk.Exists(e.hooks()) {
		plan.Steps = append(plan.Steps, setup.Step{Path: e.hooks(), Folders: 1})
	}
	if disk.Exists(e.manifest()) {
		plan.Steps = append(plan.Steps, setup.Step{Path: e.manifest(), Folders: 2})
	}
}

// planFile writes a file that is all Picket's.
func planFile(plan *setup.Plan, path string, content []byte, does string) error {
	before, err := plan.Read(path)
	if err == nil && !bytes.Equal(before, content) {
		plan.Steps = append(plan.Steps, setup.Step{Path: path, After: content, Does: does, Shown: string(content)})
	}
	return err
}
