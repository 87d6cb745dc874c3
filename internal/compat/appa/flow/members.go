package flow

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/base/sorted"
	"picket/internal/core/label"
)

var errNoSource = errors.New("the policy gives it no source")

// membership answers the membership questions of one decision, asking each once.
type membership struct {
	*Directory
	externals Externals
	answers   map[string][]string
}

func (e *Engine) membership() *membership {
	return &membership{Directory: &e.Policy.Directory, externals: e.Externals, answers: map[string][]string{}}
}

// includes reports whether every reader of inner is one of outer. It is both
// contains(outer, inner) and within(inner, outer).
func (m *membership) includes(outer, inner label.Audience) (bool, error) {
	if m.provablyWithin(inner, outer) {
		return true, nil
	}
	if len(inner) == 0 {
		return false, nil
	}
	wanted, err := m.members(inner)
	if err != nil {
		return false, err
	}
	present, err := m.members(outer)
	return err == nil && sorted.Subset(wanted, present), err
}

func (m *membership) members(audience label.Audience) ([]string, error) {
	var common []string
	for i, clause := range audience {
		members, err := m.clause(clause)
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

func (m *membership) clause(clause label.Clause) ([]string, error) {
	if clause.Level != label.NoLevel && len(m.Levels[clause.Level]) == 0 {
		return nil, fmt.Errorf("the members of %s are needed, and %w under [policy.audience]",
			clause.Level, errNoSource)
	}
	sources := m.levelSources(clause.Level)
	for _, group := range clause.Groups {
		if strings.Contains(group, ":") {
			sources = append(sources, group[1:])
		} else {
			sources = append(sources, m.Groups[group[1:]].From...)
		}
	}
	members, err := expandAll(sources, m.source)
	if err != nil {
		return nil, err
	}
	readers, err := expandAll(clause.Readers, m.lookup)
	return sorted.Set(append(members, readers...)), err
}

func expandAll(names []string, expand func(string) ([]string, error)) ([]string, error) {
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

func (m *membership) source(source string) ([]string, error) {
	if members, asked := m.answers["@"+source]; asked {
		return members, nil
	}
	provider, selector, _ := strings.Cut(source, ":")
	var answer struct {
		Members *[]string `json:"members"`
	}
	if err := m.ask(provider, provider, "selector", selector, &answer); err != nil {
		return nil, err
	}
	if answer.Members == nil {
		return nil, fmt.Errorf("audience source %s gave no members", provider)
	}
	members, err := expandAll(*answer.Members, func(member string) ([]string, error) {
		switch {
		case !validMember(member, provider):
			return nil, fmt.Errorf("audience source %s gave a member that is neither an address nor %s:<id>",
				provider, provider)
		case m.Sources[provider].Lookup != "":
			return m.lookup(label.NormalReader(member))
		}
		return []string{label.NormalReader(member)}, nil
	})
	if err == nil {
		m.answers["@"+source] = members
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
func (m *membership) lookup(reader string) ([]string, error) {
	provider := label.ProviderOf(reader)
	source := m.Sources[provider]
	if len(source.Templates) == 0 {
		return []string{reader}, nil
	}
	if principal, asked := m.answers[reader]; asked {
		return principal, nil
	}
	target := cmp.Or(source.Lookup, provider)
	var answer struct {
		Principal jsontext.Value `json:"principal"`
	}
	if err := m.ask(target, provider, "member", reader, &answer); err != nil {
		return nil, err
	}
	principal := reader
	if answer.Principal.Kind() != 'n' {
		err := json.Unmarshal(answer.Principal, &principal)
		if err != nil || !validMember(principal, provider) {
			return nil, fmt.Errorf("audience source %s gave a principal that is neither an address nor %s:<id>",
				target, provider)
		}
	}
	m.answers[reader] = []string{label.NormalReader(principal)}
	return m.answers[reader], nil
}

func (m *membership) ask(target, provider, question, subject string, answer any) error {
	return consult(m.externals, Request{
		Kind: KindAudience, Name: target,
		Declaration: map[string]any{"templates": patterns(m.Sources[provider].Templates)},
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
	_, err := expandAll(sorted.Set(sources), e.membership().source)
	return err
}
