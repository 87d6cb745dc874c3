package setup

import (
	"bytes"
	_ "embed"
	"os"
	"path/filepath"
	"slices"

	"picket/internal/hint"
	"picket/internal/policy"
	"picket/internal/strictjson"
)

// loader is all that init gives Pi. It asks the binary for the extension at each
// start, so an upgrade needs no second init.
//
//go:embed loader.ts
var loader []byte

func isLoader(content []byte) bool {
	return bytes.Contains(content, []byte("// Written by `picket init`"))
}

// piLoader is where Pi finds the loader: in its agent folder, or in the folder
// that it is started in.
func piLoader(where policy.Where, project bool) string {
	if project {
		return filepath.Join(where.Cwd, ".pi", "extensions", "picket.ts")
	}
	return filepath.Join(where.PiAgent, "extensions", "picket.ts")
}

// PlanInit plans to guard every Pi session, or those of this project.
func PlanInit(where policy.Where, project bool) (*Plan, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	quoted, err := strictjson.Marshal(self)
	if err != nil {
		return nil, err
	}
	path := piLoader(where, project)
	before, err := readIfPresent(path)
	if err != nil {
		return nil, err
	}
	if before != nil && !isLoader(before) {
		return nil, hint.Errorf("%s exists, and Picket did not write it", path).With("rename it, and run this again")
	}
	plan := &Plan{dirs: where.Dirs, track: func(paths []string) []string { return append(paths, path) }}
	plan.add(path, before, bytes.Replace(loader, []byte(`"BINARY"`), quoted, 1))
	if project {
		plan.Notes = append(plan.Notes, "Pi loads a project's extensions only when started in this folder, and only once you trust the folder in Pi. Until then, `pi -p` here runs unguarded, with no warning.")
	}
	return plan, nil
}

// PlanUninstall plans to undo every init, or only this project's. The policy and
// the journal stay.
func PlanUninstall(where policy.Where, project bool) (*Plan, error) {
	paths := []string{piLoader(where, true)}
	if !project {
		paths = append(append(paths, piLoader(where, false)), connected(where.Dirs)...)
	}
	slices.Sort(paths)
	plan := &Plan{dirs: where.Dirs, track: func(tracked []string) []string {
		return slices.DeleteFunc(tracked, func(path string) bool { return slices.Contains(paths, path) })
	}}
	for _, path := range slices.Compact(slices.Clone(paths)) {
		before, err := readIfPresent(path)
		if err != nil {
			return nil, err
		}
		if isLoader(before) {
			plan.add(path, before, nil)
		}
	}
	return plan, nil
}

// PiLoaders returns the loaders that a Pi started here should find.
func PiLoaders(where policy.Where) (paths []string) {
	for _, project := range []bool{false, true} {
		if content, _ := readIfPresent(piLoader(where, project)); isLoader(content) {
			paths = append(paths, piLoader(where, project))
		}
	}
	return paths
}
