package flow

import (
	"fmt"
	"slices"

	"picket/internal/core/label"
)

func (p *Policy) authority(name string) *Authority {
	return p.Authorities[slices.IndexFunc(p.Authorities, func(a *Authority) bool { return a.Name == name })]
}

func (a *Authority) covers(g gap, tags []string, includes label.Includes) (bool, error) {
	if g.Kind == gapAttention {
		return g.Name != Blocked && (slices.Contains(a.Marks, g.Name) || slices.Contains(a.Marks, "*")), nil
	}
	switch {
	case !inScope(a.Tags, tags) || overlap(a.ExceptTags, tags):
		return false, nil
	case g.Kind == label.GapTrust:
		return a.TrustBelow != nil && !a.TrustBelow.Below(g.Rank), nil
	case g.Kind == label.GapContains && a.AudienceMissing != nil:
		return includes(*a.AudienceMissing, g.Audience)
	}
	return g.Kind == gapExcludes && slices.Contains(a.Effects, g.Name), nil
}

// power orders authorities by how much they may permit.
func (a *Authority) power(chain label.Chain) int {
	const everything = 1 << 10
	power := len(a.Effects) + len(a.Marks)
	if slices.Contains(a.Marks, "*") {
		power += everything
	}
	if a.TrustBelow != nil {
		power += len(chain) - int(*a.TrustBelow)
	}
	if a.AudienceMissing != nil {
		power += len(a.AudienceMissing.Entries())
		isPublic := len(*a.AudienceMissing) == 0
		if isPublic {
			power += everything
		}
	}
	return power
}

// askAuthority returns the ruling and, ready to follow a sentence, any reason given for it.
func (e *Engine) askAuthority(authority *Authority, b block, p plan, person Ruling) (Ruling, string, error) {
	if authority.Person {
		if person != Approved && person != Denied {
			return "", "", fmt.Errorf("authority %s gave no answer: no person was there to ask, or none replied",
				authority.Name)
		}
		return person, "", nil
	}
	var requirements []map[string]any
	for i, gap := range b.Gaps {
		if p.Authorities[i] == authority.Name {
			requirements = append(requirements, gap.requirement(e.Policy.Chain))
		}
	}
	var answer struct {
		Ruling Ruling `json:"ruling"`
		Reason string `json:"reason"`
	}
	request := Request{
		Kind:        KindAuthority,
		Name:        authority.Name,
		Declaration: declare(authority.Hint, map[string]any{"permits": authority.permits(e.Policy.Chain)}),
		Artifact:    map[string]any{"tool": b.Call.Tool, "arguments": b.Call.Arguments, "requirements": requirements},
	}
	if err := consult(e.Externals, request, &answer); err != nil {
		return "", "", err
	}
	if answer.Ruling != Approved && answer.Ruling != Denied {
		return "", "", fmt.Errorf("authority %s gave a ruling other than approve or deny", authority.Name)
	}
	if answer.Reason == "" {
		return answer.Ruling, "", nil
	}
	return answer.Ruling, fmt.Sprintf(": %.512q", answer.Reason), nil
}

func (g gap) requirement(chain label.Chain) map[string]any {
	switch {
	case g.Kind == label.GapTrust:
		return map[string]any{"kind": "trust", "required": chain.Name(g.Rank)}
	case g.Kind == label.GapContains && len(g.Audience) == 0:
		return map[string]any{"kind": "audience", "required": "public"}
	case g.Kind == label.GapContains:
		return map[string]any{"kind": "audience", "required": len(g.Audience.Entries())}
	case g.Kind == gapExcludes:
		return map[string]any{"kind": "effect", "excludes": g.Name}
	}
	return map[string]any{"kind": "attention", "mark": g.Name}
}

func (a *Authority) permits(chain label.Chain) map[string]any {
	permits := map[string]any{}
	if a.TrustBelow != nil {
		permits["trust_below"] = chain.Name(*a.TrustBelow)
	}
	if a.AudienceMissing != nil {
		permits["audience_missing"] = a.AudienceMissing.Entries()
	}
	if len(a.Effects) > 0 {
		permits["effects_containing"] = a.Effects
	}
	if len(a.Marks) > 0 {
		permits["attention"] = a.Marks
	}
	return permits
}
