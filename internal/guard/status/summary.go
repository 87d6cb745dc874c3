package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"picket/internal/base/display"
	"picket/internal/guard/state"
	"picket/internal/policy"
	"picket/internal/store"
)

// Summary is the short form of [Session]. It leaves out the fixed caveats, but nothing that is off.
type Summary struct {
	Read      []string // what the session has read, and what follows from it
	Warnings  []string
	Parts     []string // a line for the sandbox, for undo and for each plugin that is on
	Policy    *policy.Policy
	Known     *policy.Known
	Approvals []state.Approval
	Stops     []store.Entry // the latest first
}

// rowWidth is what fits a row of Pi in a terminal of 80 columns.
const rowWidth = 78

func (s Summary) String() string {
	var p page
	p.addAll(s.Read)
	p.addAll(s.Warnings)
	for _, gap := range CurrentGaps(s.Policy, s.Known) {
		p.add("Not covered: %s", gap)
	}
	p.addList("Switched off", s.Policy.Disabled)
	p.addAll(s.Parts)

	var approved, refused []string
	for _, approval := range s.Approvals {
		if what, isRefusal := strings.CutPrefix(approval.Covers, state.CoversNothing); isRefusal {
			refused = append(refused, what)
		} else {
			approved = append(approved, approval.Covers)
		}
	}
	p.addList("Allowed for this session", approved)
	p.addList("Declined for this session", refused)
	p.addList("Always allowed here", alwaysAllowed(s.Policy))

	if len(s.Stops) > 0 {
		p.add("Stopped lately:")
	}
	for _, stop := range s.Stops {
		p.add("%s", describeStop(stop))
	}
	return strings.Join(p, "\n")
}

// addList takes one row, and counts what does not fit in it.
func (p *page) addList(heading string, items []string) {
	if len(items) == 0 {
		return
	}
	row := fmt.Sprintf("%s: %s", heading, strings.Join(items, "; "))
	if len(items) > 1 && len(row) > rowWidth {
		row = fmt.Sprintf("%s (%d): %s", heading, len(items), strings.Join(items, "; "))
	}
	p.add("%s", display.Shorten(display.Line(row), rowWidth))
}

// alwaysAllowed lists the user's lasting approvals that hold in this project, the latest first.
func alwaysAllowed(current *policy.Policy) (items []string) {
	for _, entry := range slices.Backward(current.EntriesHere()) {
		item := entry.Kind() + " " + entry.Value
		if !slices.Contains(items, item) { // one approval can be an exception to several rules
			items = append(items, item)
		}
	}
	return items
}

func describeStop(stop store.Entry) string {
	var args struct {
		Command string `json:"command"`
	}
	_ = json.Unmarshal(stop.Args, &args) // without a command, the summary stands in
	subject := cmp.Or(stop.LaterLine(), strings.Join(strings.Fields(args.Command), " "), stop.Tool+" "+stop.Summary)
	if stop.Sandbox == "connection" {
		subject = stop.Summary
	}
	cause := ""
	if len(stop.Rules) > 0 {
		name := display.Line(cmp.Or(stop.Rules[0].ID, "a rule of yours"))
		cause = " (" + display.Shorten(name, rowWidth/2) + ")"
	}
	return display.Shorten("  "+display.Line(subject), rowWidth-utf8.RuneCountInString(cause)) + cause
}
