package flow

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/core/label"
)

func (e *Engine) annotate(rule *Rule, call proposal, arguments object) (Contract, error) {
	annotator := rule.Annotator
	allowed := annotator.Allowed
	var err error
	allowed.Audiences, err = expandAll(allowed.Audiences, func(entry string) ([]string, error) {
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
	declaration := declare(annotator.Hint, map[string]any{
		"inputs":          slices.Sorted(maps.Keys(annotator.Inputs)),
		"trust_ranks":     allowed.Ranks,
		"audiences":       allowed.Audiences,
		"attention_marks": allowed.Marks,
		"effects":         allowed.Effects,
	})
	request := Request{Kind: KindAnnotation, Name: annotator.Name, Declaration: declaration, Artifact: artifact}
	var raw jsontext.Value
	if err := consult(e.Externals, request, &raw); err != nil {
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
	contains := slices.Concat(c.Requires.Contains, floor.Requires.Contains)
	c.Requires.Contains = slices.CompactFunc(contains, label.Audience.Equal)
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
