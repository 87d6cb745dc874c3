// Package setup is what the agents share to connect to Picket: a [Plan], which
// changes nothing until it is applied, and [Hooks] in a JSON file of settings.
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
	Does  string // the change in a few words, such as "add hooks"
	Shown string // the change, without the rest of the file, which may hold a key
	// Folders is how many of the folders around a removed file go with it, if they are empty.
	Folders int
	IsLink  bool // After is the target of a symbolic link
}

// Plan is the steps that are still to be taken.
type Plan struct {
	Steps []Step
	Notes []string // what the person should know once it is applied

	dirs      home.Dirs
	tracked   []string // lines to add to the list of connected files
	untracked []string // files to take off it
}

// NewPlan returns an empty plan.
func NewPlan(dirs home.Dirs) *Plan { return &Plan{dirs: dirs} }

// Note adds to what the person is told.
func (p *Plan) Note(text string) { p.Notes = append(p.Notes, text) }

// Track lists a file as connected, so that uninstall finds it from any project.
func (p *Plan) Track(path string) { p.tracked = append(p.tracked, path) }

// Untrack takes a file off that list.
func (p *Plan) Untrack(path string) { p.untracked = append(p.untracked, path) }

// Tracked returns the files that earlier plans have connected.
func (p *Plan) Tracked() []string {
	return slices.DeleteFunc(p.listLines(), func(line string) bool { return strings.Contains(line, "\t") })
}

func (p *Plan) listPath() string { return filepath.Join(p.dirs.State, "connected") }

func (p *Plan) listLines() []string {
	list, _ := os.ReadFile(p.listPath()) // without it, uninstall still finds the usual places
	return strings.FieldsFunc(string(list), func(r rune) bool { return r == '\n' })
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
	lines := slices.DeleteFunc(p.listLines(), func(line string) bool {
		path, _, _ := strings.Cut(line, "\t")
		return slices.Contains(p.untracked, path)
	})
	lines = append(lines, p.tracked...)
	slices.Sort(lines)
	return home.WriteFile(p.listPath(), []byte(strings.Join(slices.Compact(lines), "\n")), 0o600)
}

func (s Step) apply() error {
	if s.After == nil {
		return s.remove()
	}
	if s.IsLink {
		return MakeLink(s.Path, string(s.After))
	}
	// Settings are often a link into a repository of dotfiles, or private.
	path := s.Path
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	mode := os.FileMode(0o644)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	return home.WriteFile(path, s.After, mode)
}

func (s Step) remove() error {
	if err := os.Remove(s.Path); err != nil {
		return err
	}
	folder := s.Path
	for range s.Folders {
		folder = filepath.Dir(folder)
		if os.Remove(folder) != nil { // it holds something else
			break
		}
	}
	return nil //nolint:nilerr // a folder that is not empty is meant to stay
}

// ReadIfPresent returns nil for a missing file.
func ReadIfPresent(path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return content, err
}

// Quote makes text one word for a shell.
func Quote(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-"
	if strings.Trim(text, plain) == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// Absolute places a path that a variable gave, which may be relative, in the working folder.
func Absolute(cwd, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(cwd, path)
}
