// Package status words for a person what is enforced, and what is not. It reads no state itself.
package status

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"picket/internal/base/display"
	"picket/internal/base/strictjson"
	"picket/internal/core/call"
	"picket/internal/core/rule"
	"picket/internal/guard/state"
	"picket/internal/policy"
)

// Session is what there is to say of one session.
type Session struct {
	Project   string
	Gates     []string // what the label, the plugins and the sandbox say of themselves
	Policy    *policy.Policy
	Known     *policy.Known
	Packs     []Pack
	Approvals []state.Approval
	Now       time.Time
	Tools     []call.Tool // those that the agent lists now
	ListRules bool
}

// Pack is a registered pack.
type Pack struct {
	ID    string
	Rules *rule.Set
}

// page gathers lines that are safe for a terminal.
type page []string

func (p *page) add(format string, args ...any) {
	*p = append(*p, display.Line(fmt.Sprintf(format, args...)))
}

func (p *page) addAll(lines []string) {
	for _, line := range lines {
		p.add("%s", line)
	}
}

func (p *page) addIndented(lines []string) {
	for _, line := range lines {
		p.add("  %s", line)
	}
}

func (s Session) String() string {
	var p page
	if err := Halt(s.Policy); err != nil {
		p.add("%v.", err)
	}
	p.add("Project: %s", s.Project)
	p = append(p, display.Lines(s.Gates))
	p.add("Files:")
	p.addIndented(DescribeFiles(s.Policy.Files))
	p.add("Defaults: %s", describeDefaults(s.Policy))
	if s.Policy.FreezeArguments {
		p.add("Argument freezing: on")
	} else {
		p.add("Argument freezing: off")
	}
	s.addRules(&p)
	s.addApprovals(&p)
	if allowed := alwaysAllowed(s.Policy); len(allowed) > 0 {
		p.add("Always allowed here: %d", len(allowed))
		p.addIndented(allowed)
	}
	p.add("Not covered:")
	p.addIndented(NotCovered(s.Policy, s.Known))
	return strings.Join(p, "\n")
}

func describeDefaults(current *policy.Policy) string {
	var defaults []string
	for source, value := range current.Defaults {
		if current.FailsToLoad() {
			value = min(value, rule.DefaultAsk)
		}
		defaults = append(defaults, fmt.Sprintf("%s %s", call.Source(source), value))
	}
	return strings.Join(defaults, ", ")
}

func (s Session) addRules(p *page) {
	var unmatched []string
	addSet := func(heading string, set *rule.Set) {
		p.add("%s: %s", heading, display.Count(len(set.Rules()), "rule"))
		for _, r := range set.Rules() {
			if s.ListRules {
				p.add("  %s", describeRule(r))
			}
			if s.namesNoLiveTool(r) {
				unmatched = append(unmatched, fmt.Sprintf("%s (%s)", r.Name(), r.Tool))
			}
		}
	}
	addSet("Built-in packs", s.Policy.BuiltIn)
	if len(s.Policy.Disabled) > 0 {
		p.add("Disabled: %s", strings.Join(s.Policy.Disabled, ", "))
	}
	addSet("Policy", s.Policy.Rules)
	for _, pack := range s.Packs {
		addSet("Pack "+pack.ID, pack.Rules)
	}
	if len(unmatched) > 0 {
		const heading = "Rules that match no live tool (an MCP server's are known only once it has connected)"
		p.add("%s: %s", heading, strings.Join(unmatched, ", "))
	}
}

func (s Session) namesNoLiveTool(r *rule.Rule) bool {
	matches := func(t call.Tool) bool { return r.Tool.Matches(t, r.Verdict) }
	return r.Tool.String() != "" && !r.BuiltIn && !slices.ContainsFunc(s.Tools, matches)
}

func (s Session) addApprovals(p *page) {
	p.add("Approvals: %d", len(s.Approvals))
	for _, approval := range s.Approvals {
		left := "for this session"
		if !approval.Expires.IsZero() {
			left = display.Duration(approval.Expires.Sub(s.Now)) + " left"
		}
		p.add("  %s: %s", left, approval.Covers)
	}
}

func describeRule(r *rule.Rule) string {
	parts := []string{r.Name() + ":", r.Verdict.String()}
	if r.Contract != nil {
		parts[1] = r.Contract.String()
	}
	if tool := r.Tool.String(); tool != "" {
		parts = append(parts, tool)
	}
	for _, name := range slices.Sorted(maps.Keys(r.Args)) {
		value, _ := strictjson.Marshal(r.Args[name]) // a scalar
		parts = append(parts, fmt.Sprintf("%s=%s", name, value))
	}
	if r.Actions != nil && len(r.Actions.Exceptions) > 0 {
		parts = append(parts, "("+display.Count(len(r.Actions.Exceptions), "exception")+")")
	}
	if r.When != nil {
		parts = append(parts, "(when: present)")
	}
	if r.Window > 0 {
		parts = append(parts, "(window "+display.Duration(r.Window)+")")
	}
	if len(r.TrustedParents) > 0 {
		parts = append(parts, "(not under "+strings.Join(r.TrustedParents, ", ")+")")
	}
	return strings.Join(parts, " ")
}
