package flow

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/core/label"
)

// structuredOutput is the call through which a workflow's child may answer.
const structuredOutput = hostPrefix + "StructuredOutput"

// terms say how a subagent's answer may come back.
type terms struct {
	Floor     label.Label `json:"floor,omitzero"` // the strictest label that the parent takes back
	Sanitizer string      `json:"sanitizer,omitempty"`
	Schema    *Schema     `json:"schema,omitzero"`
	Many      bool        `json:"many,omitzero"`
}

func (e *Engine) returnPlans(s *session, base plan, kind Spawn) []plan {
	base.Returns = true
	plans := []plan{base}
	attest := false
	for _, sanitizer := range e.Policy.Sanitizers {
		if sanitizer.Name == AttestSchema {
			attest = kind == SpawnOne && !s.Label.Trust.Below(sanitizer.To.Trust)
		} else if sanitizer.OnOutput && len(sanitizer.Tags) == 0 {
			base.Answer = sanitizer.Name
			plans = append(plans, base)
		}
	}
	if attest {
		base.Answer = AttestSchema
		plans = append(plans, base)
	}
	return plans
}

func (e *Engine) readTerms(s *session, b block, p plan, remedy Remedy) (*terms, error) {
	if remedy.Label == nil {
		return nil, errors.New("this offer needs label: " +
			"the strictest {trust, audience} that you will take back; {} allows no narrowing")
	}
	floor, err := e.Policy.staticReader().Label(*remedy.Label)
	if err != nil {
		return nil, fmt.Errorf("invalid label: %w", err)
	}
	t := &terms{Floor: s.Label.Meet(floor), Sanitizer: p.Answer, Many: b.Call.Spawn == SpawnMany}
	given := len(remedy.ReturnSchema) > 0 && remedy.ReturnSchema.Kind() != 'n'
	switch {
	case !e.mayReach(s, t.Floor):
		return nil, errors.New("invalid label: it is stricter than your own parent takes back")
	case given != (p.Answer == AttestSchema):
		return nil, errors.New("return_schema goes with the attest-schema offer, and with no other")
	case given:
		if t.Schema, err = parseReturnSchema(remedy.ReturnSchema); err != nil {
			return nil, fmt.Errorf("invalid return_schema: %w", err)
		}
	}
	return t, nil
}

// mayReach reports whether a session could still answer its parent at label.
func (e *Engine) mayReach(s *session, label label.Label) bool {
	if s.Child == nil || s.Child.Unchecked {
		return true
	}
	t := s.Child.Terms
	if t.Sanitizer != "" {
		if e.Policy.sanitizer(t.Sanitizer).OfTrust {
			label.Trust = t.Floor.Trust
		} else {
			label.Audience = t.Floor.Audience
		}
	}
	return e.aboveFloor(label, t.Floor)
}

func (e *Engine) aboveFloor(label, floor label.Label) bool {
	return !label.Trust.Below(floor.Trust) && e.Policy.Directory.provablyWithin(floor.Audience, label.Audience)
}

// EndChild checks a subagent's last message and, if it may cross, meets its
// label into the parent's.
func (e *Engine) EndChild(answer string) Decision {
	s := e.Family.session(e.Child)
	if s == nil || s.Child == nil || s.Child.Unchecked {
		// An unknown child's answer is withheld when it reaches the parent.
		return Decision{Kind: Ack}
	}
	e.Family.closeOpen(s)
	return e.returnAnswer(s, answer)
}

func answerDigest(answer string) string { return digest(strings.TrimSpace(answer)) }

func (e *Engine) returnAnswer(s *session, answer string) Decision {
	if strings.TrimSpace(answer) == "" || answerDigest(answer) == s.Child.Crossed {
		return Decision{Kind: Ack}
	}
	parent := e.Family.session(s.Child.Parent)
	value, label, err := e.checkTerms(s, answer)
	if err == nil && parent == nil {
		err = errors.New("the parent is no longer known")
	}
	if err != nil {
		return withhold("[appa] this answer cannot go to the parent: %v. "+
			"Answer again, or stop with an empty message.", err)
	}
	parent.admit(label)
	s.Child.Crossed = answerDigest(value)
	if s.Child.Crossed != answerDigest(answer) {
		return Decision{Kind: Return, Text: value}
	}
	return Decision{Kind: Ack}
}

// checkTerms returns what would cross, and its label.
func (e *Engine) checkTerms(s *session, answer string) (value string, label label.Label, err error) {
	t := s.Child.Terms
	label = s.Label
	var sanitizer *Sanitizer
	if t.Sanitizer != "" {
		sanitizer = e.Policy.sanitizer(t.Sanitizer)
		applies, err := sanitizer.applies(label, e.membership())
		if err != nil {
			return "", label, err
		}
		if !applies {
			return "", label, fmt.Errorf("sanitizer %s does not apply to what you have read", sanitizer.Name)
		}
		label = sanitizer.relabel(label)
	}
	switch {
	case !e.aboveFloor(label, t.Floor):
		return "", label, errors.New("its label is stricter than the parent declared it would take")
	case t.Schema != nil:
		object, err := parseObject(jsontext.Value(answer))
		if err != nil {
			return "", label, errors.New("it must be one JSON object and nothing else")
		}
		return string(object.canonical), label, t.Schema.validate(object.values, "the answer")
	case sanitizer != nil:
		answer, err = e.sanitize(sanitizer, "tool_output", "", answer, nil)
	}
	return answer, label, err
}

func (e *Engine) proposeAnswer(s *session, callID string, call proposal) Decision {
	decision := e.returnAnswer(s, string(call.Arguments))
	switch decision.Kind {
	case Ack:
		return e.release(s, callID, release{Digest: call.digest()})
	case Return:
		return deny("call %s again with exactly these arguments: %s", call.Name, decision.Text)
	default:
		return Decision{Kind: Deny, Text: decision.Text}
	}
}

// checkAnswer makes sure that a spawn's result holds nothing unchecked.
func (f *Family) checkAnswer(binding string, result Result) error {
	i := slices.IndexFunc(f.Spawns, func(waiting spawn) bool { return waiting.Binding == binding })
	if i >= 0 && f.Spawns[i].Terms.Many {
		return nil // each child's answer was checked as it was given
	}
	if i >= 0 && result.Outcome == Failure {
		f.Spawns = slices.Delete(f.Spawns, i, i+1)
		return nil // no child started
	}
	childSaidNothing := result.Child != "" && strings.TrimSpace(result.Answer) == ""
	if result.Body == "" || childSaidNothing {
		return nil
	}
	for _, child := range f.Children {
		answered := child.ID == result.Child || child.Child.Binding == binding
		if answered && child.Child.Crossed == answerDigest(result.Answer) {
			return nil
		}
		if result.Shown && child.Child.Binding == binding {
			f.propagateLabel(child)
		}
	}
	return errors.New("the subagent's answer did not pass the return check")
}
