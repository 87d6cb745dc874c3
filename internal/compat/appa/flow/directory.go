package flow

import (
	"maps"
	"slices"
	"strings"

	"picket/internal/base/hint"
	"picket/internal/core/label"
)

// Directory says where the members of levels and groups come from.
type Directory struct {
	Levels  map[label.Level][]string // provider:selector
	Groups  map[string]Group         // by name, without the @
	Sources map[string]Source        // by provider
}

// Group is a named audience.
type Group struct {
	Within label.Level // believed, not checked
	From   []string
}

// Source is a provider of members.
type Source struct {
	Templates []Template
	Lookup    string // the external that resolves its ids, if not the provider itself
}

// Template is a form of selector that a source serves, such as team/<id>.
type Template struct {
	Pattern string
	Feeds   label.Level
}

func (t Template) matches(selector string) bool {
	return slices.EqualFunc(strings.Split(t.Pattern, "/"), strings.Split(selector, "/"), segmentMatches)
}

func segmentMatches(pattern, segment string) bool {
	if strings.HasPrefix(pattern, "<") && strings.HasSuffix(pattern, ">") {
		return segment != ""
	}
	return pattern == segment && !strings.HasPrefix(segment, "$")
}

// CheckSource reports why provider:selector cannot feed a level, or a group
// when level is [label.NoLevel].
func (d *Directory) CheckSource(source string, level label.Level) error {
	provider, selector, _ := strings.Cut(source, ":")
	templates := d.Sources[provider].Templates
	if len(templates) == 0 {
		return hint.Errorf("no audience source serves %q", source).
			With("bind [externals.audience.%s] and list its selectors", provider)
	}
	i := slices.IndexFunc(templates, func(t Template) bool { return t.matches(selector) })
	switch {
	case i < 0:
		return hint.Errorf("%q matches no template of %s", source, provider).
			With("its templates are: %s", strings.Join(patterns(templates), ", "))
	case level != label.NoLevel && templates[i].Feeds != level:
		return hint.Errorf("%q cannot feed %s", source, level).With("use a template with feeds = %q", level)
	case level == label.NoLevel && templates[i].Feeds == label.Self:
		return hint.Errorf("%q feeds self and cannot be used as a group", source).With(`write "self"`)
	}
	return nil
}

func patterns(templates []Template) []string {
	names := make([]string, len(templates))
	for i, template := range templates {
		names[i] = template.Pattern
	}
	return names
}

// Audience reads a list and checks that its groups are declared. Placeholders
// are the caller's to allow or refuse: see [Placeholders].
func (d *Directory) Audience(entries []string) (label.Audience, error) {
	audience, err := label.ParseAudience(entries)
	if err != nil || len(audience) == 0 {
		return nil, err
	}
	for _, group := range audience[0].Groups {
		if strings.Contains(group, ":") {
			if err := d.CheckSource(group[1:], label.NoLevel); err != nil {
				return nil, err
			}
		} else if _, declared := d.Groups[group[1:]]; !declared {
			return nil, hint.Errorf("group %q is not declared", group).With("add [policy.audience.group.%s]", group[1:])
		}
	}
	return audience, nil
}

// derives reports whether x lies in y by the policy's word alone.
func (d *Directory) derives(x, y label.Clause) bool {
	x.Groups = slices.DeleteFunc(slices.Clone(x.Groups), func(group string) bool {
		within := d.Groups[group[1:]].Within
		return within != label.NoLevel && within <= y.Level
	})
	return x.Inside(y)
}

// provablyWithin reports whether a ⊆ b needs no members to show.
func (d *Directory) provablyWithin(a, b label.Audience) bool {
	return a.Within(b, d.derives)
}

func (d *Directory) levelSources(level label.Level) []string {
	var sources []string
	for inner := label.Self; inner <= level; inner++ {
		sources = append(sources, d.Levels[inner]...)
	}
	for _, name := range slices.Sorted(maps.Keys(d.Groups)) {
		if group := d.Groups[name]; group.Within != label.NoLevel && group.Within <= level {
			sources = append(sources, group.From...)
		}
	}
	return sources
}
