package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"picket/internal/base/display"
	"picket/internal/core/rule"
	"picket/internal/store"
)

const maxInterruptions = 10

// Interruption is a rule that asked or stopped, with a way to quiet it.
type Interruption struct {
	ID, Place string
	Counts
	Approved int
	Share    int    // of the most interrupting rule's calls, in percent
	Advice   string // where the lines go, or why there are none
	Lines    string // of policy

	tools      map[string]int
	exceptions map[string]int
}

func (r *Report) countInterruption(entry store.Entry, counts Counts) {
	for _, ref := range entry.Rules {
		in := r.rules[ref]
		if in == nil {
			in = &Interruption{
				ID:         ref.ID,
				Place:      ref.Place,
				tools:      map[string]int{},
				exceptions: map[string]int{},
			}
			r.rules[ref] = in
		}
		in.add(counts)
		if entry.Outcome == "run" {
			in.Approved++
		}
		in.tools[entry.Tool]++
		if entry.Exception != "" {
			in.exceptions[entry.Exception]++
		}
	}
}

func (r *Report) rankInterruptions() {
	r.Rules = slices.SortedFunc(maps.Values(r.rules), func(a, b *Interruption) int {
		return cmp.Or(cmp.Compare(b.Calls, a.Calls), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Place, b.Place))
	})
	r.Rules = r.Rules[:min(len(r.Rules), maxInterruptions)]
	for _, in := range r.Rules {
		in.Share = 100 * in.Calls / r.Rules[0].Calls
		advice, lines := r.quiet(in)
		in.ID = display.Line(in.ID)
		in.Advice = display.Line(advice)
		in.Lines = display.Block(strings.TrimSpace(lines), "")
	}
}

// quiet proposes the narrowest change that it knows of.
func (r *Report) quiet(in *Interruption) (advice, lines string) {
	isIt := func(built *rule.Rule) bool { return built.ID == in.ID && built.Place == in.Place }
	isBuiltIn := slices.ContainsFunc(r.policy.BuiltIn.Rules(), isIt)
	switch {
	case len(in.exceptions) > 0 && !isBuiltIn:
		lines = commonest(in.exceptions)
		return fmt.Sprintf("In your picket.toml, this covers %d of them:", in.exceptions[lines]), lines
	case len(in.exceptions) > 0:
		lines = commonest(in.exceptions)
		const format = "In your picket.toml, this covers %d of them; disable = [%q] covers all:"
		return fmt.Sprintf(format, in.exceptions[lines], in.ID), lines
	case isBuiltIn:
		advice = "At the top of your picket.toml, if you can do without this protection:"
		return advice, fmt.Sprintf("disable = [%q]", in.ID)
	case strings.HasPrefix(in.ID, "default.") && in.Place == "":
		tool := commonest(in.tools)
		advice = fmt.Sprintf("In your picket.toml, this covers %d of them:", in.tools[tool])
		return advice, fmt.Sprintf("[[rule]]\nverdict = \"allow\"\ntool = %q", tool)
	case strings.HasPrefix(in.Place, "pack "):
		return "A Pi package registers it (" + in.Place + "), so only that package can quiet it.", ""
	case in.Place == "":
		return "No line of policy quiets this; `picket doctor` and the reason given to the model say more.", ""
	case in.Asked > 0:
		return "In the rule at " + in.Place + ", so that an approval lasts:", `window = "1h"`
	default:
		return "In the rule at " + in.Place + ", to be asked instead:", `verdict = "ask"`
	}
}

func commonest(counts map[string]int) string {
	byCount := func(a, b string) int { return cmp.Compare(counts[a], counts[b]) }
	return slices.MaxFunc(slices.Sorted(maps.Keys(counts)), byCount)
}
