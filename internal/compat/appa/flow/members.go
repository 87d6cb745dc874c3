package flow

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/base/hint"
	"picket/internal/base/sorted"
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
	return slices.EqualFunc(strings.Split(t.Pattern, "/"), strings.Split(selector, "/"), func(pattern, segment string) bool {
		if strings.HasPrefix(pattern, "<") && strings.HasSuffix(pattern, ">") {
			return segment != ""
		}
		return pattern == segment && !strings.HasPrefix(segment, "$")
	})
}

// CheckSource reports why provider:selector cannot feed a level, or a group
// when level is [label.NoLevel].
func (d *Directory) CheckSource(source string, level label.Level) error {
	provider, selector, _ := strings.Cut(source, ":")
	templates := d.Sources[provider].Templates
	if len(templates) == 0 {
		return hint.Errorf("no audience source serves %q", source).With("bind [externals.audience.%s] and list its selectors", provider)
	}
	i := slices.IndexFunc(templates, func(t Template) bool { return t.matches(selector) })
	switch {
	case i < 0:
		return hint.Errorf("%q matches no template of %s", source, provider).With("its templates are: %s", strings.Join(patterns(templates), ", "))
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

var errNoSource = errors.New("the policy gives it no source")

// roster answers the membership questions of one decision, asking each once.
type roster struct {
	*Directory
	externals Externals
	answers   map[string][]string
}

func (e *Engine) roster() *roster {
	return &roster{Directory: &e.Policy.Directory, externals: e.Externals, answers: map[string][]string{}}
}

// includes reports whether every reader of inner is one of outer. It is both
// contains(outer, inner) and within(inner, outer).
func (r *roster) includes(outer, inner label.Audience) (bool, error) {
	if r.provablyWithin(inner, outer) {
		return true, nil
	}
	if len(inner) == 0 {
		return false, nil
	}
	wanted, err := r.members(inner)
	if err != nil {
		return false, err
	}
	present, err := r.members(outer)
	return err == nil && sorted.Subset(wanted, present), err
}

func (r *roster) members(audience label.Audience) ([]string, error) {
	var common []string
	for i, clause := range audience {
		members, err := r.clause(clause)
		if err != nil {
			return nil, err
		}
		if i > 0 {
			members = sorted.Intersect(members, common)
		}
		common = members
	}
	return common, nil
}

func (r *roster) clause(clause label.Clause) ([]string, error) {
	if clause.Level != label.NoLevel && len(r.Levels[clause.Level]) == 0 {
		return nil, fmt.Errorf("the members of %s are needed, and %w under [policy.audience]", clause.Level, errNoSource)
	}
	sources := r.levelSources(clause.Level)
	for _, group := range clause.Groups {
		if strings.Contains(group, ":") {
			sources = append(sources, group[1:])
		} else {
			sources = append(sources, r.Groups[group[1:]].From...)
		}
	}
	members, err := gather(sources, r.source)
	if err != nil {
		return nil, err
	}
	readers, err := gather(clause.Readers, r.lookup)
	return sorted.Set(append(members, readers...)), err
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

func gather(names []string, expand func(string) ([]string, error)) ([]string, error) {
	var all []string
	for _, name := range names {
		members, err := expand(name)
		if err != nil {
			return nil, err
		}
		all = append(all, members...)
	}
	return all, nil
}

func (r *roster) source(source string) ([]string, error) {
	if members, asked := r.answers["@"+source]; asked {
		return members, nil
	}
	provider, selector, _ := strings.Cut(source, ":")
	var answer struct {
		Members *[]string `json:"members"`
	}
	if err := r.ask(provider, provider, "selector", selector, &answer); err != nil {
		return nil, err
	}
	if answer.Members == nil {
		return nil, fmt.Errorf("audience source %s gave no members", provider)
	}
	members, err := gather(*answer.Members, func(member string) ([]string, error) {
		switch {
		case !validMember(member, provider):
			return nil, fmt.Errorf("audience source %s gave a member that is neither an address nor %s:<id>", provider, provider)
		case r.Sources[provider].Lookup != "":
			return r.lookup(label.NormalReader(member))
		}
		return []string{label.NormalReader(member)}, nil
	})
	if err == nil {
		r.answers["@"+source] = members
	}
	return members, err
}

func validMember(member, provider string) bool {
	if label.ProviderOf(member) == "" {
		return label.IsAddress(member)
	}
	return label.ProviderOf(member) == provider && len(member) > len(provider)+1
}

// lookup resolves provider:id to the reader that it stands for.
func (r *roster) lookup(reader string) ([]string, error) {
	provider := label.ProviderOf(reader)
	source := r.Sources[provider]
	if len(source.Templates) == 0 {
		return []string{reader}, nil
	}
	if principal, asked := r.answers[reader]; asked {
		return principal, nil
	}
	target := provider
	if source.Lookup != "" {
		target = source.Lookup
	}
	var answer struct {
		Principal jsontext.Value `json:"principal"`
	}
	if err := r.ask(target, provider, "member", reader, &answer); err != nil {
		return nil, err
	}
	principal := reader
	if answer.Principal.Kind() != 'n' && (json.Unmarshal(answer.Principal, &principal) != nil || !validMember(principal, provider)) {
		return nil, fmt.Errorf("audience source %s gave a principal that is neither an address nor %s:<id>", target, provider)
	}
	r.answers[reader] = []string{label.NormalReader(principal)}
	return r.answers[reader], nil
}

func (r *roster) ask(target, provider, question, subject string, answer any) error {
	return consult(r.externals, Request{
		Kind: KindAudience, Name: target,
		Declaration: map[string]any{"templates": patterns(r.Sources[provider].Templates)},
		Artifact:    map[string]any{question: subject},
	}, answer)
}

// CheckSources asks once for every selector that the policy spells out.
func (e *Engine) CheckSources() error {
	sources := e.Policy.Directory.levelSources(label.Internal)
	for _, group := range e.Policy.Directory.Groups {
		sources = append(sources, group.From...)
	}
	for _, entry := range e.Policy.Vocabulary.Audiences {
		if strings.HasPrefix(entry, "@") && strings.Contains(entry, ":") {
			sources = append(sources, entry[1:])
		}
	}
	_, err := gather(sorted.Set(sources), e.roster().source)
	return err
}
