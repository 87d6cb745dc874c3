package guard

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"picket/internal/base/display"
	"picket/internal/base/strictjson"
	"picket/internal/core/call"
	"picket/internal/core/label"
	"picket/internal/core/rule"
	"picket/internal/guard/state"
	"picket/internal/policy"
)

// Status describes the session for a person. tools are those that the agent
// lists now; rules lists each rule too.
func (s *Session) Status(tools []call.Tool, rules bool) (string, error) {
	approvals, err := s.approvals()
	if err != nil {
		return "", err
	}
	gates, err := s.gateStatus()
	if err != nil {
		return "", err
	}
	current, packs := s.policy.Current(), s.packs.Load()
	var text strings.Builder
	line := func(format string, args ...any) { text.WriteString(display.Line(fmt.Sprintf(format, args...)) + "\n") }

	if err := halted(current); err != nil {
		line("%v.", err)
	}
	line("Project: %s", s.project)
	text.WriteString(display.Lines(gates) + "\n")
	line("Files:")
	for _, described := range DescribeFiles(current.Files) {
		line("  %s", described)
	}
	var defaults []string
	for source, value := range current.Defaults {
		if current.FailsToLoad() {
			value = min(value, rule.DefaultAsk)
		}
		defaults = append(defaults, fmt.Sprintf("%s %s", call.Source(source), value))
	}
	line("Defaults: %s", strings.Join(defaults, ", "))
	line("Argument freezing: %s", map[bool]string{true: "on", false: "off"}[current.FreezeArguments])

	var unmatched []string
	list := func(heading string, set *rule.Set) {
		line("%s: %s", heading, display.Count(len(set.Rules()), "rule"))
		for _, r := range set.Rules() {
			if rules {
				line("  %s", describeRule(r))
			}
			if r.Tool.String() != "" && !r.BuiltIn && !slices.ContainsFunc(tools, func(t call.Tool) bool { return r.Tool.Matches(t, r.Verdict) }) {
				unmatched = append(unmatched, fmt.Sprintf("%s (%s)", r.Name(), r.Tool))
			}
		}
	}
	list("Built-in packs", current.BuiltIn)
	if len(current.Disabled) > 0 {
		line("Disabled: %s", strings.Join(current.Disabled, ", "))
	}
	list("Policy", current.Rules)
	for i, pack := range packs.list {
		list("Pack "+pack.ID, packs.sets[i])
	}
	if len(unmatched) > 0 {
		line("Rules that match no live tool (an MCP server's are known only once it has connected): %s", strings.Join(unmatched, ", "))
	}

	line("Approvals: %d", len(approvals))
	for _, approval := range approvals {
		left := "for this session"
		if !approval.Expires.IsZero() {
			left = display.Duration(approval.Expires.Sub(s.guard.Now())) + " left"
		}
		line("  %s: %s", left, approval.Covers)
	}
	line("Not covered:")
	for _, gap := range NotCovered(current, s.known) {
		line("  %s", gap)
	}
	return strings.TrimSuffix(text.String(), "\n"), nil
}

// gateStatus describes the label, the plugins and the sandbox.
func (s *Session) gateStatus() ([]string, error) {
	now, err := s.Label()
	if err != nil {
		return nil, err
	}
	stored, _, err := state.Labels.Get(s.guard.Store, s.id)
	if err != nil {
		return nil, err
	}
	current := s.Policy()
	lines := DescribeLabel(label.DefaultChain().Describe(now), stored.Lowered, "now asks", ruledOut(current, now))
	for _, plugin := range s.plugins {
		lines = append(lines, plugin.Status()...)
	}
	return append(lines, s.placer.Status(s.situation(current, now))...), nil
}

// DescribeFiles says in lines what became of each policy file.
func DescribeFiles(files []policy.File) (lines []string) {
	for _, file := range files {
		switch file.State {
		case policy.Broken:
			lines = append(lines, file.Path+": broken, with no last good version, so every call asks at least")
			lines = append(lines, "  "+file.Problem)
		case policy.Stale:
			lines = append(lines, file.Path+": broken, so every call asks at least, beside its last good version")
			lines = append(lines, "  "+file.Problem)
		case policy.Untrusted:
			lines = append(lines, fmt.Sprintf("%s: untrusted, so it only tightens until `picket trust`", file.Path))
		default:
			lines = append(lines, fmt.Sprintf("%s: %s", file.Path, file.State))
		}
		for _, ignored := range file.Ignored {
			lines = append(lines, "  ignored: "+ignored)
		}
	}
	return lines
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
