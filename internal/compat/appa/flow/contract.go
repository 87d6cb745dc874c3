package flow

import (
	"errors"
	"fmt"
	"slices"

	"picket/internal/core/label"
)

// refusal is an error that is no answer of the policy's: the engine could not
// decide. Every other error from a call is a block without offers.
type refusal struct{ error }

func invalid(err error) error { return fmt.Errorf("invalid call: %w", err) }

func (e *Engine) selectRule(call proposal, arguments map[string]any) (*Rule, error) {
	p := e.Policy
	if why, found := p.Unsupported[call.Tool]; found {
		return nil, refusal{errors.New(why)}
	}
	if p.ProviderRun[call.Tool] {
		return nil, invalid(fmt.Errorf("%s runs inside the model provider and cannot be proposed", call.Name))
	}
	var spellings map[string][]string
	if e.Spell != nil {
		spellings = e.Spell(call.Tool, arguments)
	}
	rules := p.Rules[call.Tool]
	i := slices.IndexFunc(rules, func(r *Rule) bool { return r.Selector.matches(arguments, spellings) })
	switch {
	case i >= 0:
		return rules[i], nil
	case p.Wildcard != nil:
		return p.Wildcard, nil
	case len(rules) > 0:
		return nil, invalid(invalid(errors.New("arguments match no registered contract")))
	}
	return nil, refusal{fmt.Errorf(
		"tool %s is not declared in this policy and no wildcard covers it; the call is refused before it runs",
		call.Tool)}
}

// contract selects the call's rule and works out what it means for these arguments.
func (e *Engine) contract(call proposal, arguments object) (Contract, *Rule, error) {
	rule, err := e.selectRule(call, arguments.values)
	if err != nil {
		return Contract{}, nil, err
	}
	if rule.Unsupported != "" {
		return Contract{}, nil, refusal{errors.New(rule.Unsupported)}
	}
	if rule.Parameters != nil {
		if err := rule.Parameters.validate(arguments.values, "arguments"); err != nil {
			return Contract{}, nil, invalid(err)
		}
	}
	if rule.Annotator != nil {
		contract, err := e.annotate(rule, call, arguments)
		return contract, rule, err
	}
	contract := rule.Contract
	contract.Delta.Audience, err = e.Policy.Directory.fill(contract.Delta.Audience, arguments.values)
	if err != nil {
		return Contract{}, nil, invalid(err)
	}
	if len(contract.Requires.Contains) > 0 {
		recipients, err := e.Policy.Directory.fill(contract.Requires.Contains[0], arguments.values)
		if err != nil {
			return Contract{}, nil, invalid(err)
		}
		contract.Requires.Contains = []label.Audience{recipients}
	}
	return contract, rule, nil
}
