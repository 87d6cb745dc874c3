package cli

import (
	"slices"
	"strings"
	"time"

	"picket/internal/base/hint"
	"picket/internal/cli/why"
	"picket/internal/core/call"
	"picket/internal/core/rule"
	"picket/internal/policy"
	"picket/internal/store"
)

type logFilter struct {
	session, tool, rule, kind string
	verdicts                  []string
	since                     time.Time
	project                   *why.Project // nil for all
}

func (f logFilter) keeps(entry store.Entry) bool {
	isRule := func(r store.RuleRef) bool { return r.ID == f.rule }
	switch {
	case f.project != nil && !f.project.Has(entry):
		return false
	case !strings.Contains(entry.Session, f.session):
		return false
	case f.tool != "" && !rule.NamePattern(f.tool).Matches(call.Tool{Name: entry.Tool}, rule.Allow):
		return false
	case f.rule != "" && !slices.ContainsFunc(entry.Rules, isRule):
		return false
	case f.kind != "" && entry.Kind != f.kind:
		return false
	case f.verdicts != nil && !slices.Contains(f.verdicts, entry.Verdict):
		return false
	}
	return !entry.Time.Before(f.since)
}

func (f logFilter) isNarrowed() bool {
	return f.session+f.tool+f.rule+f.kind != "" || f.verdicts != nil || !f.since.IsZero()
}

// search selects at least what the filter keeps.
func (f logFilter) search() store.Search {
	search := store.Search{Since: f.since}
	add := func(clues ...store.Clue) { search.Clues = append(search.Clues, clues) }
	if f.project != nil {
		add(f.project.Clues()...)
	}
	if f.session != "" {
		add(store.Holds(f.session))
	}
	start, _, _ := strings.Cut(f.tool, "*")
	if start != "" {
		add(store.FieldStarts("tool", start))
	}
	if f.rule != "" {
		add(store.FieldIs("id", f.rule))
	}
	if f.kind != "" {
		add(store.FieldIs("kind", f.kind))
	}
	var verdicts []store.Clue
	for _, verdict := range f.verdicts {
		verdicts = append(verdicts, store.FieldIs("verdict", verdict))
	}
	if verdicts != nil {
		add(verdicts...)
	}
	return search
}

func (f logFilter) check() error {
	for _, name := range f.verdicts {
		if err := new(rule.Verdict).UnmarshalText([]byte(name)); err != nil {
			return err
		}
	}
	kinds := store.Kinds()
	if f.kind != "" && !slices.Contains(kinds, f.kind) {
		return hint.Errorf("unknown kind %q", f.kind).With("%s", hint.Choose(f.kind, kinds))
	}
	return nil
}

func (f *logFilter) setSince(text string) error {
	if text == "" {
		return nil
	}
	age, err := policy.ParseDuration(text)
	f.since = time.Now().Add(-age)
	return err
}
