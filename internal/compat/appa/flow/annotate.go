package flow

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/base/sorted"
	"picket/internal/core/label"
)

func (e *Engine) annotate(rule *Rule, call proposal, arguments object) (Contract, error) {
	annotator := rule.Annotator
	allowed := annotator.Allowed
	var err error
	allowed.Audiences, err = gather(allowed.Audiences, func(entry string) ([]string, error) {
		if len(Placeholders(entry)) == 0 {
			return []string{entry}, nil
		}
		return fillMention(entry, arguments.values)
	})
	if err != nil {
		return Contract{}, invalid(err)
	}
	if err := e.Externals.Ready(KindAnnotation, annotator.Name); err != nil {
		return Contract{}, refusal{fmt.Errorf("annotator %s cannot answer: %w", annotator.Name, err)}
	}
	artifact := map[string]any{"args": annotator.inputs(rule, call, arguments)}
	if context := e.gatherContext(call); len(context) > 0 {
		artifact["context"] = context
	}
	var raw jsontext.Value
	if err := consult(e.Externals, Request{
		Kind: KindAnnotation, Name: annotator.Name, Artifact: artifact,
		Declaration: declare(annotator.Hint, map[string]any{
			"inputs": slices.Sorted(maps.Keys(annotator.Inputs)), "trust_ranks": allowed.Ranks,
			"audiences": allowed.Audiences, "attention_marks": allowed.Marks, "effects": allowed.Effects,
		}),
	}, &raw); err != nil {
		return Contract{}, refusal{err}
	}
	contract, err := e.Policy.readAnnotation(raw, allowed)
	if err != nil {
		return Contract{}, refusal{fmt.Errorf("annotator %s gave an invalid answer: %w", annotator.Name, err)}
	}
	return contract.atLeast(rule.Contract), nil
}

// atLeast applies what the rule itself says beside its annotator.
func (c Contract) atLeast(floor Contract) Contract {
	c.Tags = floor.Tags
	c.Delta = c.Delta.Meet(floor.Delta)
	if rank := floor.Requires.Trust; rank != nil && (c.Requires.Trust == nil || c.Requires.Trust.Below(*rank)) {
		c.Requires.Trust = rank
	}
	c.Requires.Contains = slices.CompactFunc(slices.Concat(c.Requires.Contains, floor.Requires.Contains), label.Audience.Equal)
	return c
}

func (a *Annotator) inputs(rule *Rule, call proposal, arguments object) map[string]any {
	whole := map[string]any{"name": call.Tool, "arguments": arguments.values}
	if rule.Description != "" {
		whole["description"] = rule.Description
	}
	if len(a.Inputs) == 0 {
		return whole
	}
	inputs := map[string]any{}
	for name, source := range a.Inputs {
		if argument, found := strings.CutPrefix(source, "$tool_call.arguments."); found {
			inputs[name] = arguments.values[argument]
		} else if part, found := strings.CutPrefix(source, "$tool_call."); found {
			inputs[name] = whole[part]
		} else {
			inputs[name] = whole
		}
	}
	return inputs
}

// gatherContext asks all context providers at once. None can stop a call.
func (e *Engine) gatherContext(call proposal) map[string]any {
	artifact := map[string]any{"tool": call.Tool, "arguments": call.Arguments}
	if call.Cwd != "" {
		artifact["cwd"] = call.Cwd
	}
	var group sync.WaitGroup
	var mu sync.Mutex
	context := map[string]any{}
	for _, name := range e.Policy.Context {
		group.Go(func() {
			answer, err := e.Externals.Consult(Request{Kind: KindContext, Name: name, Artifact: artifact})
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				context[name] = map[string]any{"error": err.Error()}
			} else if answer.Kind() != 'n' {
				context[name] = map[string]any{"answer": answer}
			}
		})
	}
	group.Wait()
	return context
}

// annotatedList is an audience in an annotation, where public is a bare string.
type annotatedList []string

func (l *annotatedList) UnmarshalJSON(raw []byte) error {
	if string(raw) == `"public"` {
		*l = annotatedList{"public"}
		return nil
	}
	if err := json.Unmarshal(raw, (*[]string)(l)); err != nil || slices.Contains(*l, "public") {
		return errors.New("not an audience")
	}
	return nil
}

type annotatedLabel struct {
	Trust    *string        `json:"trust"`
	Audience *annotatedList `json:"audience"`
}

func (l annotatedLabel) written() label.Written {
	return label.Written{Trust: l.Trust, Audience: (*[]string)(l.Audience)}
}

