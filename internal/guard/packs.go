package guard

import (
	"errors"
	"reflect"
	"slices"

	"picket/internal/base/hint"
	"picket/internal/core/rule"
	"picket/internal/guard/state"
	"picket/internal/policy"
	"picket/internal/store"
)

// packs are those that the session's agent and its ancestors' have registered.
type packs struct {
	list []state.Pack
	sets []*rule.Set // one for each
}

// SetPacks replaces the packs that the session's own agent registered.
func (s *Session) SetPacks(own []policy.Pack) error { return s.setPacks(own) }

func (s *Session) setPacks(own []policy.Pack, entries ...store.Entry) error {
	next := &packs{}
	for _, pack := range s.inherited.Packs {
		loadedHereToo := func(p policy.Pack) bool {
			return p.ID == pack.ID && p.Profile == pack.Profile && reflect.DeepEqual(p.Rules, pack.Rules)
		}
		if !slices.ContainsFunc(own, loadedHereToo) {
			next.list = append(next.list, pack)
		}
	}
	for _, pack := range own {
		next.list = append(next.list, state.Pack{Pack: pack, Owner: s.id})
	}
	for _, pack := range next.list {
		set, err := policy.CompilePack(pack.Pack, s.evaluatorOf(pack.Owner))
		if err != nil {
			return hint.Errorf("%w", err).With("mend or remove the package that registers it")
		}
		next.sets = append(next.sets, set)
	}

	if err := s.saveInheritance(next.list, entries); err != nil {
		return err
	}
	s.packs.Store(next)
	return nil
}

// evaluatorOf finds the owner at each use, since it may have connected anew.
func (s *Session) evaluatorOf(owner string) policy.Evaluator {
	return func(function policy.Function) (any, error) {
		holder := s
		if owner != s.id {
			holder = s.guard.Live(owner)
		}
		if holder == nil || holder.adapter.Evaluate == nil {
			return nil, errors.New("the session that registered the rule is not connected")
		}
		return holder.adapter.Evaluate(function)
	}
}
