package appafile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/base/hint"
)

const maxIncludes = 256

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
	isBattery, _ := filepath.Match("batteries/*/appa.toml", filepath.Clean(entry)) // the pattern is valid
	if isBattery {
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
		return nil, hint.Errorf("a wildcard include must look like folder/*.toml").
			With("keep * in the file name, and stay inside this folder")
	}
	dir = filepath.Join(filepath.Dir(f.Name), dir)
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var paths []string
	for _, entry := range entries {
		matches, err := filepath.Match(pattern, entry.Name())
		if err != nil {
			return nil, err
		}
		hidden := strings.HasPrefix(entry.Name(), ".")
		if matches && entry.Type().IsRegular() && !hidden {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths, nil
}
