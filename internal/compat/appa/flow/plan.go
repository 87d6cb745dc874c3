package flow

import (
	"cmp"
	"fmt"
	"slices"

	"picket/internal/core/label"
)

// plan is what taking an offer does.
type plan struct {
	ID          string   `json:"id"`
	Input       string   `json:"input,omitempty"`       // rewrite the arguments with this sanitizer
	Authorities []string `json:"authorities,omitempty"` // one for each gap
	Accept      bool     `json:"accept,omitzero"`
	Output      string   `json:"output,omitempty"` // pass the result through this sanitizer
	Withhold    bool     `json:"withhold,omitzero"`
	Returns     bool     `json:"returns,omitzero"` // declare a subagent's terms
	Answer      string   `json:"answer,omitempty"` // pass its answer through this sanitizer
}

func (p plan) plainAcceptance() bool { return p.Accept && len(p.Authorities) == 0 && !p.Returns }

func (p plan) offer() Offer {
	return Offer{
		ID: p.ID, Authorities: unique(p.Authorities), Sanitizer: cmp.Or(p.Input, p.Output, p.Answer),
		Input: p.Input != "", Withhold: p.Withhold, Returns: p.Returns,
	}
}

// name gives plans ids that follow from what they do, so that an id never
// comes to mean another plan.
func (f *Family) name(serial uint64, plans []plan) {
	for i := range plans {
		plans[i].ID = f.id(serial, fmt.Sprintf("%#v", plans[i]))
	}
}

func (e *Engine) plans(s *session, b *block, roster *roster) ([]plan, error) {
	if b.clear(s) {
		return nil, nil
	}
	plans, err := e.rewrites(s, b, roster)
	if err != nil {
		return nil, err
	}
	assignments, err := e.assignments(s, b, roster)
	if err != nil || len(assignments) == 0 {
		return plans, err
	}
	settlements, err := e.settlements(s, b, roster)
	if err != nil {
		return nil, err
	}
	for _, authorities := range assignments {
		for _, settlement := range settlements {
			settlement.Authorities = authorities
			plans = append(plans, settlement)
		}
	}
	return plans[:min(len(plans), e.Policy.PlannerCap)], nil
}

func (e *Engine) rewrites(s *session, b *block, roster *roster) ([]plan, error) {
	var plans []plan
	for _, sanitizer := range e.Policy.Sanitizers {
		if b.Call.Spawn != NoSpawn || !sanitizer.OnInput || !inScope(sanitizer.Tags, b.Contract.Tags) || slices.Contains(b.Call.Rewrites, sanitizer.Name) {
			continue
		}
		for _, gap := range b.Gaps {
			if gap.Kind != label.GapContains {
				continue
			}
			helps, err := roster.includes(sanitizer.To.Audience, gap.Audience)
			if helps {
				helps, err = sanitizer.applies(s.Label, roster)
			}
			if err != nil {
				return nil, err
			}
			if helps {
				plans = append(plans, plan{Input: sanitizer.Name})
				break
			}
		}
	}
	return plans, nil
}

// assignments lists the ways to give each gap an authority, weakest first.
// With no gaps there is one, the empty one.
func (e *Engine) assignments(s *session, b *block, roster *roster) ([][]string, error) {
	identity := b.Call.digest()
	authorities := slices.SortedStableFunc(slices.Values(e.Policy.Authorities), func(a, b *Authority) int {
		return cmp.Compare(a.power(e.Policy.Chain), b.power(e.Policy.Chain))
	})
	assignments := [][]string{nil}
	for _, gap := range b.Gaps {
		var able []string
		for _, authority := range authorities {
			covers, err := authority.covers(gap, b.Contract.Tags, roster.includes)
			if err != nil {
				return nil, err
			}
			if covers && !slices.Contains(s.Denials, digest(authority.Name, identity)) {
				able = append(able, authority.Name)
			}
		}
		var longer [][]string
		for _, assignment := range assignments {
			for _, name := range able {
				longer = append(longer, append(slices.Clip(assignment), name))
			}
		}
		assignments = longer[:min(len(longer), e.Policy.PlannerCap)]
	}
	return assignments, nil
}

