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
	err := cmp.Or(
		at.at("delta").wrap(deltaErr),
		at.at("forwards").wrap(forwardsErr),
		at.at("requires").wrap(requiresErr),
		checkNames(at.at("effects"), table.Effects),
	)
	if err != nil {
		return nil, err
	}
	addUnique(&c.Flow.Vocabulary.Marks, contract.Requires.Attention...)
	effects := slices.Concat(contract.Effects, contract.Requires.Prior, contract.Requires.Excludes)
	addUnique(&c.Flow.Vocabulary.Effects, effects...)
	if table.Recorder != "" {
		r.rule.Unsupported = fmt.Sprintf(
			"%s: this rule needs a recorder, which Picket does not support; the call is refused", at)
		c.warn(at.at("recorder"), "recorders are not supported: calls under this rule are refused")
	}
	r.rule.Contract = contract
	return r.rule, nil
}

func (r ruleReader) readParameters(written map[string]any) error {
	raw, err := json.Marshal(written)
	if err != nil {
		return hint.Errorf("parameters holds a value that JSON has not").
			With("use strings, numbers, booleans, lists and tables")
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
	schema.Properties = properties
	r.rule.Parameters = schema
	return nil
}

// list reads an audience list that may be one placeholder.
func (r ruleReader) list(key string, entries []string) (label.Audience, error) {
	if len(entries) != 1 || !isPlaceholder(entries[0]) {
		return r.staticList(key, entries)
	}
	entry := entries[0]
	isMention := entry[0] == '@'
	allowedHere := key == "contains" || isMention && key != "within"
	if !allowedHere {
		return r.staticList(key, entries)
	}
	prefix := ""
	segments := []string{entry}
	if isMention {
		provider, selector, _ := strings.Cut(entry, ":")
		prefix = provider + ":"
		segments = strings.Split(selector, "/")
	}
	for i, segment := range segments {
		written, isArgument := strings.CutPrefix(segment, "$")
		if !isArgument {
			continue
		}
		name, err := r.target.argument(written)
		if err != nil {
			return nil, err
		}
		if err := r.require(name, isMention); err != nil {
			return nil, err
		}
		segments[i] = "$" + name
	}
	return r.Flow.Directory.Audience([]string{prefix + strings.Join(segments, "/")})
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
	isStringArray := property.Type == "array" && property.Items.Type == "string"
	fits := property.Type == "string" || mayBeArray && isStringArray
	if !fits {
		return hint.Errorf("argument %q fills a placeholder, but parameters gives it type %s", name, property.Type).
			With(`give it type "string"`)
	}
	schema.Properties[name] = property
	addUnique(&schema.Required, name)
	return nil
}

func (r ruleReader) useAnnotator(at place, table toolTable) error {
	annotator := r.annotators[table.Annotator]
	if annotator == nil {
		return at.at("annotator").errorf("annotator %q is not declared", table.Annotator).
			With("add a [[policy.annotator]] with that name")
	}
	key, keyAt := at.firstWritten(
		"effects", "forwards", "delta.audience", "requires.effects", "requires.attention", "requires.audience.within")
	if key != "" {
		return keyAt.errorf("a rule with an annotator cannot set %s", key).
			With("beside an annotator, use only delta.trust, requires.trust and requires.audience.contains")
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
		if !r.declares(source) {
			return at.at("annotator").
				errorf("annotator %s reads %s, which this rule does not declare", annotator.Name, source).
				With("add the description, or make the argument a required parameter")
		}
	}
	r.rule.Annotator = annotator
	return nil
}

// declares reports whether every call under the rule has what an annotator's input reads.
func (r ruleReader) declares(source string) bool {
	if argument, ok := strings.CutPrefix(source, "$tool_call.arguments."); ok {
		return r.rule.Parameters != nil && slices.Contains(r.rule.Parameters.Required, argument)
	}
	return source != "$tool_call.description" || r.rule.Description != ""
}
