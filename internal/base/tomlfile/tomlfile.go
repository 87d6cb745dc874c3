// Package tomlfile decodes the TOML files that people write. Start with
// [Decode]. Keys are matched strictly and by case, and every error begins
// file:line:column and carries a hint.
package tomlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"
	"syscall"
	"unicode"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"

	"picket/internal/base/hint"
)

// MaxSize is the largest policy file, in bytes.
const MaxSize = 4 << 20

// Read returns the content of a regular file of at most [MaxSize] bytes.
func Read(path string) ([]byte, error) {
	// Without O_NONBLOCK, a named pipe in a cloned project would stall the reader.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, hint.Errorf("%s: not a regular file", path).With("replace it with a file, or remove it")
	}
	data, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > MaxSize {
		return nil, hint.Errorf("%s: larger than the limit of 4 MiB for a policy file", path).With("make it smaller")
	}
	return data, nil
}

// File knows where each key of a decoded document stands.
type File struct {
	name   string
	places map[string]place
}

// Decode fills the struct that target points to, by its toml tags. A field of
// type any takes whatever is written; check it with [File.Check].
func Decode(name string, data []byte, target any) (*File, error) {
	data = bytes.TrimPrefix(data, []byte(byteOrderMark))
	var document map[string]any
	if err := toml.Unmarshal(data, &document); err != nil {
		return nil, syntaxError(name, data, err)
	}
	file := &File{name: name, places: locate(data)}
	if err := file.check(document, reflect.TypeOf(target), nil); err != nil {
		return nil, err
	}
	if err := toml.Unmarshal(data, target); err != nil {
		return nil, syntaxError(name, data, err)
	}
	return file, nil
}

func syntaxError(name string, data []byte, err error) error {
	line := 1
	column := 1
	cause := strings.TrimPrefix(err.Error(), "toml: ")
	if decodeErr, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column = decodeErr.Position()
	}
	// The parser counts bytes, and names the first byte of a character as if it were one.
	if lines := bytes.SplitN(data, []byte("\n"), line+1); line <= len(lines) && column <= len(lines[line-1]) {
		text := lines[line-1]
		if r, size := utf8.DecodeRune(text[column-1:]); size > 1 && !unicode.IsPrint(r) {
			cause = fmt.Sprintf("unexpected invisible character %U; type the line again", r)
		} else if size > 1 {
			cause = fmt.Sprintf("unexpected character %#U", r)
		} else if r == utf8.RuneError {
			cause = "not UTF-8"
		}
		column = utf8.RuneCount(text[:column-1]) + 1
	}
	return hint.Errorf("%s:%d:%d: %s", name, line, column, cause).
		With(`the file must be TOML saved as UTF-8, with strings in straight quotes: key = "value"`)
}

// Check reports the first way in which value, found at path, does not have the
// shape of like.
func (f *File) Check(value, like any, path ...any) error {
	return f.check(value, reflect.TypeOf(like), path)
}

// At returns file:line:column for a path of keys and array indexes, such as
// ("rule", 2, "verdict"). A path that is not written falls back to its nearest
// parent that is.
func (f *File) At(path ...any) string {
	at := f.place(path)
	return fmt.Sprintf("%s:%d:%d", f.name, at.line, at.column)
}

// Has reports whether the path is written in the file.
func (f *File) Has(path ...any) bool {
	_, ok := f.places[pathKey(path)]
	return ok
}

// Errorf returns an error that begins with the position of path.
func (f *File) Errorf(path []any, format string, args ...any) *hint.Error {
	return hint.Errorf("%s: %w", f.At(path...), fmt.Errorf(format, args...))
}

func (f *File) place(path []any) place {
	for n := len(path); n > 0; n-- {
		if at, ok := f.places[pathKey(path[:n])]; ok {
			return at
		}
	}
	return place{line: 1, column: 1}
}
