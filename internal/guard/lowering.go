package guard

import (
	"cmp"
	"fmt"
	"strings"

	"picket/internal/base/display"
	"picket/internal/core/label"
	"picket/internal/guard/state"
	"picket/internal/store"
)

// Lowering is one step by which a label became stricter, in words for a person.
type Lowering struct {
	Cause    store.Entry // the call
	Whose    string      // such as "the appa label"
	From, To string
	RuledOut []string // the rules that no longer pass
}

const maxLowerings = 8

// AppendTo adds the step to a label's history. The first steps say the most, so
// it is the last that gives way.
func (l Lowering) AppendTo(history []state.Lowering) []state.Lowering {
	by := strings.TrimSpace(l.Cause.Tool + " " + l.Cause.Summary)
	if l.Cause.Call != "" {
		by += ", call " + l.Cause.Call
	}
	for _, r := range l.Cause.Rules {
		by += fmt.Sprintf(", by %s at %s", r.ID, r.Place)
	}
	kept := history[:min(len(history), maxLowerings-1)]
	return append(kept, state.Lowering{Call: by, To: display.Clip(l.To, maxTargetChars, 1)})
}

// callOf is the call of a stored step, without the id and the rules that [Lowering.AppendTo] adds.
func callOf(step state.Lowering) string {
	call, _, _ := strings.Cut(step.Call, ", call ")
	call, _, _ = strings.Cut(call, ", by ")
	return call
}

// plainEntry is [Lowering.Entry] for Picket's own label, in a person's words.
func (l Lowering) plainEntry() store.Entry {
	through := cmp.Or(strings.TrimSpace(l.Cause.Tool+" "+l.Cause.Summary), "an earlier call")
	summary := "the session " + label.Plain(l.To) + ", through " + through
	if len(l.RuledOut) > 0 {
		summary += "; rules that now ask: " + listSome(l.RuledOut)
	}
	return l.entry(summary)
}

// Entry is the step's line in the journal.
func (l Lowering) Entry() store.Entry {
	summary := fmt.Sprintf("%s lowered %s: %s → %s", l.Cause.Summary, l.Whose, l.From, l.To)
	if len(l.RuledOut) > 0 {
		summary += "; that rules out " + listSome(l.RuledOut)
	}
	return l.entry(summary)
}

func (l Lowering) entry(summary string) store.Entry {
	return store.Entry{
		Kind:    store.KindLabel,
		Agent:   l.Cause.Agent,
		Session: l.Cause.Session,
		Call:    l.Cause.Call,
		Tool:    l.Cause.Tool,
		Digest:  l.Cause.Digest,
		Rules:   l.Cause.Rules,
		Summary: display.Clip(strings.TrimSpace(summary), 1000, 1),
	}
}

// DescribeLabel says in lines what lowered a label, and what follows from that.
func DescribeLabel(now string, history []state.Lowering, consequence string, ruledOut []string) []string {
	lines := []string{"Label: " + now}
	for _, step := range history {
		lines = append(lines, fmt.Sprintf("  lowered to %s by %s", step.To, step.Call))
	}
	if len(ruledOut) > 0 {
		lines = append(lines, fmt.Sprintf("  %s: %s", consequence, listSome(ruledOut)))
	}
	return lines
}

func listSome(names []string) string {
	const shown = 6
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
