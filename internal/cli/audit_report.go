package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"picket/internal/base/display"
	"picket/internal/core/rule"
	"picket/internal/core/scan"
)

type auditReport struct {
	Sessions     int             `json:"sessions"`
	Calls        int             `json:"calls"`
	DamagedLines int             `json:"damagedLines"`
	Values       []*auditedValue `json:"values"`
	Stopped      []auditedCall   `json:"stopped"`
	Failures     []string        `json:"failures"`
}

type auditPlace struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

func (p auditPlace) String() string { return fmt.Sprintf("%s:%d", p.File, p.Line) }

// An auditedValue is one value, and every entry that holds it.
type auditedValue struct {
	Detector string       `json:"detector"`
	Places   []auditPlace `json:"places"`
}

type auditedCall struct {
	auditPlace
	Tool    string       `json:"tool"`
	Subject string       `json:"subject"`
	Verdict rule.Verdict `json:"verdict"`
	Rules   []string     `json:"rules"`
}

// print ends in the command's exit status.
func (r *auditReport) print(asJSON bool) error {
	if asJSON {
		if err := printJSON(r); err != nil {
			return err
		}
	} else {
		r.describe()
	}
	for _, failure := range r.Failures {
		warn("%s", failure)
	}
	switch {
	case len(r.Failures) > 0:
		return errCouldNotRun
	case len(r.Values)+len(r.Stopped) > 0:
		return errFound
	}
	return nil
}

func (r *auditReport) describe() {
	if r.Sessions+len(r.Values) == 0 {
		if len(r.Failures) == 0 {
			say("No sessions found. If they are kept elsewhere, run `picket audit FOLDER`.")
		}
		return
	}
	say("Read %s with %s.", display.Count(r.Sessions, "session"), display.Count(r.Calls, "call"))
	if r.DamagedLines > 0 {
		say("Scanned as plain text, with no calls judged: %s.", display.Count(r.DamagedLines, "damaged line"))
	}

	say("")
	say("Secrets and other findings: %s", display.Count(len(r.Values), "value"))
	printGroups(r.Values, func(v *auditedValue) string { return v.Detector }, func(v *auditedValue) {
		if more := len(v.Places) - 1; more > 0 {
			say("    %s and %s", v.Places[0], display.Count(more, "more place"))
		} else {
			say("    %s", v.Places[0])
		}
	})
	if slices.ContainsFunc(r.Values, func(v *auditedValue) bool { return v.Detector == scan.KnownValueID }) {
		say("A known-value is that of a secret-named variable, in your environment or the project's dotenv files.")
	}
	if len(r.Values) > 0 {
		say("These are on disk and have probably reached a model provider. Rotate those that are real.")
	}

	if r.Sessions == 0 {
		return
	}
	say("")
	say("Today's policy would have stopped %s", display.Count(len(r.Stopped), "call"))
	for _, verdict := range []rule.Verdict{rule.Never, rule.Ask} {
		calls := slices.DeleteFunc(slices.Clone(r.Stopped), func(c auditedCall) bool { return c.Verdict != verdict })
		title := func(c auditedCall) string { return verdict.String() + " " + strings.Join(c.Rules, ", ") }
		printGroups(calls, title, func(c auditedCall) {
			say("    %s", display.Clip(strings.TrimSpace(c.Tool+" "+c.Subject), 120, 1))
			say("      %s", c.auditPlace)
		})
	}
}

// printGroups prints items under their titles, the largest group first, and a few of each.
func printGroups[T any](items []T, title func(T) string, printItem func(T)) {
	const shown = 5
	groups := map[string][]T{}
	for _, item := range items {
		groups[title(item)] = append(groups[title(item)], item)
	}
	bySize := func(a, b string) int { return cmp.Or(len(groups[b])-len(groups[a]), strings.Compare(a, b)) }
	for _, name := range slices.SortedFunc(maps.Keys(groups), bySize) {
		group := groups[name]
		say("  %s: %d", name, len(group))
		for _, item := range group[:min(len(group), shown)] {
			printItem(item)
		}
		if len(group) > shown {
			say("    and %d more; --json lists all", len(group)-shown)
		}
	}
}
