package appafile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"picket/internal/base/hint"
	"picket/internal/compat/appa/flow"
	"picket/internal/core/label"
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
		c.note(at.at("name"), `| separates alternatives here, where OpenAPPA 0.31 took it as text; write \| for the character`)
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
		rule.Name, rule.Selector = target.id+table.Name[len(name):], slices.Clone(selector)
		for i, condition := range selector {
			if rule.Selector[i].Argument, err = target.argument(condition.Argument); err != nil {
				return at.at("name").wrap(err)
			}
		}
		c.Flow.Rules[target.id] = append(c.Flow.Rules[target.id], rule)
	}
	return nil
}

func (c *compiler) readWildcard(at place, table toolTable) (err error) {
	if c.Flow.Wildcard != nil {
		return at.errorf("there can be only one wildcard").With("the other is at %s", c.Flow.Wildcard.At)
	}
	if key, _ := at.firstWritten("server", "description", "parameters", "tags"); key != "" || table.Annotator == "" {
		return at.errorf("the wildcard needs an annotator, and takes no server, description, parameters or tags").With("name each tool that needs a fixed contract")
	}
	if annotator := c.annotators[table.Annotator]; annotator != nil && slices.ContainsFunc(annotator.Allowed.Audiences, isPlaceholder) {
		return at.at("annotator").errorf("the wildcard cannot use an annotator whose audiences hold placeholders").With("declare another annotator for it")
	}
	if c.Flow.Wildcard, err = c.readRule(at, table, target{}); err == nil {
		c.Flow.Wildcard.Name = "*"
	}
	return err
}

// ruleReader compiles one [[policy.tool]] for one tool.
type ruleReader struct {
	*compiler
	target target
	rule   *flow.Rule
}

func (c *compiler) readRule(at place, table toolTable, target target) (*flow.Rule, error) {
	r := ruleReader{c, target, &flow.Rule{At: at.String(), Description: table.Description}}
	if at.at("parameters").written() {
		if err := r.readParameters(table.Parameters); err != nil {
			return nil, at.at("parameters").wrap(err)
		}
	}
	contract := flow.Contract{Effects: table.Effects, Tags: table.Tags}
	reader := label.Reader{Chain: c.Flow.Chain, Audience: r.list}
	if table.Annotator != "" {
		if err := r.useAnnotator(at, table); err != nil {
			return nil, err
		}
		reader = c.staticReader()
	}
	var deltaErr, forwardsErr, requiresErr error
	contract.Delta, deltaErr = reader.Label(table.Delta)
	contract.Forwards, forwardsErr = c.staticReader().Label(table.Forwards)
	contract.Requires, requiresErr = flow.ReadRequires(reader, table.Requires)
	if err := cmp.Or(at.at("delta").wrap(deltaErr), at.at("forwards").wrap(forwardsErr), at.at("requires").wrap(requiresErr),
		checkNames(at.at("effects"), table.Effects)); err != nil {
		return nil, err
	}
	remember(&c.Flow.Vocabulary.Marks, contract.Requires.Attention...)
	remember(&c.Flow.Vocabulary.Effects, slices.Concat(contract.Effects, contract.Requires.Prior, contract.Requires.Excludes)...)
	if table.Recorder != "" {
		r.rule.Unsupported = fmt.Sprintf("%s: this rule needs a recorder, which Picket does not support; the call is refused", at)
		c.warn(at.at("recorder"), "recorders are not supported: calls under this rule are refused")
	}
	r.rule.Contract = contract
	return r.rule, nil
}

func (r ruleReader) readParameters(written map[string]any) error {
	raw, err := json.Marshal(written)
	if err != nil {
		return hint.Errorf("parameters holds a value that JSON has not").With("use strings, numbers, booleans, lists and tables")
	}
	schema, err := flow.ParseParameters(raw)
	if err != nil {
		return err
	}
	properties := map[string]*flow.Schema{}
	for name, property := range schema.Properties {
		if name, err = r.target.argument(name); err != nil {
			return err
		}
		properties[name] = property
	}
	for i, name := range schema.Required {
		schema.Required[i], _ = r.target.argument(name) // it is one of the properties
	}
	schema.Properties, r.rule.Parameters = properties, schema
	return nil
}

// list reads an audience list that may be one placeholder.
func (r ruleReader) list(key string, entries []string) (label.Audience, error) {
	if len(entries) != 1 || !isPlaceholder(entries[0]) || key == "within" || key != "contains" && entries[0][0] != '@' {
		return r.staticList(key, entries)
	}
	prefix, segments := "", entries
	isMention := entries[0][0] == '@'
	if isMention {
		provider, selector, _ := strings.Cut(entries[0], ":")
		prefix, segments = provider+":", strings.Split(selector, "/")
	}
	renamed := slices.Clone(segments)
	for i, segment := range segments {
		if name, found := strings.CutPrefix(segment, "$"); found {
			name, err := r.target.argument(name)
			if err = cmp.Or(err, r.require(name, isMention)); err != nil {
				return nil, err
			}
			renamed[i] = "$" + name
		}
	}
	return r.Flow.Directory.Audience([]string{prefix + strings.Join(renamed, "/")})
}

// require makes a placeholder's argument a required parameter. Without a
// schema, filling the placeholder is what refuses a call that lacks it.
func (r ruleReader) require(name string, mayBeArray bool) error {
	schema := r.rule.Parameters
	if name == "" {
		return hint.Errorf("a placeholder needs an argument's name after $").With(`for example: "$to"`)
	} else if schema == nil {
		return nil
	}
	property := cmp.Or(schema.Properties[name], &flow.Schema{Type: "string"})
	if property.Type != "string" && (!mayBeArray || property.Type != "array" || property.Items.Type != "string") {
		return hint.Errorf("argument %q fills a placeholder, but parameters gives it type %s", name, property.Type).With(`give it type "string"`)
	}
	schema.Properties[name] = property
	remember(&schema.Required, name)
	return nil
}

func (r ruleReader) useAnnotator(at place, table toolTable) error {
	annotator := r.annotators[table.Annotator]
	if annotator == nil {
		return at.at("annotator").errorf("annotator %q is not declared", table.Annotator).With("add a [[policy.annotator]] with that name")
	}
	if key, at := at.firstWritten("effects", "forwards", "delta.audience", "requires.effects", "requires.attention", "requires.audience.within"); key != "" {
		return at.errorf("a rule with an annotator cannot set %s", key).With("beside an annotator, use only delta.trust, requires.trust and requires.audience.contains")
	}
	for _, entry := range annotator.Allowed.Audiences {
		for _, name := range flow.Placeholders(entry) {
			if err := r.require(name, true); err != nil {
				return at.at("annotator").wrap(err)
			}
		}
	}
	for _, input := range sortedKeys(annotator.Inputs) {
		source := annotator.Inputs[input]
		argument, isArgument := strings.CutPrefix(source, "$tool_call.arguments.")
		if source == "$tool_call.description" && table.Description == "" ||
			isArgument && (r.rule.Parameters == nil || !slices.Contains(r.rule.Parameters.Required, argument)) {
			return at.at("annotator").errorf("annotator %s reads %s, which this rule does not declare", annotator.Name, source).
				With("add the description, or make the argument a required parameter")
		}
	}
	r.rule.Annotator = annotator
	return nil
}
