package policy

import (
	"fmt"
	"time"

	"picket/internal/core/rule"
)

// Pack is a set of rules that an agent's package registered. Its functions stay
// in the agent, and are called there.
type Pack struct {
	ID    string     `json:"id"`
	Key   string     `json:"key"` // the agent's own handle; two packs may share an id
	Rules []PackRule `json:"rules"`
	// Profile names one that confines every command while the pack is registered.
	Profile string `json:"profile,omitempty"`
}

// PackRule is a rule as registerRules takes it, with a flag for each function.
type PackRule struct {
	Tool           any            `json:"tool"`
	Verdict        rule.Verdict   `json:"verdict"`
	Args           map[string]any `json:"args,omitempty"`
	When           bool           `json:"when,omitzero"`
	Preview        bool           `json:"preview,omitzero"`
	Reason         string         `json:"reason,omitempty"`
	Title          string         `json:"title,omitempty"`
	WindowMs       float64        `json:"windowMs,omitzero"`
	TrustedParents []string       `json:"trustedParents,omitempty"`
}

// Function names one function of one pack's rule, and its argument.
type Function struct {
	Pack string         `json:"pack"` // the pack's key
	Rule int            `json:"rule"`
	Name string         `json:"name"` // when or preview
	Args map[string]any `json:"args"`
}

// Evaluator calls a pack's function in the agent that registered it.
type Evaluator func(Function) (any, error)

const maxWindow = 365 * day

// CompilePack makes rules of a pack.
func CompilePack(pack Pack, evaluate Evaluator) (*rule.Set, error) {
	var rules []*rule.Rule
	for i, written := range pack.Rules {
		window := min(max(written.WindowMs, 0)*float64(time.Millisecond), float64(maxWindow))
		r := &rule.Rule{
			ID:             fmt.Sprintf("%s#%d", pack.ID, i+1),
			Place:          "pack " + pack.ID,
			Digest:         digest([]any{pack.ID, i, written}),
			Verdict:        written.Verdict,
			Args:           written.Args,
			Reason:         written.Reason,
			Title:          written.Title,
			TrustedParents: written.TrustedParents,
			Window:         time.Duration(window),
		}
		var err error
		if r.Tool, err = toolPattern(written.Tool); err != nil {
			return nil, fmt.Errorf("rule %s: %w", r.ID, err)
		}
		if _, err := r.Validate(); err != nil {
			return nil, fmt.Errorf("rule %s: %w", r.ID, err)
		}
		if written.When {
			r.When = remote[bool](evaluate, Function{Pack: pack.Key, Rule: i, Name: "when"})
		}
		if written.Preview {
			r.Preview = remote[string](evaluate, Function{Pack: pack.Key, Rule: i, Name: "preview"})
		}
		rules = append(rules, r)
	}
	return rule.NewSet(rules), nil
}

func remote[T any](evaluate Evaluator, function Function) func(map[string]any) (T, error) {
	return func(args map[string]any) (T, error) {
		call := function
		call.Args = args
		value, err := evaluate(call)
		result, ok := value.(T)
		if err == nil && !ok {
			err = fmt.Errorf("%s did not return a %T", function.Name, result)
		}
		return result, err
	}
}
