package setup

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/base/hint"
	"picket/internal/base/home"
)

// Step changes one file.
type Step struct {
	Path  string
	After []byte // nil to remove it
	Shown string // the change, without the rest of the file, which may hold a key

	keepFolder bool
}

// Plan is the steps that are still to be taken.
type Plan struct {
	Steps []Step
	Notes []string // what the person should know once it is applied

	dirs                  home.Dirs
	connects, disconnects []string // changes to the list of connected files
}

// Apply takes the steps.
func (p *Plan) Apply() error {
	for _, step := range p.Steps {
		if err := step.apply(); err != nil {
			return hint.Errorf("%w", err).With("make the folder writable, and run this again")
		}
	}
	if err := p.dirs.MakeState(); err != nil {
		return err
	}
	paths := append(slices.DeleteFunc(connected(p.dirs), func(line string) bool {
		path, _, _ := strings.Cut(line, "\t")
		return slices.Contains(p.disconnects, path)
	}), p.connects...)
	slices.Sort(paths)
	return home.WriteFile(connectedList(p.dirs), []byte(strings.Join(slices.Compact(paths), "\n")), 0o600)
}

func (s Step) apply() error {
	if s.After != nil {
		// Settings are often a link into a repository of dotfiles, or private.
		path, mode := s.Path, os.FileMode(0o644)
		if target, err := filepath.EvalSymlinks(path); err == nil {
			path = target
		}
		if info, err := os.Stat(path); err == nil {
			mode = info.Mode().Perm()
		}
		return home.WriteFile(path, s.After, mode)
	}
	if err := os.Remove(s.Path); err != nil || s.keepFolder {
		return err
	}
	// Folders that only held this file go with it; Remove leaves any other alone.
	if dir := filepath.Dir(s.Path); os.Remove(dir) == nil && filepath.Base(filepath.Dir(dir)) == ".pi" {
		os.Remove(filepath.Dir(dir))
	}
	return nil
}

// readIfPresent returns nil for a missing file.
func readIfPresent(path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return content, err
}

// connectedList names every file that init wrote, so that uninstall finds those
// of other projects too.
func connectedList(dirs home.Dirs) string { return filepath.Join(dirs.State, "connected") }

func connected(dirs home.Dirs) []string {
	list, _ := os.ReadFile(connectedList(dirs)) // without it, uninstall still finds the usual places
	return strings.FieldsFunc(string(list), func(r rune) bool { return r == '\n' })
}
