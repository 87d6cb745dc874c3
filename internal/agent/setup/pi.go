package setup

import (
	"bytes"
	_ "embed"
	"os"
	"path/filepath"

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

// piLoader is where Pi finds the loader: in its agent folder, or in the folder
// that it is started in.
func piLoader(where policy.Where, project bool) string {
	if project {
		return filepath.Join(where.Cwd, ".pi", "extensions", "picket.ts")
	}
	return filepath.Join(where.PiAgent, "extensions", "picket.ts")
}

func (p *Plan) connectPi(where policy.Where, project bool) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	quoted, err := strictjson.Marshal(self)
	if err != nil {
		return err
	}
	path := piLoader(where, project)
	before, err := readIfPresent(path)
	if err != nil {
		return err
	}
	if before != nil && !isLoader(before) {
		return hint.Errorf("%s exists, and Picket did not write it", path).With("rename it, and run this again")
	}
	if after := bytes.Replace(loader, []byte(`"BINARY"`), quoted, 1); !bytes.Equal(before, after) {
		p.Steps = append(p.Steps, Step{Path: path, After: after, Shown: string(after)})
	}
	p.connects, p.Notes = append(p.connects, path), append(p.Notes, "Pi is connected.")
	if project {
		p.Notes = append(p.Notes, "Pi loads a project's extensions only when started in this folder, and only once you trust the folder in Pi. Until then, `pi -p` here runs unguarded, with no warning.")
	}
	return nil
}

func (p *Plan) disconnectPi(path string) error {
	before, err := readIfPresent(path)
	if isLoader(before) {
		p.Steps = append(p.Steps, Step{Path: path})
	}
	return err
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
