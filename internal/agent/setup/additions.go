package setup

import (
	"bytes"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"picket/internal/base/display"
	"picket/internal/base/strictjson"
)

// Addition is a value that Picket puts into an agent's JSON settings, besides its hooks.
type Addition struct {
	Pointer string // of the member, or of the list that gets the value
	Value   any
	InList  bool
}

// addedMark, in a line of the connected list, stands between a file and what was added to it.
const addedMark = "\tadded\t"

// Read returns a file as the steps so far leave it.
func (p *Plan) Read(file string) ([]byte, error) {
	for _, step := range slices.Backward(p.Steps) {
		if step.Path == file {
			return step.After, nil
		}
	}
	return ReadIfPresent(file)
}

// Link plans a symbolic link.
func (p *Plan) Link(file, target string) {
	present, _ := os.Readlink(file) // anything else there is replaced
	if present != target {
		p.Steps = append(p.Steps, Step{
			Path: file, After: []byte(target), IsLink: true, Does: "link to picket", Shown: "a link to " + target,
		})
	}
}

// MakeLink replaces what is there in one step, since a running agent may be using it.
func MakeLink(file, target string) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	folder, err := os.MkdirTemp(filepath.Dir(file), "link-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	draft := filepath.Join(folder, "link")
	if err := os.Symlink(target, draft); err != nil {
		return err
	}
	return os.Rename(draft, file)
}

// Add plans to put values into a file. A member that is there gets the new value.
func (h Hooks) Add(plan *Plan, file string, additions ...Addition) error {
	before, err := plan.Read(file)
	if err != nil {
		return err
	}
	s, err := h.parse(file, before)
	if err != nil {
		return err
	}
	var shown []string
	for _, addition := range additions {
		text, err := strictjson.Marshal(addition.Value)
		if err != nil {
			return err
		}
		if s.holds(addition.Pointer, text) {
			continue
		}
		if err := s.put(plan, addition, text); err != nil {
			return unmendable(file, err)
		}
		plan.Track(file + addedMark + addition.Pointer + "\t" + string(text))
		shown = append(shown, "under "+strings.ReplaceAll(addition.Pointer[1:], "/", ".")+", add "+string(text))
	}
	if shown != nil {
		plan.Track(file)
		does := "add " + display.Count(len(shown), "setting")
		step := Step{Path: file, After: s.content(), Does: does, Shown: strings.Join(shown, "\n")}
		plan.Steps = append(plan.Steps, step)
	}
	return nil
}

func isText(value *hujson.Value, text []byte) bool {
	literal, ok := value.Value.(hujson.Literal)
	return ok && literal.String() == hujson.Literal(text).String()
}

func (s *settings) holds(pointer string, text []byte) bool {
	value := s.root.Find(pointer)
	if value == nil {
		return false
	}
	if list, ok := value.Value.(*hujson.Array); ok {
		return slices.ContainsFunc(list.Elements, func(element hujson.Value) bool { return isText(&element, text) })
	}
	return isText(value, text)
}

func (s *settings) put(plan *Plan, addition Addition, text []byte) error {
	names := strings.Split(addition.Pointer[1:], "/")
	last := names[len(names)-1]
	parent := ""
	for _, name := range names[:len(names)-1] {
		if err := s.ensure(plan, parent, name, "{}"); err != nil {
			return err
		}
		parent += "/" + name
	}
	if addition.InList {
		if err := s.ensure(plan, parent, last, "[]"); err != nil {
			return err
		}
		return s.add(addition.Pointer, "", text)
	}
	if present := s.root.Find(addition.Pointer); present != nil {
		present.Value = hujson.Literal(text)
		return nil
	}
	return s.add(parent, last, text)
}

// Subtract plans to take out of a file what [Hooks.Add] has put in, and these values too, with what held only them.
func (h Hooks) Subtract(plan *Plan, file string, known ...Addition) error {
	lines := plan.listLines()
	for _, addition := range known {
		text, err := strictjson.Marshal(addition.Value)
		if err != nil {
			return err
		}
		lines = append(lines, file+addedMark+addition.Pointer+"\t"+string(text))
	}
	before, err := plan.Read(file)
	if err != nil || before == nil {
		return err
	}
	s, err := h.parse(file, before)
	if err != nil {
		return h.unlessAnothers(before, err)
	}
	unchanged := s.content()
	for _, line := range lines {
		if added, ok := strings.CutPrefix(line, file+addedMark); ok {
			pointer, text, _ := strings.Cut(added, "\t")
			s.subtract(pointer, []byte(text), lines)
		}
	}
	if after := s.content(); !bytes.Equal(unchanged, after) {
		plan.Steps = append(plan.Steps, Step{Path: file, After: after, Does: "take Picket out"})
	}
	return nil
}

// unlessAnothers drops the error about a file that does not hold this agent's hooks.
func (h Hooks) unlessAnothers(content []byte, err error) error {
	if !bytes.Contains(content, []byte(h.arguments())) {
		return nil
	}
	return err
}

func (s *settings) subtract(pointer string, text []byte, lines []string) {
	if !s.holds(pointer, text) {
		return
	}
	value := s.root.Find(pointer)
	if _, isList := value.Value.(*hujson.Array); isList {
		emptied := drop(value, func(_ string, element *hujson.Value) bool { return isText(element, text) })
		if !emptied {
			return
		}
	}
	for pointer != "" && !slices.Contains(lines, foundEmpty(s.path, pointer)) {
		parent, name := path.Split(pointer)
		pointer = strings.TrimSuffix(parent, "/")
		if !drop(s.root.Find(pointer), func(member string, _ *hujson.Value) bool { return member == name }) {
			return
		}
	}
}
