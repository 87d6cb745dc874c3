package flow

import (
	"bytes"
	"cmp"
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

type spawn struct {
	Binding string `json:"binding"`
	Parent  string `json:"parent,omitempty"`
	Terms   terms  `json:"terms"`
}

// childhood is what a subagent has beyond any other session.
type childhood struct {
	spawn
	// Crossed is the digest of the last answer that passed the check.
	Crossed string `json:"crossed,omitempty"`
	// Unchecked marks a child whose words the agent cannot hold back. What it
	// reads lowers its parent's label at once.
	Unchecked bool `json:"unchecked,omitzero"`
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
	if base.Answer = AttestSchema; attest {
		plans = append(plans, base)
	}
	return plans
}

func (e *Engine) readTerms(s *session, b block, p plan, remedy Remedy) (*terms, error) {
	if remedy.Label == nil {
		return nil, errors.New("this offer needs label: the strictest {trust, audience} that you will take back; {} allows no narrowing")
	}
	floor, err := e.Policy.staticReader().Label(*remedy.Label)
	if err != nil {
		return nil, fmt.Errorf("invalid label: %w", err)
	}
	t := &terms{Floor: s.Label.Meet(floor), Sanitizer: p.Answer, Many: b.Call.Spawn == SpawnMany}
	switch given := len(remedy.ReturnSchema) > 0 && remedy.ReturnSchema.Kind() != 'n'; {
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

func (f *Family) checkSubagents(call proposal) error {
	if call.Spawn == SpawnOne && slices.ContainsFunc(f.Spawns, func(waiting spawn) bool { return !waiting.Terms.Many }) {
		return errors.New("another subagent has not started yet; propose this call again once it has")
	}
	for _, child := range f.Children {
		if child.Child.Unchecked {
			continue
		}
		if bytes.Contains(call.Arguments, []byte("agent-"+child.ID+".jsonl")) || bytes.Contains(call.Arguments, []byte("/"+child.ID+".output")) {
			return errors.New("this call names a subagent's transcript; only its checked answer may come back")
		}
	}
	return nil
}

func (f *Family) expectChild(parent *session, t terms) (binding string) {
	binding = f.id(f.next(), "spawn")
	f.Spawns = keep(f.Spawns, spawn{Binding: binding, Parent: parent.ID, Terms: t}, maxPending)
	return binding
}

// StartChild opens or resumes the engine's subagent, at its parent's present
// label. Binding may be empty: the waiting spawn is meant, else the last workflow.
func (e *Engine) StartChild(binding string) Decision {
	if !e.Policy.ContextControl {
		return Decision{Kind: Ack}
	}
	f := e.Family
	child := f.session(e.Child)
	if child == f.Root {
		return Decision{Kind: Refuse, Text: "a subagent needs an id"}
	}
	if child == nil {
		i := f.findSpawn(binding)
		if i < 0 {
			return Decision{Kind: Refuse, Text: "no released call is waiting for a subagent to start"}
		}
		child = &session{ID: e.Child, Child: &childhood{spawn: f.Spawns[i]}}
		if !f.Spawns[i].Terms.Many {
			f.Spawns = slices.Delete(f.Spawns, i, i+1)
		}
		f.adopt(child)
	}
	parent := f.session(child.Child.Parent)
	if parent == nil {
		return Decision{Kind: Refuse, Text: "the subagent's parent is no longer known"}
	}
	child.admit(parent.Label)
	child.Child.Terms.Floor = child.Child.Terms.Floor.Admit(parent.Label)
	return Decision{Kind: Context, Text: e.termsText(child.Child.Terms)}
}

func (f *Family) findSpawn(binding string) int {
	found := -1
	for i, waiting := range f.Spawns {
		if waiting.Binding == binding || binding == "" && !waiting.Terms.Many {
			return i
		} else if binding == "" {
			found = i
		}
	}
	return found
}

func (f *Family) adopt(child *session) {
	if len(f.Children) == maxChildren {
		oldest := f.Children[0]
		f.closeOpen(oldest)
		for _, orphan := range slices.Concat(f.Children, []*session{child}) {
			if orphan.Child.Unchecked && orphan.Child.Parent == oldest.ID {
				orphan.Child.Parent = oldest.Child.Parent
			}
		}
	}
	f.Children = keep(f.Children, child, maxChildren)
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
	return e.cross(s, answer)
}

func answerDigest(answer string) string { return digest(strings.TrimSpace(answer)) }

func (e *Engine) cross(s *session, answer string) Decision {
	if strings.TrimSpace(answer) == "" || answerDigest(answer) == s.Child.Crossed {
		return Decision{Kind: Ack}
	}
	parent := e.Family.session(s.Child.Parent)
	value, label, err := e.checkTerms(s, answer)
	if err == nil && parent == nil {
		err = errors.New("the parent is no longer known")
	}
	if err != nil {
		return withhold("[appa] this answer cannot go to the parent: %v. Answer again, or stop with an empty message.", err)
	}
	parent.admit(label)
	if s.Child.Crossed = answerDigest(value); s.Child.Crossed != answerDigest(answer) {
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
		if applies, err := sanitizer.applies(label, e.roster()); err != nil {
			return "", label, err
		} else if !applies {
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
	switch decision := e.cross(s, string(call.Arguments)); decision.Kind {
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
	if result.Body == "" || result.Child != "" && strings.TrimSpace(result.Answer) == "" {
		return nil
	}
	for _, child := range f.Children {
		if (child.ID == result.Child || child.Child.Binding == binding) && child.Child.Crossed == answerDigest(result.Answer) {
			return nil
		}
		if result.Shown && child.Child.Binding == binding {
			f.liftLabel(child)
		}
	}
	return errors.New("the subagent's answer did not pass the return check")
}

// liftLabel meets a child's label into its parent's, or the root's if the parent is forgotten.
func (f *Family) liftLabel(child *session) (parent *session) {
	parent = cmp.Or(f.session(child.Child.Parent), f.Root)
	parent.admit(child.Label)
	return parent
}

// Join adds a subagent that no spawn announced and whose answer is not checked,
// unless it is known already. It starts at its parent's label.
func (f *Family) Join(child, parent string) {
	if f.session(child) == nil {
		from := cmp.Or(f.session(parent), f.Root)
		f.adopt(&session{ID: child, Label: from.Label, Child: &childhood{spawn: spawn{Parent: from.ID}, Unchecked: true}})
	}
}

// HandDown meets a session's label into those of its subagents, which it may
// be about to speak to.
func (f *Family) HandDown(parent string) {
	for _, child := range f.Children {
		if from := f.session(parent); from != nil && child.Child.Parent == parent {
			child.admit(from.Label)
		}
	}
}
