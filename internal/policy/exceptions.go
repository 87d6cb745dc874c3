package policy

import (
	"slices"

	"picket/internal/base/hint"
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
	targetKeys
}

func (l *layer) applyDisable(p *Policy) error {
	if len(l.Disable) == 0 {
		return nil
	}
	known := slices.Concat(builtInIDs(), scan.BuiltinIDs())
	for i, id := range l.Disable {
		if !slices.Contains(known, id) {
			return l.Errorf([]any{"disable", i}, "no built-in rule or detector has the id %q", id).With("%s", hint.Choose(id, known))
		}
	}
	if l.untrusted {
		l.ignore("disable", "disable")
		return nil
	}
	p.Disabled = slices.Concat(p.Disabled, l.Disable)
	p.builtIn = slices.DeleteFunc(slices.Clone(p.builtIn), func(r *rule.Rule) bool { return slices.Contains(l.Disable, r.ID) })
	return nil
}

func (l *layer) applyExceptions(p *Policy) error {
	added := map[string][]rule.Targets{}
	ids := builtInIDs()
	for i, written := range l.Exceptions {
		if !slices.Contains(ids, written.Rule) {
			return l.Errorf([]any{"exception", i, "rule"}, "no built-in rule has the id %q", written.Rule).With("%s", hint.Choose(written.Rule, ids))
		}
		if builtInRules()[slices.Index(ids, written.Rule)].Actions == nil {
			return l.Errorf([]any{"exception", i, "rule"}, "the rule %s names tools, so no action can be excepted", written.Rule).With("disable leaves a whole rule out")
		}
		if written.isEmpty() {
			return l.Errorf([]any{"exception", i}, "the exception names no action").With("add run, read, write, delete or connect; disable leaves a whole rule out")
		}
		targets, err := l.compileTargets(written.targetKeys, "exception", i)
		if err != nil {
			return err
		}
		if l.untrusted {
			l.ignore("an exception", "exception", i)
		} else {
			added[written.Rule] = append(added[written.Rule], targets)
			p.exceptions = append(p.exceptions, written)
		}
	}
	p.builtIn = slices.Clone(p.builtIn)
	for i, r := range p.builtIn {
		if more := added[r.ID]; more != nil {
			narrowed, actions := *r, *r.Actions // every policy shares the originals
			actions.Exceptions, narrowed.Actions = slices.Concat(actions.Exceptions, more), &actions
			p.builtIn[i] = &narrowed
		}
	}
	return nil
}
