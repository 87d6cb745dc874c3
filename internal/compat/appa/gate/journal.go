package gate

import (
	"cmp"

	"picket/internal/base/display"
	"picket/internal/compat/appa/flow"
	"picket/internal/core/rule"
	"picket/internal/guard"
	"picket/internal/store"
)

func rulesOf(answer flow.Decision) []store.RuleRef {
	if answer.Rule == "" {
		return nil
	}
	return []store.RuleRef{{ID: name, Place: answer.Rule}}
}

// withAnswer completes a journal entry with what the engine decided.
func withAnswer(entry store.Entry, answer flow.Decision) store.Entry {
	entry.Rules = rulesOf(answer)
	entry.Summary = display.Clip(cmp.Or(answer.Why, entry.Summary), 500, 1)
	switch {
	case entry.Kind != store.KindCall:
		entry.Outcome = string(answer.Kind)
	case releases(answer):
		entry.Verdict = rule.Allow.String()
		entry.Outcome = string(guard.Run)
	case len(answer.Offers) > 0:
		entry.Verdict = rule.Ask.String()
		entry.Outcome = string(guard.Block)
	default:
		entry.Verdict = rule.Never.String()
		entry.Outcome = string(guard.Block)
	}
	return entry
}
