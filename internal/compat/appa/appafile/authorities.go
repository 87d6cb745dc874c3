package appafile

import (
	"slices"

	"picket/internal/compat/appa/external"
	"picket/internal/compat/appa/flow"
	"picket/internal/core/label"
)

func (c *compiler) readAuthorities() error {
	authorities, err := compose(c, "authority", false,
		func(f *file) []authorityTable { return f.Policy.Authority },
		func(t authorityTable) (string, string) { return t.Name, t.Hint })
	if err != nil {
		return err
	}
	for _, authority := range authorities {
		if err := c.readAuthority(authority.at, authority.table); err != nil {
			return err
		}
	}
	for name, at := range c.bindings(flow.KindAuthority) {
		if !slices.ContainsFunc(c.Flow.Authorities, func(a *flow.Authority) bool { return a.Name == name }) {
			return at.errorf("authority %q is bound but not declared", name).
				With("add a [[policy.authority]] with that name")
		}
	}
	return nil
}

func (c *compiler) readAuthority(at place, table authorityTable) error {
	permits := table.Permits
	marks := permits.Attention
	permitsLabel := permits.TrustBelow != nil || permits.AudienceMissing != nil
	permitsName := len(permits.EffectsContaining) > 0 || len(marks) > 0
	switch {
	case !permitsLabel && !permitsName:
		return at.at("permits").errorf("authority %s permits nothing", table.Name).
			With("set trust_below, audience_missing, effects_containing or attention")
	case slices.Contains(marks, flow.Blocked):
		return at.at("permits", "attention").errorf("no authority may permit the mark %q", flow.Blocked).
			With("use another mark on the calls that may be approved")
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
		Name:       table.Name,
		Hint:       table.Hint,
		Tags:       table.Tags,
		ExceptTags: table.ExceptTags,
		Person:     binding.Builtin == external.Person,
		Effects:    permits.EffectsContaining,
		Marks:      marks,
	}
	if permits.TrustBelow != nil {
		authority.TrustBelow = &most.Trust
	}
	if permits.AudienceMissing != nil {
		authority.AudienceMissing = &most.Audience
	}
	if !slices.Contains(marks, "*") {
		addUnique(&c.Flow.Vocabulary.Marks, marks...)
	}
	addUnique(&c.Flow.Vocabulary.Effects, permits.EffectsContaining...)
	c.Flow.Authorities = append(c.Flow.Authorities, authority)
	return nil
}
