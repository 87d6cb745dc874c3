package setup

import (
	"bytes"
	"strings"

	"github.com/tailscale/hujson"

	"picket/internal/base/strictjson"
)

// replacedMark, in a line of the connected list, follows a file. The new value and the old one follow it.
const replacedMark = "\treplaced\t"

// Change puts a string into a member of an agent's JSON settings, or takes it back.
type Change struct {
	Pointer string
	Own     bool   // what stands there now is Picket's
	Before  string // what stood there before Picket's, if anything did and the connected list has lost it
	Value   string // empty to put back what stood there
}

// Set plans the changes as one step, which does what it says.
func (h Hooks) Set(plan *Plan, file, does string, changes ...Change) error {
	before, err := plan.Read(file)
	if err != nil {
		return err
	}
	s, err := h.parse(file, before)
	if err != nil {
		return err
	}
	unchanged := s.content()
	var shown []string
	for _, change := range changes {
		if err := s.change(plan, change); err != nil {
			return unmendable(file, err)
		}
		if change.Value != "" {
			shown = append(shown, "set "+strings.ReplaceAll(change.Pointer[1:], "/", ".")+" to "+change.Value)
		}
	}
	if after := s.content(); !bytes.Equal(unchanged, after) {
		step := Step{Path: file, After: after, Does: does, Shown: strings.Join(shown, "\n")}
		plan.Steps = append(plan.Steps, step)
	}
	return nil
}

func (s *settings) change(plan *Plan, change Change) error {
	original := s.original(plan, change)
	if change.Value != "" {
		text, err := strictjson.Marshal(change.Value)
		if err != nil {
			return err
		}
		if original != "" {
			plan.Track(s.path + replacedMark + string(text) + "\t" + original)
		}
		return s.put(plan, Addition{Pointer: change.Pointer}, text)
	}
	present := s.root.Find(change.Pointer)
	switch {
	case present == nil || !change.Own:
	case original != "":
		present.Value = hujson.Literal(original)
	default:
		s.subtract(change.Pointer, []byte(s.literalAt(change.Pointer)), plan.listLines())
	}
	return nil
}

// original returns the JSON that the person wrote for a member, or nothing.
func (s *settings) original(plan *Plan, change Change) string {
	present := s.literalAt(change.Pointer)
	if !change.Own {
		return present
	}
	for _, line := range plan.listLines() {
		if original, ok := strings.CutPrefix(line, s.path+replacedMark+present+"\t"); ok {
			return original
		}
	}
	if change.Before == "" {
		return ""
	}
	return string(hujson.String(change.Before))
}

func (s *settings) literalAt(pointer string) string {
	value := s.root.Find(pointer)
	if value == nil {
		return ""
	}
	literal, _ := value.Value.(hujson.Literal)
	return string(literal)
}