type annotation struct {
	Delta    *annotatedLabel `json:"delta"`
	Forwards annotatedLabel  `json:"forwards"`
	Requires *struct {
		Trust    *string `json:"trust"`
		Audience *struct {
			Contains *annotatedList `json:"contains"`
			Within   *annotatedList `json:"within"`
		} `json:"audience"`
		History   []map[string]string `json:"history"`
		Attention []string            `json:"attention"`
	} `json:"requires"`
	Emits    []string `json:"emits"`
	Evidence string   `json:"evidence"`
}

func (p *Policy) readAnnotation(raw jsontext.Value, allowed Vocabulary) (Contract, error) {
	var answer annotation
	switch {
	case json.Unmarshal(raw, &answer, json.RejectUnknownMembers(true)) != nil || holdsNull(raw):
		return Contract{}, errors.New("it has an unknown key, a null or a value of the wrong type")
	case answer.Delta == nil || answer.Requires == nil || answer.Emits == nil || answer.Requires.History == nil || answer.Requires.Attention == nil:
		return Contract{}, errors.New("delta, requires, requires.history, requires.attention and emits must all be present")
	case len(answer.Evidence) > 1024:
		return Contract{}, errors.New("its evidence is longer than 1024 bytes")
	}
	wanted, err := answer.wanted()
	if err != nil {
		return Contract{}, err
	}
	for _, names := range [][]string{answer.Emits, wanted.Attention, wanted.Effects.Contains, wanted.Effects.Excludes} {
		if len(unique(names)) != len(names) {
			return Contract{}, errors.New("it repeats an effect or a mark")
		}
	}
	if !allowed.covers(wanted, answer.Delta.written(), answer.Forwards.written()) || !sorted.Subset(answer.Emits, sorted.Set(allowed.Effects)) {
		return Contract{}, errors.New("it uses a rank, audience, mark or effect outside its declaration")
	}
	reader, contract := p.staticReader(), Contract{Effects: answer.Emits}
	var deltaErr, forwardsErr error
	contract.Delta, deltaErr = reader.Label(answer.Delta.written())
	contract.Forwards, forwardsErr = reader.Label(answer.Forwards.written())
	contract.Requires, err = ReadRequires(reader, wanted)
	return contract, errors.Join(deltaErr, forwardsErr, err)
}

func (a annotation) wanted() (Wanted, error) {
	wanted := Wanted{Trust: a.Requires.Trust, Attention: a.Requires.Attention}
	if audience := a.Requires.Audience; audience != nil {
		if audience.Contains == nil && audience.Within == nil {
			return wanted, errors.New("requires.audience is empty")
		}
		wanted.Audience = &label.WantedAudience{Contains: (*[]string)(audience.Contains), Within: (*[]string)(audience.Within)}
	}
	for _, entry := range a.Requires.History {
		switch {
		case len(entry) == 1 && entry["contains"] != "":
			wanted.Effects.Contains = append(wanted.Effects.Contains, entry["contains"])
		case len(entry) == 1 && entry["excludes"] != "":
			wanted.Effects.Excludes = append(wanted.Effects.Excludes, entry["excludes"])
		default:
			return wanted, errors.New("a history entry must be one of contains and excludes")
		}
	}
	return wanted, nil
}

func holdsNull(raw jsontext.Value) bool {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(raw))
	for {
		if token, err := decoder.ReadToken(); err != nil || token.Kind() == 'n' {
			return err == nil
		}
	}
}

// covers reports whether the requirements and labels use only names of v.
func (v Vocabulary) covers(wanted Wanted, labels ...label.Written) bool {
	labels = append(labels, label.Written{Trust: wanted.Trust})
	if wanted.Audience != nil {
		labels = append(labels, label.Written{Audience: wanted.Audience.Contains}, label.Written{Audience: wanted.Audience.Within})
	}
	unknown := func(entry string) bool {
		return entry != "public" && !slices.Contains(v.Audiences, label.NormalReader(entry))
	}
	for _, label := range labels {
		if label.Trust != nil && !slices.Contains(v.Ranks, *label.Trust) || label.Audience != nil && slices.ContainsFunc(*label.Audience, unknown) {
			return false
		}
	}
	return sorted.Subset(wanted.Attention, sorted.Set(v.Marks)) &&
		sorted.Subset(slices.Concat(wanted.Effects.Contains, wanted.Effects.Excludes), sorted.Set(v.Effects))
}
