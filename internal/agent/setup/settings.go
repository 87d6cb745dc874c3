package setup

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"

	"picket/internal/base/hint"
	"picket/internal/base/strictjson"
)

// settings is an agent's JSON file, edited so that every other byte stays.
type settings struct {
	path            string
	root            hujson.Value
	newline, indent string
	mark            string // a byte-order mark, if the file starts with one
}

const byteOrderMark = "\ufeff"

func unmendable(path string, cause error) error {
	return hint.Errorf("%s: %w", path, cause).With("mend the file, and run this again")
}

func (h Hooks) parse(path string, content []byte) (*settings, error) {
	content, marked := bytes.CutPrefix(content, []byte(byteOrderMark))
	if marked && h.RejectsByteOrderMark {
		return nil, unmendable(path, errors.New("it starts with a byte-order mark, which the agent does not read"))
	}
	if len(bytes.TrimSpace(content)) == 0 {
		content = []byte("{}\n")
	}
	root, err := h.parseObject(content)
	if err != nil {
		return nil, unmendable(path, err)
	}
	s := &settings{path: path, root: root, newline: "\n", indent: indentOf(root)}
	if marked {
		s.mark = byteOrderMark
	}
	if bytes.Contains(content, []byte("\r\n")) {
		s.newline = "\r\n"
	}
	return s, nil
}

func (h Hooks) parseObject(content []byte) (hujson.Value, error) {
	var lineEnd []byte
	if h.AllowsComments {
		lineEnd = []byte("\n") // for a comment on the last line
	}
	root, err := hujson.Parse(slices.Concat(content, lineEnd))
	root.AfterExtra = bytes.TrimSuffix(root.AfterExtra, lineEnd)
	switch {
	case bytes.Contains(content, []byte{0}):
		return root, errors.New("it is not UTF-8")
	case err != nil: // its message can quote a value
		position, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "hujson: "), ":")
		return root, errors.New("it is not valid JSON at " + position)
	case !h.AllowsComments && !root.IsStandard():
		return root, errors.New("it has a comment or a trailing comma, which JSON does not allow")
	case root.Value.Kind() != '{':
		return root, errors.New("it does not hold a JSON object")
	}
	return root, strictjson.Unmarshal(withoutComments(root), new(any))
}

func withoutComments(value hujson.Value) []byte {
	plain := value.Clone()
	plain.AfterExtra = nil
	plain.Standardize()
	return plain.Pack()
}

func isBlank(extra hujson.Extra) bool { return len(bytes.TrimSpace(extra)) == 0 }

// indentOf goes by an object's first member.
func indentOf(object hujson.Value) string {
	const usual = "  "
	members := object.Value.(*hujson.Object).Members
	if len(members) == 0 {
		return usual
	}
	space := string(members[0].Name.BeforeExtra)
	lineEnd := strings.LastIndexAny(space, "\r\n")
	if lineEnd < 0 {
		return usual
	}
	line := space[lineEnd+1:]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))] // a comment may follow
}

func (s *settings) content() []byte { return append([]byte(s.mark), s.root.Pack()...) }

func (s *settings) lineAt(depth int) hujson.Extra {
	return hujson.Extra(s.newline + strings.Repeat(s.indent, depth))
}

// add appends compact JSON to the list at pointer, or under name to the object there.
func (s *settings) add(pointer, name string, text jsontext.Value) error {
	depth := strings.Count(pointer, "/") + 1
	text = text.Clone()
	margin := strings.Repeat(s.indent, depth)
	if err := text.Indent(jsontext.WithIndent(s.indent), jsontext.WithIndentPrefix(margin)); err != nil {
		return err
	}
	value, err := hujson.Parse(bytes.ReplaceAll(text, []byte("\n"), []byte(s.newline)))
	if err != nil {
		return err
	}
	if list, ok := s.root.Find(pointer).Value.(*hujson.Array); ok && name == "" {
		value.BeforeExtra = s.lineAt(depth)
		if len(list.Elements) == 0 && isBlank(list.AfterExtra) {
			list.AfterExtra = s.lineAt(depth - 1)
		}
		list.Elements = append(list.Elements, value)
		return nil
	}
	if object, ok := s.root.Find(pointer).Value.(*hujson.Object); ok && name != "" {
		value.BeforeExtra = hujson.Extra(" ")
		if len(object.Members) == 0 && isBlank(object.AfterExtra) {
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
		emptied = had > 0 && len(v.Elements) == 0
		if emptied && isBlank(v.AfterExtra) {
			v.AfterExtra = nil
		}
	case *hujson.Object:
		had := len(v.Members)
		v.Members = slices.DeleteFunc(v.Members, func(m hujson.ObjectMember) bool {
			return chosen(m.Name.Value.(hujson.Literal).String(), &m.Value)
		})
		emptied = had > 0 && len(v.Members) == 0
		if emptied && isBlank(v.AfterExtra) {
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
