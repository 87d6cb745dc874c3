package appafile

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"picket/internal/base/hint"
	"picket/internal/base/tomlfile"
)

// Source is a policy as it stood on disk. It serialises to JSON, so that a
// session can keep the policy that it opened with.
type Source struct {
	Files   []File  `json:"files"` // the root, then its includes in order
	Options Options `json:"options,omitzero"`
}

// File is one file of a policy.
type File struct {
	Name string `json:"name"` // as messages spell it
	Path string `json:"path"` // absolute
	Data []byte `json:"data"`
}

// Options are the user's choices about how a policy is read.
type Options struct {
	// RequiresBeforeDelta picks the rule for requires that followed 0.31.
	RequiresBeforeDelta bool `json:"requires_before_delta,omitzero"`
	// Untrusted marks a project's policy that the user has not pinned: it
	// shows no text of its own.
	Untrusted bool `json:"untrusted,omitzero"`
}

// Key identifies the source by its content, places and options.
func (s Source) Key() string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%v", s.Options)
	for _, file := range s.Files {
		fmt.Fprintf(hash, "%q %d %s", file.Path, len(file.Data), file.Data)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// Read collects the file at path and those it includes. An include of the form
// batteries/NAME/appa.toml is first looked for in each of batteries.
func Read(path string, batteries []string) (Source, error) {
	root, err := readFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Source{}, hint.Errorf("%s: %w", path, fs.ErrNotExist).
			With("create it, or name another appa.toml with --config or APPA_CONFIG")
	} else if err != nil {
		return Source{}, err
	}
	parsed, err := parse(root)
	if err != nil {
		return Source{}, err
	}
	includes, err := parsed.includes(batteries)
	if err != nil {
		return Source{}, err
	}
	source := Source{Files: []File{root}}
	for _, include := range includes {
		file, err := readFile(include.path)
		if err != nil {
			return Source{}, include.at.errorf("cannot include: %w", err).With("paths start at the folder of %s", path)
		}
		source.Files = append(source.Files, file)
	}
	return source, nil
}

func readFile(path string) (File, error) {
	data, err := tomlfile.Read(path)
	if err != nil {
		return File{}, err
	}
	absolute, err := filepath.Abs(path)
	return File{Name: path, Path: absolute, Data: data}, err
}

// Installed is the path of the user's own appa.toml.
func Installed(home string, getenv func(string) string) string {
	return filepath.Join(cmp.Or(getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "appa", "appa.toml")
}
