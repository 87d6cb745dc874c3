package policy

import (
	"picket/internal/compat/appa/selection"
	"picket/internal/compat/governor"
)

// This is the only file of the package that imports compat. The calls are direct,
// not registered, so that no caller can load a policy and leave them out.

// readGovernor applies a settings file of pi-governor. A project's can only
// tighten. Where the user's two files both choose a default, the stricter holds.
func (p *Policy) readGovernor(path string, project bool) {
	p.read(path, func(next *Policy, file *File, data []byte) error {
		settings, err := governor.Read(path, data)
		for _, chosen := range settings.Defaults {
			loosens := chosen.Value > next.Defaults[chosen.Source]
			if loosens && (project || next.chosenDefault[chosen.Source]) {
				file.Ignored = append(file.Ignored, chosen.Place+": a looser default")
				continue
			}
			next.Defaults[chosen.Source] = chosen.Value
		}
		switch freeze := settings.Freeze; {
		case freeze == nil:
		case project && !freeze.On:
			file.Ignored = append(file.Ignored, freeze.Place+": switching freezing off")
		default:
			next.FreezeArguments = freeze.On
		}
		return err
	})
}

// appaFiles lists the files of OpenAPPA that an agent must not change.
func appaFiles(where Where) []string { return selection.FilesToProtect(where.Dirs.User, where.Cwd) }

// addAppa pins the project's appa.toml, if a session there would use one.
func (p *Pins) addAppa() error {
	files, err := selection.FilesToPin(p.where.Dirs.User, p.where.Cwd, p.where.Project)
	for _, file := range files {
		p.add(file.Path, file.Content)
	}
	return err
}
