package guard

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"picket/internal/display"
	"picket/internal/flow"
	"picket/internal/hint"
	"picket/internal/policy/appafile"
	"picket/internal/store"
	"picket/internal/strictjson"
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
	Policy  string       `json:"policy"` // the key of its source
	Family  *flow.Family `json:"family"`
	Lowered []Lowering   `json:"lowered,omitempty"` // of the root
}

// Lowering says which call made a label stricter.
type Lowering struct {
	Call string `json:"call"`
	To   string `json:"to"`
}

const maxLowerings = 8

// familyChange is one family, locked and read, on its way to a commit.
type familyChange struct {
	storedFamily
	guard  *Guard
	key    string
	policy *appafile.Policy
	unlock func()

	read    []byte // nil if the family is new
	labels  map[string]flow.Label
	effects int
}

var errNoFamily = errors.New("no such session")

// open locks a family. If it is new, first gives the policy that it starts with.
func (f *families) open(g *Guard, id string, first func() (*appafile.Policy, error)) (_ *familyChange, err error) {
	c := &familyChange{guard: g, key: "appa/" + id, unlock: f.lock(id)}
	defer func() {
		if err != nil {
			c.unlock()
		}
	}()
	if c.read, err = g.unseal(c.key, &c.storedFamily); err != nil {
		return nil, err
	}
	switch {
	case c.read != nil:
		c.policy, err = f.policy(g, c.Policy)
	case first == nil:
		err = errNoFamily
	default:
		if c.policy, err = first(); err == nil {
			c.storedFamily = storedFamily{Policy: c.policy.Source.Key(), Family: flow.NewFamily(c.policy.Flow, rand.Text())}
		}
	}
	if err != nil {
		return nil, err
	}
	c.labels, c.effects = c.Family.Labels(), len(c.Family.Effects)
	return c, nil
}

func (c *familyChange) engine(child string, env []string) *flow.Engine {
	return &flow.Engine{Policy: c.policy.Flow, Externals: c.policy.Client(env), Family: c.Family, Child: child}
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

func noteLowering(earlier []Lowering, cause store.Entry, to string) []Lowering {
	call := strings.TrimSpace(cause.Tool + " " + cause.Summary)
	if cause.Call != "" {
		call += " (call " + cause.Call + ")"
	}
	// The first lowerings say the most, so it is the last that gives way.
	return append(earlier[:min(len(earlier), maxLowerings-1)], Lowering{Call: call, To: display.Clip(to, 200, 1)})
}

func loweringEntry(cause store.Entry, whose string, chain flow.Chain, from, to flow.Label, ruledOut []string) store.Entry {
	summary := fmt.Sprintf("lowered %s from (%s) to (%s)", whose, chain.Describe(from), chain.Describe(to))
	if len(ruledOut) > 0 {
		summary += "; that rules out " + listSome(ruledOut)
	}
	return store.Entry{
		Kind: "label", Agent: cause.Agent, Session: cause.Session, Call: cause.Call, Tool: cause.Tool, Digest: cause.Digest, Rules: cause.Rules,
		Summary: display.Clip(strings.TrimSpace(cause.Summary+" "+summary), 1000, 1),
	}
}

func listSome(names []string) string {
	const shown = 6
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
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
