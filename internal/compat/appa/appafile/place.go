package appafile

import (
	"slices"
	"strings"

	"picket/internal/base/hint"
	"picket/internal/base/tomlfile"
)

type file struct {
	File
	document
	toml *tomlfile.File
}

func parse(source File) (*file, error) {
	f := &file{File: source}
	var err error
	f.toml, err = tomlfile.Decode(source.Name, source.Data, &f.document)
	return f, err
}

// place is a key in a file.
type place struct {
	file *file
	path []any
}

func (f *file) at(path ...any) place { return place{f, path} }

func (p place) at(path ...any) place { return place{p.file, slices.Concat(p.path, path)} }

func (p place) written() bool { return p.file.toml.Has(p.path...) }

func (p place) String() string { return p.file.toml.At(p.path...) }

func (p place) errorf(format string, args ...any) *hint.Error {
	return p.file.toml.Errorf(p.path, format, args...)
}

func (p place) wrap(err error) error {
	if err == nil {
		return nil
	}
	return p.errorf("%w", err)
}

// oneOf checks a value that may be left out.
func (p place) oneOf(value string, valid ...string) error {
	if p.written() && !slices.Contains(valid, value) {
		return p.errorf("unknown value %q", value).With("%s", hint.Choose(value, valid))
	}
	return nil
}

// firstWritten returns the first of the dotted keys that stands under p.
func (p place) firstWritten(keys ...string) (key string, at place) {
	for _, key := range keys {
		at := p
		for step := range strings.SplitSeq(key, ".") {
			at = at.at(step)
		}
		if at.written() {
			return key, at
		}
	}
	return "", p
}
