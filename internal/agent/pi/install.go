package pi

import (
	"bytes"
	_ "embed"
	"os"
	"path/filepath"

	"picket/internal/agent/setup"
	"picket/internal/base/hint"
	"picket/internal/base/strictjson"
	"picket/internal/policy"
)

// loader is all that init gives Pi. It asks the binary for the extension at each
// start, so an upgrade needs no second init.
//
//go:embed loader.ts
var loader []byte

func isLoader(content []byte) bool {
	return bytes.Contains(content, []byte("// Written by `picket init`"))
}

// EntryFile implements [agent.Adapter]. Pi finds the loader in its agent folder,
// or in the folder that it is started in.
func (Adapter) EntryFile(where policy.Where, project bool) string {
	if project {
		return filepath.Join(where.Cwd, ".pi", "extensions", "picket.ts")
	}
	return filepath.Join(where.PiAgent, "extensions", "picket.ts")
}

// Connect implements [agent.Adapter].
func (a Adapter) Connect(plan *setup.Plan, where policy.Where, project bool) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	quoted, err := strictjson.Marshal(self)
	if err != nil {
		return err
	}
	path := a.EntryFile(where, project)
	before, err := setup.ReadIfPresent(path)
	if err != nil {
		return err
	}
	if before != nil && !isLoader(before) {
		return hint.Errorf("%s exists, and Picket did not write it", path).With("rename it, and run this again")
	}
	after := bytes.Replace(loader, []byte(`"BINARY"`), quoted, 1)
	if !bytes.Equal(before, after) {
		step := setup.Step{Path: path, After: after, Does: "load Picket when Pi starts", Shown: string(after)}
		plan.Steps = append(plan.Steps, step)
	}
	plan.Track(path)
	if project {
		plan.Note("Pi loads a project's extensions only when started in this folder, and only once you trust the " +
			"folder in Pi. Until then, `pi -p` here runs unguarded, with no warning.")
	}
	return nil
}

// Disconnect implements [agent.Adapter].
func (Adapter) Disconnect(plan *setup.Plan, path string) error {
	before, err := setup.ReadIfPresent(path)
	if filepath.Ext(path) != ".ts" || !isLoader(before) {
		return err
	}
	step := setup.Step{Path: path, Folders: 1}
	isProjects := filepath.Base(filepath.Dir(filepath.Dir(path))) == ".pi"
	if isProjects {
		step.Folders = 2
	}
	plan.Steps = append(plan.Steps, step)
	return nil
}

// installedLoader returns the first loader that a Pi started here should find, if there is one.
func (a Adapter) installedLoader(where policy.Where) (string, bool) {
	for _, project := range []bool{false, true} {
		path := a.EntryFile(where, project)
		if content, err := os.ReadFile(path); err == nil && isLoader(content) {
			return path, true
		}
	}
	return "", false
}
