package appa

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"picket/internal/compat/appa/appafile"
	"picket/internal/compat/appa/external"
	"picket/internal/compat/appa/flow"
)

// Describe summarises a policy, and says what becomes of each named tool.
func Describe(out io.Writer, policy *appafile.Policy, tools []string) {
	p := policy.Flow
	list := func(title string, items []string) {
		fmt.Fprintf(out, "%s: %s\n", title, cmp.Or(strings.Join(items, ", "), "none"))
	}
	var includes []string
	for _, file := range policy.Source.Files[1:] {
		includes = append(includes, file.Name)
	}
	declared := slices.Sorted(maps.Keys(p.Rules))
	if p.Wildcard != nil {
		declared = append([]string{"*"}, declared...)
	}
	fmt.Fprintf(out, "Config: %s (loadable)\n", policy.Source.Files[0].Name)
	list("Includes", includes)
	fmt.Fprintf(out, "Trust chain: %s\n", strings.Join(p.Chain, " < "))
	fmt.Fprintf(out, "Starting label: %s\n", p.Chain.Describe(p.Start))
	list("Policy tools", declared)
	list("Confined results", slices.Sorted(maps.Keys(p.Confined)))
	var authorities, sanitizers []string
	for _, authority := range p.Authorities {
		authorities = append(authorities, authority.Name)
	}
	for _, sanitizer := range p.Sanitizers {
		sanitizers = append(sanitizers, sanitizer.Name)
	}
	list("Authorities", authorities)
	list("Sanitizers", sanitizers)
	list("Annotators", bound(policy, flow.KindAnnotation))
	list("Audience sources", bound(policy, flow.KindAudience))
	for _, warning := range policy.Warnings {
		fmt.Fprintf(out, "Warning: %s\n", warning)
	}
	for _, note := range policy.Notes {
		fmt.Fprintf(out, "Note: %s\n", note)
	}
	for _, tool := range tools {
		fmt.Fprintf(out, "Session tool %s: %s\n", tool, coverage(policy, tool))
	}
}

func bound(policy *appafile.Policy, kind string) []string {
	var names []string
	for key := range policy.Externals.Bindings {
		if key.Kind == kind {
			names = append(names, key.Name)
		}
	}
	slices.Sort(names)
	return names
}

// coverage says what becomes of a tool's calls.
func coverage(policy *appafile.Policy, name string) string {
	id := name
	if !flow.ValidID(name) {
		var valid bool
		id, valid = flow.CanonicalID(name)
		if !valid {
			return "refused: not a tool name"
		}
	}
	if id == flow.ControlTool {
		return "the control tool"
	}
	if why := policy.Flow.Unsupported[id]; why != "" {
		return "refused: " + why
	}
	rules := policy.Flow.Rules[id]
	fallback := policy.Flow.Wildcard
	if i := slices.IndexFunc(rules, func(rule *flow.Rule) bool { return len(rule.Selector) == 0 }); i >= 0 {
		fallback = rules[i]
		rules = rules[:i]
	}
	switch {
	case len(rules) > 0:
		return fmt.Sprintf("%d rule(s) with selectors; otherwise %s", len(rules), describeRule(policy, fallback))
	case fallback == nil:
		return "refused: no rule and no wildcard covers it"
	}
	return describeRule(policy, fallback)
}

func describeRule(policy *appafile.Policy, rule *flow.Rule) string {
	switch {
	case rule == nil:
		return "denied"
	case rule.Unsupported != "":
		return "refused: " + rule.Unsupported
	case rule.Annotator == nil:
		return "rule at " + rule.At
	}
	name := rule.Annotator.Name
	binding := policy.Externals.Bindings[external.Key{Kind: flow.KindAnnotation, Name: name}]
	if binding.Builtin != "" {
		return fmt.Sprintf("refused: annotator %s needs the builtin %s, which is not supported", name, binding.Builtin)
	}
	return "annotator " + name
}
