package policy

import (
	"errors"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"picket/internal/base/hint"
	"picket/internal/base/tomlfile"
)

// State is what became of a file.
type State string

// The states of a file.
const (
	Absent    State = "absent"
	Loaded    State = "loaded"
	Untrusted State = "untrusted" // loaded, but only where it tightens
	Stale     State = "stale"     // it does not load, and its last good version stands in
	Broken    State = "broken"    // it does not load, and no version that does is known
)

// File reports on one file that the policy is read from.
type File struct {
	Path    string   `json:"path"`
	State   State    `json:"state"`
	Problem string   `json:"problem,omitempty"` // the cause and its hint
	Ignored []string `json:"ignored,omitempty"` // what had no effect, and where it stands

	text          []byte // as it is on disk
	unreadable    bool
	before, after *Policy // the layers below the file, without and with it
}

// FailsToLoad reports whether the file does not load as it stands.
func (f File) FailsToLoad() bool { return f.State == Stale || f.State == Broken }

// Text is the file's content as it was read. It is empty if it could not be.
func (f File) Text() []byte { return f.text }

// Place is where the problem is, without the words of the file that a problem can quote.
func (f File) Place() string {
	return f.Path + regexp.MustCompile(`^:\d+:\d+`).FindString(strings.TrimPrefix(f.Problem, f.Path))
}

// FailsToLoad reports whether any file does not load as it stands. Every call then asks at least.
func (p *Policy) FailsToLoad() bool { return slices.ContainsFunc(p.Files, File.FailsToLoad) }

// LacksGoodVersion reports whether a part of the policy is unknown: a file does not load,
// and has no last good version.
func (p *Policy) LacksGoodVersion() bool {
	return slices.ContainsFunc(p.Files, func(f File) bool { return f.State == Broken })
}

// UserFile is the user's own picket.toml.
func (p *Policy) UserFile() File { return p.Files[0] }

// An applier adds a file's text to a policy. After an error it may have added a part.
type applier func(next *Policy, file *File, text []byte) error

// read applies one file as it stands, or else its last good version.
func (p *Policy) read(path string, apply applier) {
	before := *p
	file := File{Path: path, State: Loaded}
	text, err := tomlfile.Read(path)
	switch {
	case isAbsent(path, err):
		file.State = Absent
		err = nil
	case err != nil:
		file.unreadable = true
	default:
		err = apply(p, &file, text)
	}
	if err != nil {
		*p = before
		file.Ignored = nil
		file.Problem = problemOf(err)
		file.State = p.applyLastGood(&file, apply)
	}
	after := *p
	file.text = text
	file.before = &before
	file.after = &after
	p.Files = append(p.Files, file)
}

// isAbsent is false for a link whose target is gone.
func isAbsent(path string, readErr error) bool {
	if !errors.Is(readErr, fs.ErrNotExist) {
		return false
	}
	_, err := os.Lstat(path)
	return err != nil
}

func problemOf(err error) string {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = hint.Errorf("%s: cannot be read: %w", failure.Path, failure.Err).
			With("make it a file that you can read, or remove it")
	}
	return hint.Text(err)
}
