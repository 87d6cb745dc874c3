package appafile

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"picket/internal/compat/appa/flow"
)

func (c *compiler) readDeployment() error {
	at := c.root.at("policy", "deployment")
	written := c.root.Policy.Deployment
	c.Flow.ContextControl = written.ContextControl
	start, err := c.readFixedLabel(at.at("starting_label"), written.StartingLabel)
	if err != nil {
		return err
	}
	c.Flow.Start = start
	if _, err := c.readFixedLabel(c.root.at("policy", "boundary"), c.root.Policy.Boundary); err != nil {
		return err
	}
	if err := at.at("dispatch").oneOf(written.Dispatch, "assumed", "enforced"); err != nil {
		return err
	}
	if err := at.at("binding").oneOf(written.Binding, "harness", "token"); err != nil {
		return err
	}
	assumed := map[string]bool{}
	if err := c.readToolList(at.at("assumed_tools"), written.AssumedTools, assumed); err != nil {
		return err
	}
	if err := c.readToolList(at.at("provider_run_tools"), written.ProviderRunTools, c.Flow.ProviderRun); err != nil {
		return err
	}
	for _, name := range sortedKeys(written.ProviderSurfaces) {
		surface := written.ProviderSurfaces[name]
		if err := at.at("provider_surfaces", name).oneOf(surface, "mediated", "open"); err != nil {
			return err
		}
	}
	for _, f := range c.files {
		at := f.at("policy", "deployment", "confined_results")
		if err := c.readToolList(at, f.Policy.Deployment.ConfinedResults, c.Flow.Confined); err != nil {
			return err
		}
	}
	c.refuseFileTracking()
	return c.checkProviderRun(at.at("provider_run_tools"), assumed)
}

func (c *compiler) checkProviderRun(at place, assumed map[string]bool) error {
	for _, id := range sortedKeys(c.Flow.ProviderRun) {
		if assumed[id] || c.Flow.Confined[id] || slices.ContainsFunc(c.Flow.Rules[id], needsInterception) {
			return at.errorf("%s runs inside the provider, so it can have only a fixed delta", id).
				With("remove its requires, annotator and selectors, " +
					"and take it out of confined_results and assumed_tools")
		}
	}
	return nil
}

func needsInterception(rule *flow.Rule) bool {
	return rule.Annotator != nil || len(rule.Selector) > 0 || !reflect.ValueOf(rule.Contract.Requires).IsZero()
}

func (c *compiler) readToolList(at place, names []string, into map[string]bool) error {
	for i, name := range names {
		ids, err := c.toolIDs(name)
		if err != nil {
			return at.at(i).wrap(err)
		}
		rules := c.Flow.Rules[ids[0]]
		inThisFile := func(rule *flow.Rule) bool { return strings.HasPrefix(rule.At, at.file.Name+":") }
		if at.file != c.root && !slices.ContainsFunc(rules, inThisFile) {
			return at.at(i).errorf("an included file can confine only the tools that it declares").
				With("move %s to %s", name, c.root.Name)
		}
		if len(rules) == 0 && c.Flow.Wildcard == nil {
			return at.at(i).errorf("%s has no contract", name).With("add a [[policy.tool]] for it")
		}
		for _, id := range ids {
			into[id] = true
		}
	}
	return nil
}

// refuseFileTracking stops the tools that would read or write a file past the
// label that file tracking promises to keep on it.
func (c *compiler) refuseFileTracking() {
	at := c.root.at("file_tracking")
	if !at.written() {
		return
	}
	c.warn(at, "file_tracking is not supported: file and shell tools are refused")
	for _, name := range []string{"Read", "Write", "Edit", "MultiEdit", "NotebookEdit", "Grep", "Bash", "PowerShell"} {
		id, _ := flow.CanonicalID(name)
		c.Flow.Unsupported[id] = fmt.Sprintf(
			"%s: %s needs file_tracking, which Picket does not support; the call is refused", at, name)
	}
}

func (c *compiler) checkPlans() error {
	at := c.root.at("policy", "limits", "planner_cap")
	c.Flow.PlannerCap = *cmp.Or(c.root.Policy.Limits.PlannerCap, new(64))
	if c.Flow.PlannerCap < 1 || c.Flow.PlannerCap > 4096 {
		return at.errorf("planner_cap must be from 1 to 4096").With("leave it out to get 64")
	}
	for _, id := range sortedKeys(c.Flow.Rules) {
		for _, rule := range c.Flow.Rules[id] {
			if c.Flow.ExceedsCap(id, rule) {
				return at.errorf("the rule at %s could yield more than %d plans", rule.At, c.Flow.PlannerCap).
					With("raise planner_cap, or scope authorities with tags")
			}
		}
	}
	return nil
}
