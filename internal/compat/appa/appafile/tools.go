package appafile

import (
	"slices"

	"picket/internal/compat/appa/flow"
)

func (c *compiler) readTools() error {
	for _, f := range c.files {
		for i, table := range f.Policy.Tool {
			if err := c.readTool(f.at("policy", "tool", i), table); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *compiler) readTool(at place, table toolTable) error {
	if table.Name == "*" {
		return c.readWildcard(at, table)
	}
	name, selector, err := flow.ParseSelector(table.Name)
	if err != nil {
		return at.at("name").wrap(err)
	}
	if selector.HasAlternatives() {
		c.note(at.at("name"),
			`| separates alternatives here, where OpenAPPA 0.31 took it as text; write \| for the character`)
	}
	targets, err := c.targets(name, table.Server)
	if err != nil {
		return at.at("name").wrap(err)
	}
	if len(targets) == 0 {
		c.note(at.at("name"), "%s covers no tool: nothing under [aliases.tool] binds it", name)
	}
	for _, target := range targets {
		rule, err := c.readRule(at, table, target)
		if err != nil {
			return err
		}
		rule.Name = target.id + table.Name[len(name):]
		rule.Selector = slices.Clone(selector)
		for i, condition := range selector {
			if rule.Selector[i].Argument, err = target.argument(condition.Argument); err != nil {
				return at.at("name").wrap(err)
			}
		}
		c.Flow.Rules[target.id] = append(c.Flow.Rules[target.id], rule)
	}
	return nil
}

func (c *compiler) readWildcard(at place, table toolTable) error {
	if c.Flow.Wildcard != nil {
		return at.errorf("there can be only one wildcard").With("the other is at %s", c.Flow.Wildcard.At)
	}
	forbidden, _ := at.firstWritten("server", "description", "parameters", "tags")
	if forbidden != "" || table.Annotator == "" {
		return at.errorf("the wildcard needs an annotator, and takes no server, description, parameters or tags").
			With("name each tool that needs a fixed contract")
	}
	annotator := c.annotators[table.Annotator]
	if annotator != nil && slices.ContainsFunc(annotator.Allowed.Audiences, isPlaceholder) {
		return at.at("annotator").errorf("the wildcard cannot use an annotator whose audiences hold placeholders").
			With("declare another annotator for it")
	}
	rule, err := c.readRule(at, table, target{})
	if err != nil {
		return err
	}
	rule.Name = "*"
	c.Flow.Wildcard = rule
	return nil
}
