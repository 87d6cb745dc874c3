package policy

import (
	"slices"
	"strings"

	"picket/internal/base/hint"
	"picket/internal/core/action"
	"picket/internal/core/rule"
	"picket/internal/core/scan"
)

// narrowingKeys loosen the built-in packs.
type narrowingKeys struct {
	Disable    []string           `toml:"disable"`
	Exceptions []writtenException `toml:"exception"`
}

type writtenException struct {
	Rule string `toml:"rule"`
	projectKey
	targetKeys
	Exact bool `toml:"exact"`
}

func (l *layer) applyDisable(p *Policy) error {
	if len(l.Disable) == 0 {
		return nil
	}
	known := slices.Concat(builtInIDs(), scan.BuiltinIDs())
	for i, id := range l.Disable {
		if !slices.Contains(known, id) {
			return l.Errorf([]any{"disable", i}, "no built-in rule or detector has the id %q", id).
				With("%s", hint.Choose(id, known))
		}
	}
	if l.untrusted {
		l.ignore("disable", "disable")
		return nil
	}
	p.Disabled = slices.Concat(p.Disabled, l.Disable)
	isDisabled := func(r *rule.Rule) bool {
		covers := func(id string) bool { return r.ID == id || strings.HasPrefix(r.ID, id+".") }
		return slices.ContainsFunc(l.Disable, covers)
	}
	p.builtIn = slices.DeleteFunc(slices.Clone(p.builtIn), isDisabled)
	return nil
}

func (l *layer) applyExceptions(p *Policy) error {
	added := map[string][]rule.Targets{}
	for i, written := range l.Exceptions {
		if err := l.exceptionOnOwnRule(p, i, written); err != nil {
			return err
		}
		if err := l.checkException(i, written); err != nil {
			return err
		}
		targets, err := l.compileException(i, written)
		if err != nil {
			return err
		}
		if l.untrusted {
			l.ignore("an exception", "exception", i)
			continue
		}
		p.exceptions = append(p.exceptions, written)
		if l.where.holdsHere(written.project()) {
			added[written.Rule] = append(added[written.Rule], targets)
		}
	}
	p.narrow(added)
	return nil
}

func (l *layer) compileException(index int, written writtenException) (rule.Targets, error) {
	if !written.Exact {
		return l.compileTargets(written.targetKeys, "exception", index)
	}
	lines := written.Run
	written.Run = nil
	targets, err := l.compileTargets(written.targetKeys, "exception", index)
	targets.Exact = true
	for _, line := range lines {
		targets.Lines = append(targets.Lines, action.ExactRun{Line: line, InProject: written.Project != nil})
	}
	return targets, err
}

// narrow adds exceptions to the built-in rules, by id.
func (p *Policy) narrow(added map[string][]rule.Targets) {
	p.builtIn = slices.Clone(p.builtIn)
	for i, r := range p.builtIn {
		if more := added[r.ID]; more != nil {
			p.builtIn[i] = withExceptions(r, more)
		}
	}
}

func (l *layer) checkException(index int, written writtenException) error {
	atRule := []any{"exception", index, "rule"}
	ids := builtInIDs()
	position := slices.Index(ids, written.Rule)
	switch {
	case position < 0:
		return l.Errorf(atRule, "no built-in rule has the id %q", written.Rule).
			With("%s", hint.Choose(written.Rule, ids))
	case builtInRules()[position].Actions == nil:
		return l.Errorf(atRule, "the rule %s names tools, so no action can be excepted", written.Rule).
			With("disable leaves a whole rule out")
	case written.isEmpty():
		return l.Errorf([]any{"exception", index}, "the exception names no action").
			With("add run, read, write, delete or connect; disable leaves a whole rule out")
	}
	return l.checkProject(written.projectKey, "exception", index)
}

// withExceptions returns a copy, since every policy shares the built-in rules.
func withExceptions(r *rule.Rule, more []rule.Targets) *rule.Rule {
	actions := *r.Actions
	actions.Exceptions = slices.Concat(actions.Exceptions, more)
	narrowed := *r
	narrowed.Actions = &actions
	return &narrowed
}
