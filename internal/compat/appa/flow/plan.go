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

// assignIDs gives plans ids that follow from what they do, so that an id never
// comes to mean another plan.
func (f *Family) assignIDs(serial uint64, plans []plan) {
	for i := range plans {
		plans[i].ID = f.id(serial, fmt.Sprintf("%#v", plans[i]))
	}
}

func (e *Engine) plans(s *session, b *block, members *membership) ([]plan, error) {
	if b.needsNoRemedy(s) {
		return nil, nil
	}
	plans, err := e.inputPlans(s, b, members)
	if err != nil {
		return nil, err
	}
	assignments, err := e.assignments(s, b, members)
	if err != nil || len(assignments) == 0 {
		return plans, err
	}
	resultPlans, err := e.resultPlans(s, b, members)
	if err != nil {
		return nil, err
	}
	for _, authorities := range assignments {
		for _, resultPlan := range resultPlans {
			resultPlan.Authorities = authorities
			plans = append(plans, resultPlan)
		}
	}
	return plans[:min(len(plans), e.Policy.PlannerCap)], nil
}

// inputPlans lists the input sanitizers that would close a gap of the call.
func (e *Engine) inputPlans(s *session, b *block, members *membership) ([]plan, error) {
	if b.Call.Spawn != NoSpawn {
		return nil, nil
	}
	var plans []plan
	for _, sanitizer := range e.Policy.Sanitizers {
		used := slices.Contains(b.Call.Rewrites, sanitizer.Name)
		if used || !sanitizer.takesInput(b.Contract.Tags) {
			continue
		}
		helps, err := sanitizer.closesGap(b.Gaps, s.Label, members)
		if err != nil {
			return nil, err
		}
		if helps {
			plans = append(plans, plan{Input: sanitizer.Name})
		}
	}
	return plans, nil
}

// assignments lists the ways to give each gap an authority, weakest first.
// With no gaps there is one, the empty one.
func (e *Engine) assignments(s *session, b *block, members *membership) ([][]string, error) {
	identity := b.Call.digest()
	authorities := slices.SortedStableFunc(slices.Values(e.Policy.Authorities), func(a, b *Authority) int {
		return cmp.Compare(a.power(e.Policy.Chain), b.power(e.Policy.Chain))
	})
	assignments := [][]string{nil}
	for _, gap := range b.Gaps {
		var able []string
		for _, authority := range authorities {
			covers, err := authority.covers(gap, b.Contract.Tags, members.includes)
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

// resultPlans lists the ways to deal with what the call brings in.
func (e *Engine) resultPlans(s *session, b *block, members *membership) ([]plan, error) {
	delta := b.Contract.Delta
	plans := []plan{{}}
	if s.narrowedBy(delta) {
		plans = e.acceptance(s, delta)
		if e.Policy.Confined[b.Call.Tool] && b.Call.Spawn == NoSpawn {
			sanitized, err := e.outputPlans(s, delta, b.Contract.Tags, nil, members)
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

// outputPlans lists the sanitizers, other than those used, that would make data narrow the session less.
func (e *Engine) outputPlans(s *session, data label.Label, tags, used []string, members *membership) ([]plan, error) {
	var plans []plan
	for _, sanitizer := range e.Policy.Sanitizers {
		if !sanitizer.takesResult(tags) || slices.Contains(used, sanitizer.Name) {
			continue
		}
		changesNothing := s.Label.Meet(sanitizer.relabel(data)).Equal(s.Label.Meet(data))
		if changesNothing {
			continue
		}
		applies, err := sanitizer.applies(data, members)
		if err != nil {
			return nil, err
		}
		if applies {
			plans = append(plans, plan{Output: sanitizer.Name})
		}
	}
	return plans, nil
}

// ExceedsCap reports whether a call under a rule for tool could have more
// complete plans than the planner's cap.
func (p *Policy) ExceedsCap(tool string, rule *Rule) bool {
	contract := rule.Contract
	worst := label.Label{Trust: label.Rank(len(p.Chain) - 1), Audience: label.Nobody()}
	provable := func(outer, inner label.Audience) (bool, error) { return p.Directory.provablyWithin(inner, outer), nil }
	gaps, _ := contract.Requires.labelGaps(worst, worst.Audience, provable)
	worstHistory := &Family{Root: &session{}, Unsettled: contract.Requires.Excludes}
	gaps = append(gaps, contract.Requires.historyGaps(worstHistory)...)
	plans := 1
	if p.Confined[tool] && !contract.Delta.Equal(label.Label{}) {
		plans += min(1, len(contract.Effects))
		for _, s := range p.Sanitizers {
			if s.takesResult(contract.Tags) {
				plans++
			}
		}
	}
	for _, gap := range gaps {
		able := 0
		for _, authority := range p.Authorities {
			covers, _ := authority.covers(gap, contract.Tags, provable) // provable never fails
			if covers {
				able++
			}
		}
		plans = min(plans*max(1, able), p.PlannerCap+1)
	}
	return plans > p.PlannerCap
}
