package appafile

import (
	"cmp"
	"slices"

	"picket/internal/compat/appa/external"
	"picket/internal/compat/appa/flow"
	"picket/internal/core/label"
)

func (c *compiler) readSanitizers() error {
	sanitizers, err := compose(c, "sanitizer", true,
		func(f *file) []sanitizerTable { return f.Policy.Sanitizer },
		func(t sanitizerTable) (string, string) { return t.Name, t.Hint })
	if err != nil {
		return err
	}
	for _, sanitizer := range sanitizers {
		if err := c.readSanitizer(sanitizer.at, sanitizer.table); err != nil {
			return err
		}
	}
	slices.SortFunc(c.Flow.Sanitizers, func(a, b *flow.Sanitizer) int { return cmp.Compare(a.Name, b.Name) })
	for name, at := range c.bindings(flow.KindSanitizer) {
		if !slices.ContainsFunc(c.Flow.Sanitizers, func(s *flow.Sanitizer) bool { return s.Name == name }) {
			c.note(at, "this binding has no effect: no sanitizer is called %s", name)
		}
	}
	return nil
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
		Name:     table.Name,
		Hint:     table.Hint,
		Tags:     table.Tags,
		OfTrust:  table.Permits.Trust != nil,
		OnInput:  slices.Contains(table.On, "tool_input"),
		OnOutput: slices.Contains(table.On, "tool_output"),
	}
	_, bound := c.bound[key]
	attests := table.Name == flow.AttestSchema
	fitsAttest := s.OfTrust && !bound && len(s.Tags) == 0
	switch {
	case len(table.On) == 0:
		return at.at("on").errorf("sanitizer %s applies to nothing", s.Name).
			With(`set on = ["tool_output"] or ["tool_input"]`)
	case s.OfTrust == (table.Permits.Audience != nil):
		return at.at("permits").errorf("a sanitizer permits exactly one of audience and trust").
			With("write permits.audience = { from = [...], to = [...] }")
	case s.OfTrust && s.OnInput:
		return at.at("permits", "trust").errorf("an input sanitizer cannot change trust").
			With("permit an audience change")
	case attests && !fitsAttest:
		return at.errorf("%s takes a trust change, and neither tags nor a binding", s.Name).
			With("the runtime implements it")
	case !attests && !bound && at.file != c.root:
		c.note(at, "sanitizer %s is left out: it has no binding", s.Name)
		return nil
	case !attests && !bound:
		return at.errorf("sanitizer %s has no binding", s.Name).
			With("give [externals.sanitizers.%s] a url, a command or a builtin", s.Name)
	case s.OnOutput && len(c.Flow.Confined) == 0 && !c.Flow.ContextControl:
		return at.at("on").errorf("an output sanitizer needs a result that can be held back").
			With("set confined_results or context_control under [policy.deployment]")
	}
	var from, to label.Written
	if s.OfTrust {
		from.Trust = &table.Permits.Trust.From
		to.Trust = &table.Permits.Trust.To
	} else {
		from.Audience = &table.Permits.Audience.From
		to.Audience = &table.Permits.Audience.To
	}
	var fromErr, toErr error
	s.From, fromErr = c.staticReader().Label(from)
	s.To, toErr = c.staticReader().Label(to)
	c.Flow.Sanitizers = append(c.Flow.Sanitizers, s)
	return at.at("permits").wrap(cmp.Or(fromErr, toErr))
}
