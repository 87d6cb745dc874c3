package gate

import (
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"sync"

	"picket/internal/base/hint"
	"picket/internal/compat/appa/appafile"
	"picket/internal/compat/appa/consult"
	"picket/internal/compat/appa/flow"
	"picket/internal/compat/appa/selection"
	"picket/internal/core/label"
	"picket/internal/guard"
	"picket/internal/guard/state"
	"picket/internal/policy"
	"picket/internal/store"
)

// families keeps the state of sessions under an appa.toml. The store is the
// only copy, so what a restart finds is what the last decision left. Nothing
// here expires: a session that came back clean would have been loosened.
type families struct {
	guard *guard.Guard

	mu       sync.Mutex
	busy     map[string]chan struct{}
	policies map[string]*appafile.Policy
}

func newFamilies(g *guard.Guard) *families {
	return &families{guard: g, busy: map[string]chan struct{}{}, policies: map[string]*appafile.Policy{}}
}

// lock is by exact id, since an external may keep it for seconds.
func (all *families) lock(id string) (unlock func()) {
	all.mu.Lock()
	for all.busy[id] != nil {
		turn := all.busy[id]
		all.mu.Unlock()
		<-turn
		all.mu.Lock()
	}
	done := make(chan struct{})
	all.busy[id] = done
	all.mu.Unlock()
	return func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		delete(all.busy, id)
		close(done)
	}
}

const maxCachedPolicies = 16

func (all *families) policy(key string) (*appafile.Policy, error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if cached := all.policies[key]; cached != nil {
		return cached, nil
	}
	var source appafile.Source
	plain, err := all.unseal(state.AppaPolicies, key, &source)
	if err != nil {
		return nil, err
	}
	if plain == nil {
		return nil, hint.Errorf("the appa.toml that this session opened with is not on record").
			With("start a new session")
	}
	compiled, err := appafile.Compile(source)
	if err != nil {
		return nil, err
	}
	if len(all.policies) >= maxCachedPolicies {
		clear(all.policies)
	}
	all.policies[key] = compiled
	return compiled, nil
}

// storedFamily is sealed in the store, because offers hold arguments.
type storedFamily struct {
	Policy string `json:"policy"` // the key of its source
	// Project is set if the policy is that project's, and so needs `picket trust`.
	Project  string           `json:"project,omitempty"`
	Warnings []string         `json:"warnings,omitempty"` // about the choice of policy
	Family   *flow.Family     `json:"family"`
	Lowered  []state.Lowering `json:"lowered,omitempty"` // of the root
}

// family is a session and its subagents, between reading and committing.
type family struct {
	storedFamily
	all    *families
	id     string
	policy *appafile.Policy

	// How it stood when it was read.
	text    []byte // nil if it is new
	labels  map[string]label.Label
	effects int
}

var errNoFamily = errors.New("no such session")

// read returns a family as it is stored, or [errNoFamily]. If it is new and
// start is set, start must call [family.begin]. To change the family, hold its
// lock from before this until the commit.
func (all *families) read(id string, start func(*family) error) (_ *family, err error) {
	f := &family{all: all, id: id}
	if f.text, err = all.unseal(state.AppaFamilies, id, &f.storedFamily); err != nil {
		return nil, err
	}
	switch {
	case f.text != nil:
		f.policy, err = all.policy(f.Policy)
	case start == nil:
		err = errNoFamily
	default:
		err = start(f)
	}
	if err != nil {
		return nil, err
	}
	f.labels = f.Family.Labels()
	f.effects = len(f.Family.Effects)
	return f, nil
}

func (f *family) begin(with *appafile.Policy) {
	f.policy = with
	f.Policy = with.Source.Key()
	f.Family = flow.NewFamily(with.Flow, rand.Text())
}

// trusted looks at the files anew, so that an edit to a helper ends the trust at once.
func (f *family) trusted() bool {
	if f.Project == "" {
		return true
	}
	trust := policy.ReadTrust(policy.Where{Dirs: f.all.guard.Dirs, Project: f.Project})
	return selection.Trusted(f.policy, f.Project, trust)
}

func (f *family) client(env []string) consult.Client {
	return consult.Client{Config: f.policy.Externals, Env: env, Trusted: f.trusted}
}

// stage adds the family to change, with an entry for each label that cause lowered.
func (f *family) stage(change *store.Change, cause store.Entry) error {
	labels := f.Family.Labels()
	for _, member := range slices.Sorted(maps.Keys(labels)) {
		before, known := f.labels[member]
		if known && !before.Equal(labels[member]) {
			change.Entries = append(change.Entries, f.noteLowering(member, before, labels[member], cause))
			change.Sync = true
		}
	}
	if len(f.Family.Effects) != f.effects {
		change.Sync = true
	}
	if f.text == nil {
		if err := f.all.seal(change, state.AppaPolicies, f.Policy, f.policy.Source, nil); err != nil {
			return err
		}
	}
	return f.all.seal(change, state.AppaFamilies, f.id, f.storedFamily, f.text)
}

func (f *family) noteLowering(member string, from, to label.Label, cause store.Entry) store.Entry {
	rules := f.policy.Flow
	step := guard.Lowering{
		Cause:    cause,
		Whose:    "the appa label",
		From:     rules.Chain.Describe(from),
		To:       rules.Chain.Describe(to),
		RuledOut: rules.RuledOut(to),
	}
	if member == "" {
		f.Lowered = step.AppendTo(f.Lowered)
	} else {
		step.Whose += " of subagent " + member
	}
	return step.Entry()
}
