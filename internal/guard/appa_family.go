package guard

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"sync"

	"picket/internal/base/hint"
	"picket/internal/base/strictjson"
	"picket/internal/compat/appa/appafile"
	"picket/internal/compat/appa/consult"
	"picket/internal/compat/appa/flow"
	"picket/internal/core/label"
	"picket/internal/policy"
	"picket/internal/store"
)

// families keeps the state of sessions under an appa.toml. The store is the
// only copy, so what a restart finds is what the last decision left. Nothing
// here expires: a session that came back clean would have been loosened.
type families struct {
	mu       sync.Mutex
	busy     map[string]chan struct{}
	policies map[string]*appafile.Policy
}

// lock is by exact id, since an external may keep it for seconds.
func (f *families) lock(id string) (unlock func()) {
	f.mu.Lock()
	for f.busy[id] != nil {
		turn := f.busy[id]
		f.mu.Unlock()
		<-turn
		f.mu.Lock()
	}
	if f.busy == nil {
		f.busy = map[string]chan struct{}{}
	}
	done := make(chan struct{})
	f.busy[id] = done
	f.mu.Unlock()
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.busy, id)
		close(done)
	}
}

const maxCachedPolicies = 16

func (f *families) policy(g *Guard, key string) (*appafile.Policy, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if policy := f.policies[key]; policy != nil {
		return policy, nil
	}
	var source appafile.Source
	if plain, err := g.unseal("appa-policy/"+key, &source); err != nil {
		return nil, err
	} else if plain == nil {
		return nil, hint.Errorf("the appa.toml that this session opened with is not on record").With("start a new session")
	}
	policy, err := appafile.Compile(source)
	if err != nil {
		return nil, err
	}
	if f.policies == nil || len(f.policies) >= maxCachedPolicies {
		f.policies = map[string]*appafile.Policy{}
	}
	f.policies[key] = policy
	return policy, nil
}

// storedFamily is sealed in the store, because offers hold arguments.
type storedFamily struct {
	Policy string `json:"policy"` // the key of its source
	// Project is set if the policy is that project's, and so needs `picket trust`.
	Project  string       `json:"project,omitempty"`
	Warnings []string     `json:"warnings,omitempty"` // about the choice of policy
	Family   *flow.Family `json:"family"`
	Lowered  []lowering   `json:"lowered,omitempty"` // of the root
}

// familyChange is one family on its way to a commit.
type familyChange struct {
	storedFamily
	guard  *Guard
	key    string
	policy *appafile.Policy

	read    []byte // nil if the family is new
	labels  map[string]label.Label
	effects int
}

var errNoFamily = errors.New("no such session")

// read returns a family as it is stored, or [errNoFamily]. If it is new and
// start is set, start must call [familyChange.begin]. To change the family,
// hold its lock from before this until the commit.
func (f *families) read(g *Guard, id string, start func(*familyChange) error) (_ *familyChange, err error) {
	c := &familyChange{guard: g, key: "appa/" + id}
	switch c.read, err = g.unseal(c.key, &c.storedFamily); {
	case err != nil:
	case c.read != nil:
		c.policy, err = f.policy(g, c.Policy)
	case start == nil:
		err = errNoFamily
	default:
		err = start(c)
	}
	if err != nil {
		return nil, err
	}
	c.labels, c.effects = c.Family.Labels(), len(c.Family.Effects)
	return c, nil
}

func (c *familyChange) begin(with *appafile.Policy) {
	c.policy, c.Policy, c.Family = with, with.Source.Key(), flow.NewFamily(with.Flow, rand.Text())
}

// trusted looks at the files anew, so that an edit to a helper ends the trust at once.
func (c *familyChange) trusted() bool {
	return c.Project == "" || policy.AppaTrusted(policy.Where{Dirs: c.guard.Dirs, Project: c.Project}, c.policy)
}

func (c *familyChange) engine(child string, env []string) *flow.Engine {
	client := consult.Client{Config: c.policy.Externals, Env: env}
	client.Trusted = c.trusted
	return &flow.Engine{Policy: c.policy.Flow, Externals: client, Family: c.Family, Child: child}
}

// stage adds the family to change, with an entry for each label that cause lowered.
func (c *familyChange) stage(change *store.Change, cause store.Entry) error {
	labels := c.Family.Labels()
	for _, id := range slices.Sorted(maps.Keys(labels)) {
		if before, known := c.labels[id]; known && !before.Equal(labels[id]) {
			chain := c.policy.Flow.Chain
			whose := "the appa label"
			if id != "" {
				whose += " of subagent " + id
			} else {
				c.Lowered = noteLowering(c.Lowered, cause, chain.Describe(labels[id]))
			}
			change.Entries = append(change.Entries, loweringEntry(cause, whose, chain, before, labels[id], c.policy.Flow.RuledOut(labels[id])))
			change.Sync = true
		}
	}
	change.Sync = change.Sync || len(c.Family.Effects) != c.effects
	if c.read == nil {
		if err := c.guard.seal(change, "appa-policy/"+c.Policy, c.policy.Source, nil); err != nil {
			return err
		}
	}
	return c.guard.seal(change, c.key, c.storedFamily, c.read)
}

func (g *Guard) sealer() (cipher.AEAD, error) {
	block, err := aes.NewCipher(g.Store.Key("flow state"))
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// seal adds value to change, encrypted, unless it is what was read.
func (g *Guard) seal(change *store.Change, key string, value any, read []byte) error {
	plain, err := strictjson.Marshal(value)
	if err != nil || bytes.Equal(plain, read) {
		return err
	}
	sealer, err := g.sealer()
	if err == nil {
		change.States = append(change.States, store.State{Key: key, Value: sealer.Seal(nil, nil, plain, []byte(key))})
	}
	return err
}

// unseal decodes what is under key and returns its text, or nil if there is none.
func (g *Guard) unseal(key string, target any) ([]byte, error) {
	var sealed []byte
	if found, err := g.Store.State(key, &sealed); !found {
		return nil, err
	}
	sealer, err := g.sealer()
	if err != nil {
		return nil, err
	}
	plain, err := sealer.Open(nil, nil, sealed, []byte(key))
	if err != nil {
		return nil, hint.Errorf("the session's stored label is damaged").With("start a new session")
	}
	return plain, strictjson.Unmarshal(plain, target)
}
