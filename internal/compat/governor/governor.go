// Package governor reads a settings file of pi-governor. Start with [Read]. It
// reports what is written and where, and leaves it to the policy to apply that.
package governor

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/base/hint"
	"picket/internal/core/call"
	"picket/internal/core/rule"
)

// Settings are what one governor.json says.
type Settings struct {
	Defaults []Default
	Freeze   *Freeze // nil if it is not written
}

// Default is the choice for the tools of one source.
type Default struct {
	Source call.Source
	Value  rule.Default
	Place  string // file:line:column
}

// Freeze is the value of freezeArguments.
type Freeze struct {
	On    bool
	Place string // file:line:column
}

// Read parses data, and names path in places and errors. With an error it
// returns the settings that it had read by then.
func Read(path string, data []byte) (settings Settings, err error) {
	f := file{path: path, data: bytes.TrimPrefix(data, []byte("\xef\xbb\xbf"))}
	var top map[string]any
	if err := json.Unmarshal(f.data, &top); err != nil || top == nil {
		return settings, f.syntaxError(err)
	}
	if err := f.checkKeys("", top, "defaults", "freezeArguments"); err != nil {
		return settings, err
	}
	if settings.Defaults, err = f.defaults(top); err != nil {
		return settings, err
	}
	settings.Freeze, err = f.freeze(top)
	return settings, err
}

type file struct {
	path string
	data []byte
}

func (f file) defaults(top map[string]any) ([]Default, error) {
	value, written := top["defaults"]
	if !written {
		return nil, nil
	}
	object, ok := value.(map[string]any)
	if !ok {
		return nil, f.errorf("/defaults", "defaults must be an object").With(`write "defaults": {"mcp": "ask"}`)
	}
	names := []string{
		call.MCP:       call.MCP.String(),
		call.Builtin:   call.Builtin.String(),
		call.Extension: call.Extension.String(),
	}
	if err := f.checkKeys("/defaults", object, names...); err != nil {
		return nil, err
	}
	var defaults []Default
	for source, name := range names {
		value, written := object[name]
		if !written {
			continue
		}
		pointer := jsontext.Pointer("/defaults").AppendToken(name)
		chosen := Default{Source: call.Source(source), Place: f.at(pointer)}
		if err := chosen.Value.UnmarshalText(fmt.Append(nil, value)); err != nil {
			return defaults, f.errorf(pointer, "%w", err)
		}
		defaults = append(defaults, chosen)
	}
	return defaults, nil
}

func (f file) freeze(top map[string]any) (*Freeze, error) {
	const pointer = "/freezeArguments"
	value, written := top["freezeArguments"]
	if !written {
		return nil, nil
	}
	on, ok := value.(bool)
	if !ok {
		return nil, f.errorf(pointer, "freezeArguments must be true or false").With("write the value without quotes")
	}
	return &Freeze{On: on, Place: f.at(pointer)}, nil
}

func (f file) checkKeys(parent jsontext.Pointer, object map[string]any, known ...string) error {
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if !slices.Contains(known, key) {
			return f.errorf(parent.AppendToken(key), "unknown key %q", key).With("%s", hint.Choose(key, known))
		}
	}
	return nil
}

func (f file) syntaxError(err error) error {
	offset := 0
	cause := errors.New("not a JSON object")
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset = int(syntax.ByteOffset)
		cause = syntax.Err
	}
	return hint.Errorf("%s: %w", f.position(offset), cause).
		With("the file must be one JSON object saved as UTF-8, with no comments or trailing commas")
}

func (f file) errorf(pointer jsontext.Pointer, format string, args ...any) *hint.Error {
	return hint.Errorf("%s: %w", f.at(pointer), fmt.Errorf(format, args...))
}

// at returns the position of the key that pointer names.
func (f file) at(pointer jsontext.Pointer) string {
	decoder := jsontext.NewDecoder(bytes.NewReader(f.data))
	for {
		start := int(decoder.InputOffset())
		if _, err := decoder.ReadToken(); err != nil {
			return f.position(0)
		}
		if decoder.StackDepth() <= 2 && decoder.StackPointer() == pointer {
			return f.position(start + bytes.IndexByte(f.data[start:], '"'))
		}
	}
}

func (f file) position(offset int) string {
	before := f.data[:min(offset, len(f.data))]
	line := before[bytes.LastIndexByte(before, '\n')+1:]
	return fmt.Sprintf("%s:%d:%d", f.path, bytes.Count(before, []byte("\n"))+1, len(bytes.Runes(line))+1)
}
