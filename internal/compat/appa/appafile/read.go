package appafile

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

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

const maxIncludes = 256

// Read collects the file at path and those it includes. An include of the form
// batteries/NAME/appa.toml is first looked for in each of batteries.
func Read(path string, batteries []string) (Source, error) {
	root, err := readFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Source{}, hint.Errorf("%s: %w", path, fs.ErrNotExist).With("create it, or name another appa.toml with --config or APPA_CONFIG")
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

type include struct {
	at      place
	path    string
	matched bool // by a wildcard
}

func (f *file) includes(batteries []string) ([]include, error) {
	var includes []include
	for i, entry := range f.Include {
		at := f.at("include", i)
		switch {
		case entry == "" || filepath.IsAbs(entry):
			return nil, at.errorf("an include must be a relative path").With("write it from the folder of this file")
		case strings.Contains(entry, "*"):
			paths, err := f.expand(entry)
			if err != nil {
				return nil, at.wrap(err)
			}
			for _, path := range paths {
				includes = append(includes, include{at: at, path: path, matched: true})
			}
		default:
			includes = append(includes, include{at: at, path: f.locate(entry, batteries)})
		}
		if len(includes) > maxIncludes {
			return nil, at.errorf("more than the limit of %d included files", maxIncludes).With("merge some of them")
		}
	}
	seen := map[string]bool{resolved(f.Name): true}
	for _, include := range includes {
		if include.matched {
			continue
		}
		if seen[resolved(include.path)] {
			return nil, include.at.errorf("%s is included twice", include.path).With("remove one of the entries")
		}
		seen[resolved(include.path)] = true
	}
	return slices.DeleteFunc(includes, func(include include) bool {
		repeated := include.matched && seen[resolved(include.path)]
		seen[resolved(include.path)] = true
		return repeated
	}), nil
}

func resolved(path string) string {
	absolute, _ := filepath.Abs(path) // a failure shows when the file is read
	if target, err := filepath.EvalSymlinks(absolute); err == nil {
		return target
	}
	return absolute
}

func (f *file) locate(entry string, batteries []string) string {
	if isBattery, _ := filepath.Match("batteries/*/appa.toml", filepath.Clean(entry)); isBattery {
		for _, dir := range batteries {
			path := filepath.Join(dir, strings.TrimPrefix(filepath.Clean(entry), "batteries/"))
			if _, err := os.Stat(path); err == nil {
				return path
			}
		}
	}
	return filepath.Join(filepath.Dir(f.Name), entry)
}

func (f *file) expand(entry string) ([]string, error) {
	dir, pattern := filepath.Split(entry)
	if strings.Contains(dir, "*") || !strings.HasSuffix(pattern, ".toml") || !filepath.IsLocal(entry) {
		return nil, hint.Errorf("a wildcard include must look like folder/*.toml").With("keep * in the file name, and stay inside this folder")
	}
	dir = filepath.Join(filepath.Dir(f.Name), dir)
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var paths []string
	for _, entry := range entries {
		if matches, err := filepath.Match(pattern, entry.Name()); err != nil {
			return nil, err
		} else if matches && entry.Type().IsRegular() && entry.Name()[0] != '.' {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths, nil
}

// Installed is the path of the user's own appa.toml.
func Installed(home string, getenv func(string) string) string {
	return filepath.Join(cmp.Or(getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "appa", "appa.toml")
}
