package appafile

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"picket/internal/compat/appa/external"
	"picket/internal/compat/appa/flow"
	"picket/internal/core/label"
)

// component is a declaration together with its place.
type component[T any] struct {
	at    place
	table T
}

// declared composes one kind of component. If replaceable, the root's
// declaration takes the place of an included one with the same name.
func declared[T any](c *compiler, kind string, replaceable bool, list func(*file) []T, describe func(T) (name, hint string)) ([]component[T], error) {
	var components []component[T]
	inRoot, included := map[string]place{}, map[string]place{}
	for _, f := range c.files {
		seen := included
		if f == c.root || !replaceable {
			seen = inRoot
		}
		for i, table := range list(f) {
			at := f.at("policy", kind, i)
			name, hint := describe(table)
			_, replaced := inRoot[name]
			switch earlier, taken := seen[name]; {
			case name == "":
				return nil, at.errorf("this %s needs a name", kind).With(`add name = "..."`)
			case taken:
				return nil, at.at("name").errorf("%s %q is declared twice", kind, name).With("it is also declared at %s", earlier)
			case utf8.RuneCountInString(hint) > 512:
				return nil, at.at("hint").errorf("a hint is limited to 512 characters").With("shorten it")
			}
			if seen[name] = at; !replaced {
				components = append(components, component[T]{at, table})
			}
		}
	}
	return components, nil
}

// bindings yields the bindings of one kind in name order.
func (c *compiler) bindings(kind string) iter.Seq2[string, place] {
	places := map[string]place{}
	for key, at := range c.bound {
		if key.Kind == kind {
			places[key.Name] = at
		}
	}
	return func(yield func(string, place) bool) {
		for _, name := range sortedKeys(places) {
			if !yield(name, places[name]) {
				return
			}
		}
	}
}

func (c *compiler) annotatorTables() ([]component[annotatorTable], error) {
	return declared(c, "annotator", true,
		func(f *file) []annotatorTable { return f.Policy.Annotator },
		func(t annotatorTable) (string, string) { return t.Name, t.Hint })
}

func (c *compiler) readAnnotators() error {
	annotators, err := c.annotatorTables()
	for _, annotator := range annotators {
		err = cmp.Or(err, c.readAnnotator(annotator.at, annotator.table))
	}
	for name, at := range c.bindings(flow.KindAnnotation) {
		if c.annotators[name] == nil {
			c.note(at, "this binding has no effect: no annotator is called %s", name)
		}
	}
	return err
}

func orNone(list *[]string) []string { return *cmp.Or(list, new([]string)) }

