package appafile

import (
	"slices"
	"strings"

	"picket/internal/compat/appa/flow"
)

// checkText keeps an untrusted policy from writing to the model or the user:
// its hints are dropped, and the names that messages quote must be single words.
func (c *compiler) checkText() error {
	if !c.Source.Options.Untrusted {
		return nil
	}
	v := c.Flow.Vocabulary
	names := slices.Concat(v.Ranks, v.Audiences, v.Marks, v.Effects, sortedKeys(c.annotators))
	for _, authority := range c.Flow.Authorities {
		names = append(names, authority.Name)
		authority.Hint = ""
	}
	for _, sanitizer := range c.Flow.Sanitizers {
		names = append(names, sanitizer.Name)
	}
	for tool, rules := range c.Flow.Rules {
		for _, rule := range rules {
			if len(rule.Selector) > 0 {
				rule.Name = tool + "(…)"
			}
			names = append(names, tool)
			names = append(names, propertyNames(rule.Parameters)...)
			for _, list := range append(slices.Clip(rule.Contract.Requires.Contains), rule.Contract.Delta.Audience) {
				names = append(names, list.Entries()...)
			}
		}
	}
	for key, binding := range c.Externals.Bindings {
		names = append(names, key.Name, binding.Builtin)
	}
	if slices.ContainsFunc(names, notAShortWord) {
		return c.root.at("policy").
			errorf("a name in this policy is not a single short word, and the project is not trusted").
			With("read the policy, then run `picket trust`")
	}
	return nil
}

func notAShortWord(name string) bool {
	return len(name) > 128 || strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' })
}

func propertyNames(schema *flow.Schema) (names []string) {
	if schema == nil {
		return nil
	}
	for name, property := range schema.Properties {
		names = append(names, name)
		names = append(names, propertyNames(property)...)
	}
	return append(names, propertyNames(schema.Items)...)
}
