package policy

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

// readGovernor reads a settings file of pi-governor. A project's can only
// tighten. Where the user's two files both choose a default, the stricter holds.
func (p *Policy) readGovernor(path string, project bool) {
	p.read(path, func(next *Policy, file *File, data []byte) error {
		g := governorFile{path, bytes.TrimPrefix(data, []byte("\xef\xbb\xbf"))}
		var top, defaults map[string]any
		if err := json.Unmarshal(g.data, &top); err != nil || top == nil {
			return g.syntaxError(err)
		}
		if err := g.checkKeys("", top, "defaults", "freezeArguments"); err != nil {
			return err
		}
		if value, written := top["defaults"]; written {
			if defaults, _ = value.(map[string]any); defaults == nil {
				return g.errorf("/defaults", "defaults must be an object").With(`write "defaults": {"mcp": "ask"}`)
			}
		}
		sources := []string{call.MCP.String(), call.Builtin.String(), call.Extension.String()}
		if err := g.checkKeys("/defaults", defaults, sources...); err != nil {
			return err
		}
		for source, name := range sources {
			value, written := defaults[name]
			if !written {
				continue
			}
			pointer := jsontext.Pointer("/defaults").AppendToken(name)
			var chosen rule.Default
			if err := chosen.UnmarshalText(fmt.Append(nil, value)); err != nil {
				return g.errorf(pointer, "%w", err)
			}
			if chosen > next.Defaults[source] && (project || next.chosenDefault[source]) {
				file.Ignored = append(file.Ignored, g.at(pointer)+": a looser default")
				continue
			}
			next.Defaults[source] = chosen
		}
		if value, written := top["freezeArguments"]; written {
			freeze, ok := value.(bool)
			switch {
			case !ok:
				return g.errorf("/freezeArguments", "freezeArguments must be true or false").With("write the value without quotes")
			case project && !freeze:
				file.Ignored = append(file.Ignored, g.at("/freezeArguments")+": switching freezing off")
			default:
				next.FreezeArguments = freeze
			}
		}
		return nil
	})
}

type governorFile struct {
	path string
	data []byte
}

func (g governorFile) checkKeys(parent jsontext.Pointer, object map[string]any, known ...string) error {
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if !slices.Contains(known, key) {
			return g.errorf(parent.AppendToken(key), "unknown key %q", key).With("%s", hint.Choose(key, known))
		}
	}
	return nil
}

func (g governorFile) syntaxError(err error) error {
	offset, cause := 0, errors.New("not a JSON object")
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset, cause = int(syntax.ByteOffset), syntax.Err
	}
	return hint.Errorf("%s: %w", g.position(offset), cause).With("the file must be one JSON object saved as UTF-8, with no comments or trailing commas")
}

func (g governorFile) errorf(pointer jsontext.Pointer, format string, args ...any) *hint.Error {
	return hint.Errorf("%s: %w", g.at(pointer), fmt.Errorf(format, args...))
}

// at returns the position of the key that pointer names.
func (g governorFile) at(pointer jsontext.Pointer) string {
	decoder := jsontext.NewDecoder(bytes.NewReader(g.data))
	for {
		start := int(decoder.InputOffset())
		if _, err := decoder.ReadToken(); err != nil {
			return g.position(0)
		}
		if decoder.StackDepth() <= 2 && decoder.StackPointer() == pointer {
			return g.position(start + bytes.IndexByte(g.data[start:], '"'))
		}
	}
}

func (g governorFile) position(offset int) string {
	before := g.data[:min(offset, len(g.data))]
	line := before[bytes.LastIndexByte(before, '\n')+1:]
	return fmt.Sprintf("%s:%d:%d", g.path, bytes.Count(before, []byte("\n"))+1, len(bytes.Runes(line))+1)
}
