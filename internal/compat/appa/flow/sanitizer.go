package flow

import (
	"fmt"
	"slices"

	"picket/internal/core/label"
)

func (p *Policy) sanitizer(name string) *Sanitizer {
	return p.Sanitizers[slices.IndexFunc(p.Sanitizers, func(s *Sanitizer) bool { return s.Name == name })]
}

func (s *Sanitizer) takesInput(tags []string) bool { return s.OnInput && inScope(s.Tags, tags) }

// takesResult leaves out attest-schema, which is only for a subagent's answer.
func (s *Sanitizer) takesResult(tags []string) bool {
	return s.OnOutput && s.Name != AttestSchema && inScope(s.Tags, tags)
}

// closesGap reports whether sanitizing data would let it reach a missing recipient.
func (s *Sanitizer) closesGap(gaps []gap, data label.Label, members *membership) (bool, error) {
	for _, gap := range gaps {
		if gap.Kind != label.GapContains {
			continue
		}
		helps, err := members.includes(s.To.Audience, gap.Audience)
		if helps {
			helps, err = s.applies(data, members)
		}
		if helps || err != nil {
			return helps, err
		}
	}
	return false, nil
}

func (s *Sanitizer) applies(data label.Label, members *membership) (bool, error) {
	if s.OfTrust {
		return !data.Trust.Below(s.From.Trust), nil
	}
	return members.includes(data.Audience, s.From.Audience)
}

func (s *Sanitizer) relabel(data label.Label) label.Label {
	if s.OfTrust {
		return label.Label{Trust: s.To.Trust, Audience: data.Audience}
	}
	return label.Label{Trust: data.Trust, Audience: s.To.Audience}
}

// sanitize passes body through a sanitizer. Tool may be empty; parameters is
// only for an input.
func (e *Engine) sanitize(s *Sanitizer, on, tool, body string, parameters *Schema) (string, error) {
	request := Request{
		Kind:        KindSanitizer,
		Name:        s.Name,
		Declaration: declare(s.Hint, map[string]any{"on": on, "permits": s.permits(e.Policy.Chain)}),
		Artifact:    map[string]any{"body": body},
	}
	if parameters != nil {
		request.Declaration["parameters"] = parameters
	}
	if tool != "" {
		request.Artifact["tool"] = tool
	}
	var answer struct {
		Body *string `json:"body"`
	}
	if err := consult(e.Externals, request, &answer); err != nil {
		return "", err
	}
	if answer.Body == nil {
		return "", fmt.Errorf("sanitizer %s gave no body", s.Name)
	}
	return *answer.Body, nil
}

func (s *Sanitizer) permits(chain label.Chain) map[string]any {
	if s.OfTrust {
		change := map[string]any{"from": chain.Name(s.From.Trust), "to": chain.Name(s.To.Trust)}
		return map[string]any{"trust": change}
	}
	change := map[string]any{"from": s.From.Audience.Entries(), "to": s.To.Audience.Entries()}
	return map[string]any{"audience": change}
}
