package setup

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"

	"picket/internal/agent/hook"
	"picket/internal/base/hint"
	"picket/internal/base/strictjson"
)

// settings is an agent's JSON file, edited so that every other byte stays.
type settings struct {
	root            hujson.Value
	newline, indent string
	mark            string // a byte-order mark, if the file starts with one
}

const byteOrderMark = "\ufeff"

func parseSettings(path, agent string, content []byte) (*settings, error) {
	content, marked := bytes.CutPrefix(content, []byte(byteOrderMark))
	if len(bytes.TrimSpace(content)) == 0 {
		content = []byte("{}\n")
	}
	root, err := hujson.Parse(content)
	switch {
	case marked && agent == hook.Codex:
		err = errors.New("it starts with a byte-order mark, which Codex does not read")
	case bytes.Contains(content, []byte{0}):
		err = errors.New("it is not UTF-8")
	case err != nil: // its message can quote a value
		position, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "hujson: "), ":")
		err = errors.New("it is not valid JSON at " + position)
	case !root.IsStandard():
		err = errors.New("it has a comment or a trailing comma, which JSON does not allow")
	case root.Value.Kind() != '{':
		err = errors.New("it does not hold a JSON object")
	default:
		err = strictjson.Unmarshal(content, new(any))
	}
	if err != nil {
		return nil, hint.Errorf("%s: %w", path, err).With("mend the file, and run this again")
	}
	s := &settings{root: root, newline: "\n", indent: "  "}
	if marked {
		s.mark = byteOrderMark
	}
	if bytes.Contains(content, []byte("\r\n")) {
		s.newline = "\r\n"
	}
	if members := root.Value.(*hujson.Object).Members; len(members) > 0 {
		space := string(members[0].Name.BeforeExtra)
		if lineEnd := strings.LastIndexAny(space, "\r\n"); lineEnd >= 0 {
			s.indent = space[lineEnd+1:]
		}
	}
	return s, nil
}

func (s *settings) content() []byte { return append([]byte(s.mark), s.root.Pack()...) }

func (s *settings) lineAt(depth int) hujson.Extra {
	return hujson.Extra(s.newline + strings.Repeat(s.indent, depth))
}

// add appends compact JSON to the list at pointer, or under name to the object there.
func (s *settings) add(pointer, name string, text jsontext.Value) error {
	depth := strings.Count(pointer, "/") + 1
	text = text.Clone()
	if err := text.Indent(jsontext.WithIndent(s.indent), jsontext.WithIndentPrefix(strings.Repeat(s.indent, depth))); err != nil {
		return err
	}
	value, err := hujson.Parse(bytes.ReplaceAll(text, []byte("\n"), []byte(s.newline)))
	if err != nil {
		return err
	}
	if list, ok := s.root.Find(pointer).Value.(*hujson.Array); ok && name == "" {
		if value.BeforeExtra = s.lineAt(depth); len(list.Elements) == 0 {
			list.AfterExtra = s.lineAt(depth - 1)
		}
		list.Elements = append(list.Elements, value)
		return nil
	}
	if object, ok := s.root.Find(pointer).Value.(*hujson.Object); ok && name != "" {
		if value.BeforeExtra = hujson.Extra(" "); len(object.Members) == 0 {
			object.AfterExtra = s.lineAt(depth - 1)
		}
		key := hujson.Value{BeforeExtra: s.lineAt(depth), Value: hujson.String(name)}
		object.Members = append(object.Members, hujson.ObjectMember{Name: key, Value: value})
		return nil
	}
	return errors.New(pointer + " is not laid out as hooks are")
}

// drop removes the chosen elements or members of a value, and reports whether
// that left it empty.
func drop(value *hujson.Value, chosen func(name string, value *hujson.Value) bool) (emptied bool) {
	if value == nil {
		return false
	}
	switch v := value.Value.(type) {
	case *hujson.Array:
		had := len(v.Elements)
		v.Elements = slices.DeleteFunc(v.Elements, func(element hujson.Value) bool { return chosen("", &element) })
		if emptied = had > 0 && len(v.Elements) == 0; emptied {
			v.AfterExtra = nil
		}
	case *hujson.Object:
		had := len(v.Members)
		v.Members = slices.DeleteFunc(v.Members, func(m hujson.ObjectMember) bool { return chosen(m.Name.Value.(hujson.Literal).String(), &m.Value) })
		if emptied = had > 0 && len(v.Members) == 0; emptied {
			v.AfterExtra = nil
		}
	}
	return emptied
}

func isEmpty(value *hujson.Value) bool {
	switch v := value.Value.(type) {
	case *hujson.Array:
		return len(v.Elements) == 0
	case *hujson.Object:
		return len(v.Members) == 0
	}
	return false
}