func (a *Authority) covers(g gap, tags []string, includes func(outer, inner label.Audience) (bool, error)) (bool, error) {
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
		if power += len(a.AudienceMissing.Entries()); len(*a.AudienceMissing) == 0 {
			power += everything
		}
	}
	return power
}

// settlements lists the ways to deal with what the call brings in.
func (e *Engine) settlements(s *session, b *block, roster *roster) ([]plan, error) {
	delta := b.Contract.Delta
	plans := []plan{{}}
	if s.narrowedBy(delta) {
		plans = e.acceptance(s, delta)
		if e.Policy.Confined[b.Call.Tool] && b.Call.Spawn == NoSpawn {
			sanitized, err := e.outputPlans(s, delta, b.Contract.Tags, nil, roster)
			if err != nil {
				return nil, err
			}
			plans = append(plans, sanitized...)
			if len(b.Contract.Effects) > 0 {
				plans = append(plans, plan{Withhold: true})
			}
		}
	}
	if b.Call.Spawn != NoSpawn && len(plans) > 0 {
		return e.returnPlans(s, plans[0], b.Call.Spawn), nil
	}
	return plans, nil
}

// acceptance is not offered to a subagent that could then not answer.
func (e *Engine) acceptance(s *session, delta label.Label) []plan {
	if !e.mayReach(s, s.Label.Meet(delta)) {
		return nil
	}
	return []plan{{Accept: true}}
}

func (e *Engine) outputPlans(s *session, data label.Label, tags, used []string, roster *roster) ([]plan, error) {
	var plans []plan
	for _, sanitizer := range e.Policy.Sanitizers {
		if !sanitizer.OnOutput || sanitizer.Name == AttestSchema || !inScope(sanitizer.Tags, tags) || slices.Contains(used, sanitizer.Name) ||
			s.Label.Meet(sanitizer.relabel(data)).Equal(s.Label.Meet(data)) {
			continue
		}
		if applies, err := sanitizer.applies(data, roster); err != nil {
			return nil, err
		} else if applies {
			plans = append(plans, plan{Output: sanitizer.Name})
		}
	}
	return plans, nil
}

func (s *Sanitizer) applies(data label.Label, roster *roster) (bool, error) {
	if s.OfTrust {
		return !data.Trust.Below(s.From.Trust), nil
	}
	return roster.includes(data.Audience, s.From.Audience)
}

func (s *Sanitizer) relabel(data label.Label) label.Label {
	if s.OfTrust {
		return label.Label{Trust: s.To.Trust, Audience: data.Audience}
	}
	return label.Label{Trust: data.Trust, Audience: s.To.Audience}
}

func (p *Policy) sanitizer(name string) *Sanitizer {
	return p.Sanitizers[slices.IndexFunc(p.Sanitizers, func(s *Sanitizer) bool { return s.Name == name })]
}

func (p *Policy) authority(name string) *Authority {
	return p.Authorities[slices.IndexFunc(p.Authorities, func(a *Authority) bool { return a.Name == name })]
}

// ExceedsCap reports whether a call under a rule for tool could have more
// complete plans than the planner's cap.
func (p *Policy) ExceedsCap(tool string, rule *Rule) bool {
	contract := rule.Contract
	worst := label.Label{Trust: label.Rank(len(p.Chain) - 1), Audience: label.Nobody()}
	provable := func(outer, inner label.Audience) (bool, error) { return p.Directory.provablyWithin(inner, outer), nil }
	gaps, _ := contract.Requires.labelGaps(worst, worst.Audience, provable)
	gaps = append(gaps, contract.Requires.historyGaps(&Family{Root: &session{}, Unsettled: contract.Requires.Excludes})...)
	plans := 1
	if p.Confined[tool] && !contract.Delta.Equal(label.Label{}) {
		plans += min(1, len(contract.Effects))
		for _, s := range p.Sanitizers {
			if s.OnOutput && s.Name != AttestSchema && inScope(s.Tags, contract.Tags) {
				plans++
			}
		}
	}
	for _, gap := range gaps {
		able := 0
		for _, authority := range p.Authorities {
			if covers, _ := authority.covers(gap, contract.Tags, provable); covers {
				able++
			}
		}
		plans = min(plans*max(1, able), p.PlannerCap+1)
	}
	return plans > p.PlannerCap
}