func (c *compiler) readAnnotator(at place, table annotatorTable) error {
	key := external.Key{Kind: flow.KindAnnotation, Name: table.Name}
	if _, bound := c.bound[key]; bound == (table.Builtin != "") {
		return at.errorf("annotator %s needs either a builtin or a binding", table.Name).With("give [externals.annotators.%s] a url or a command", table.Name)
	} else if !bound {
		if err := c.bind(at, key, bindingTable{Builtin: table.Builtin}); err != nil {
			return err
		}
	}
	for _, name := range sortedKeys(table.Inputs) {
		if source := table.Inputs[name]; !strings.HasPrefix(source, "$tool_call.arguments.") {
			if err := at.at("inputs", name).oneOf(source, "$tool_call", "$tool_call.name", "$tool_call.description", "$tool_call.arguments"); err != nil {
				return err
			}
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
		remember(&allowed.Audiences, audience.Entries()...)
	}
	remember(&c.Flow.Vocabulary.Marks, allowed.Marks...)
	remember(&c.Flow.Vocabulary.Effects, allowed.Effects...)
	c.annotators[table.Name] = &flow.Annotator{Name: table.Name, Hint: table.Hint, Inputs: table.Inputs, Allowed: allowed}
	return nil
}

// boundAnnotators lets a list that was left out stand for all that the policy
// names, which is known only once everything else is read.
func (c *compiler) boundAnnotators() error {
	annotators, err := c.annotatorTables()
	for _, annotator := range annotators {
		table, all := annotator.table, c.Flow.Vocabulary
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

func (c *compiler) readAuthorities() error {
	authorities, err := declared(c, "authority", false,
		func(f *file) []authorityTable { return f.Policy.Authority },
		func(t authorityTable) (string, string) { return t.Name, t.Hint })
	for _, authority := range authorities {
		err = cmp.Or(err, c.readAuthority(authority.at, authority.table))
	}
	for name, at := range c.bindings(flow.KindAuthority) {
		if err == nil && !slices.ContainsFunc(c.Flow.Authorities, func(a *flow.Authority) bool { return a.Name == name }) {
			return at.errorf("authority %q is bound but not declared", name).With("add a [[policy.authority]] with that name")
		}
	}
	return err
}

func (c *compiler) readAuthority(at place, table authorityTable) error {
	permits, marks := table.Permits, table.Permits.Attention
	switch {
	case permits.TrustBelow == nil && permits.AudienceMissing == nil && len(permits.EffectsContaining) == 0 && len(marks) == 0:
		return at.at("permits").errorf("authority %s permits nothing", table.Name).With("set trust_below, audience_missing, effects_containing or attention")
	case slices.Contains(marks, flow.Blocked):
		return at.at("permits", "attention").errorf("no authority may permit the mark %q", flow.Blocked).With("use another mark on the calls that may be approved")
	case slices.Contains(marks, "*") && len(marks) > 1:
		return at.at("permits", "attention").errorf(`"*" must be alone`).With("it already covers every mark")
	}
	most, err := c.staticReader().Label(label.Written{Trust: permits.TrustBelow, Audience: permits.AudienceMissing})
	if err != nil {
		return at.at("permits").wrap(err)
	}
	binding, bound := c.Externals.Bindings[external.Key{Kind: flow.KindAuthority, Name: table.Name}]
	if !bound {
		c.note(at, "authority %s has no binding: it is offered, and never answers", table.Name)
	}
	authority := &flow.Authority{
		Name: table.Name, Hint: table.Hint, Tags: table.Tags, ExceptTags: table.ExceptTags,
		Person: binding.Builtin == external.Person, Effects: permits.EffectsContaining, Marks: marks,
	}
	if permits.TrustBelow != nil {
		authority.TrustBelow = &most.Trust
	}
	if permits.AudienceMissing != nil {
		authority.AudienceMissing = &most.Audience
	}
	if !slices.Contains(marks, "*") {
		remember(&c.Flow.Vocabulary.Marks, marks...)
	}
	remember(&c.Flow.Vocabulary.Effects, permits.EffectsContaining...)
	c.Flow.Authorities = append(c.Flow.Authorities, authority)
	return nil
}

func (c *compiler) readSanitizers() error {
	sanitizers, err := declared(c, "sanitizer", true,
		func(f *file) []sanitizerTable { return f.Policy.Sanitizer },
		func(t sanitizerTable) (string, string) { return t.Name, t.Hint })
	for _, sanitizer := range sanitizers {
		err = cmp.Or(err, c.readSanitizer(sanitizer.at, sanitizer.table))
	}
	slices.SortFunc(c.Flow.Sanitizers, func(a, b *flow.Sanitizer) int { return cmp.Compare(a.Name, b.Name) })
	for name, at := range c.bindings(flow.KindSanitizer) {
		if !slices.ContainsFunc(c.Flow.Sanitizers, func(s *flow.Sanitizer) bool { return s.Name == name }) {
			c.note(at, "this binding has no effect: no sanitizer is called %s", name)
		}
	}
	return err
}

func (c *compiler) readSanitizer(at place, table sanitizerTable) error {
	key := external.Key{Kind: flow.KindSanitizer, Name: table.Name}
	if table.Builtin != "" {
		if err := c.bind(at, key, bindingTable{Builtin: table.Builtin}); err != nil {
			return err
		}
	}
	for i, on := range table.On {
		if err := at.at("on", i).oneOf(on, "tool_output", "tool_input"); err != nil {
			return err
		}
	}
	s := &flow.Sanitizer{
		Name: table.Name, Hint: table.Hint, Tags: table.Tags, OfTrust: table.Permits.Trust != nil,
		OnInput: slices.Contains(table.On, "tool_input"), OnOutput: slices.Contains(table.On, "tool_output"),
	}
	_, bound := c.bound[key]
	attests := table.Name == flow.AttestSchema
	switch {
	case len(table.On) == 0:
		return at.at("on").errorf("sanitizer %s applies to nothing", s.Name).With(`set on = ["tool_output"] or ["tool_input"]`)
	case s.OfTrust == (table.Permits.Audience != nil):
		return at.at("permits").errorf("a sanitizer permits exactly one of audience and trust").With("write permits.audience = { from = [...], to = [...] }")
	case s.OfTrust && s.OnInput:
		return at.at("permits", "trust").errorf("an input sanitizer cannot change trust").With("permit an audience change")
	case attests && (bound || !s.OfTrust || len(s.Tags) > 0):
		return at.errorf("%s takes a trust change, and neither tags nor a binding", s.Name).With("the runtime implements it")
	case !attests && !bound && at.file != c.root:
		c.note(at, "sanitizer %s is left out: it has no binding", s.Name)
		return nil
	case !attests && !bound:
		return at.errorf("sanitizer %s has no binding", s.Name).With("give [externals.sanitizers.%s] a url, a command or a builtin", s.Name)
	case s.OnOutput && len(c.Flow.Confined) == 0 && !c.Flow.ContextControl:
		return at.at("on").errorf("an output sanitizer needs a result that can be held back").With("set confined_results or context_control under [policy.deployment]")
	}
	var from, to label.Written
	if s.OfTrust {
		from.Trust, to.Trust = &table.Permits.Trust.From, &table.Permits.Trust.To
	} else {
		from.Audience, to.Audience = &table.Permits.Audience.From, &table.Permits.Audience.To
	}
	var fromErr, toErr error
	s.From, fromErr = c.staticReader().Label(from)
	s.To, toErr = c.staticReader().Label(to)
	c.Flow.Sanitizers = append(c.Flow.Sanitizers, s)
	return at.at("permits").wrap(cmp.Or(fromErr, toErr))
}
