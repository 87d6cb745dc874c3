package appafile

import (
	"cmp"
	"strings"

	"picket/internal/compat/appa/external"
	"picket/internal/compat/appa/flow"
)

func (c *compiler) annotatorTables() ([]component[annotatorTable], error) {
	return compose(c, "annotator", true,
		func(f *file) []annotatorTable { return f.Policy.Annotator },
		func(t annotatorTable) (string, string) { return t.Name, t.Hint })
}

func (c *compiler) readAnnotators() error {
	annotators, err := c.annotatorTables()
	if err != nil {
		return err
	}
	for _, annotator := range annotators {
		if err := c.readAnnotator(annotator.at, annotator.table); err != nil {
			return err
		}
	}
	for name, at := range c.bindings(flow.KindAnnotation) {
		if c.annotators[name] == nil {
			c.note(at, "this binding has no effect: no annotator is called %s", name)
		}
	}
	return nil
}

func orNone(list *[]string) []string { return *cmp.Or(list, new([]string)) }

func (c *compiler) readAnnotator(at place, table annotatorTable) error {
	key := external.Key{Kind: flow.KindAnnotation, Name: table.Name}
	_, bound := c.bound[key]
	hasBuiltin := table.Builtin != ""
	if bound == hasBuiltin {
		return at.errorf("annotator %s needs either a builtin or a binding", table.Name).
			With("give [externals.annotators.%s] a url or a command", table.Name)
	}
	if hasBuiltin {
		if err := c.bind(at, key, bindingTable{Builtin: table.Builtin}); err != nil {
			return err
		}
	}
	for _, name := range sortedKeys(table.Inputs) {
		source := table.Inputs[name]
		if strings.HasPrefix(source, "$tool_call.arguments.") {
			continue
		}
		valid := []string{"$tool_call", "$tool_call.name", "$tool_call.description", "$tool_call.arguments"}
		if err := at.at("inputs", name).oneOf(source, valid...); err != nil {
			return err
		}
	}
	allowed := flow.Vocabulary{Ranks: orNone(table.Ranks), Marks: orNone(table.Marks), Effects: orNone(table.Effects)}
	for i, rank := range allowed.Ranks {
		if _, err := c.Flow.Chain.Rank(rank); err != nil {
			return at.at("ranks", i).wrap(err)
		}
	}
	for i, entry := range orNone(table.Audiences) {
		audience, err := c.staticList("", []string{entry})
		if isPlaceholder(entry) && entry[0] == '@' {
			audience, err = c.Flow.Directory.Audience([]string{entry})
		}
		if err != nil {
			return at.at("audiences", i).wrap(err)
		} else if len(audience) == 0 {
			return at.at("audiences", i).errorf("public is always allowed, and never listed").With("remove it")
		}
		addUnique(&allowed.Audiences, audience.Entries()...)
	}
	addUnique(&c.Flow.Vocabulary.Marks, allowed.Marks...)
	addUnique(&c.Flow.Vocabulary.Effects, allowed.Effects...)
	c.annotators[table.Name] = &flow.Annotator{
		Name:    table.Name,
		Hint:    table.Hint,
		Inputs:  table.Inputs,
		Allowed: allowed,
	}
	return nil
}

// defaultAnnotatorLimits lets a list that was left out stand for all that the policy
// names, which is known only once everything else is read.
func (c *compiler) defaultAnnotatorLimits() error {
	annotators, err := c.annotatorTables()
	for _, annotator := range annotators {
		table := annotator.table
		all := c.Flow.Vocabulary
		allowed := &c.annotators[table.Name].Allowed
		allowed.Ranks = *cmp.Or(table.Ranks, &all.Ranks)
		allowed.Marks = *cmp.Or(table.Marks, &all.Marks)
		allowed.Effects = *cmp.Or(table.Effects, &all.Effects)
		if table.Audiences == nil {
			allowed.Audiences = all.Audiences
		}
	}
	return err
}
