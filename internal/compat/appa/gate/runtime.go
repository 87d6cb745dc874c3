package gate

import (
	"cmp"
	"errors"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/base/hint"
	"picket/internal/compat/appa/appafile"
	"picket/internal/compat/appa/consult"
	"picket/internal/compat/appa/flow"
	"picket/internal/guard"
	"picket/internal/store"
)

// Runtime decides the events of OpenAPPA's own protocol, by an appa.toml alone.
// Its clients are not Picket's agents: it shares only the journal with them.
type Runtime struct {
	// AcceptNarrowing releases a call whose only offer is plain acceptance. Set it before the first event.
	AcceptNarrowing bool

	families *families
	env      []string
	active   atomic.Pointer[appafile.Policy]
}

// NewRuntime serves policy, and records with g. Its externals run in env.
func NewRuntime(g *guard.Guard, policy *appafile.Policy, env []string) (*Runtime, error) {
	r := &Runtime{families: newFamilies(g), env: env}
	return r, r.Reload(policy)
}

// Reload gives sessions that open from now on another policy, provided that
// its tokens are set and its audience sources answer.
func (r *Runtime) Reload(policy *appafile.Policy) error {
	client := consult.Client{Config: policy.Externals, Env: r.env}
	if err := client.CheckTokens(); err != nil {
		return err
	}
	engine := &flow.Engine{Policy: policy.Flow, Externals: client}
	if err := engine.CheckSources(); err != nil {
		return hint.Errorf("%w", err).With("mend the source, or take its selectors out of the policy")
	}
	r.active.Store(policy)
	return nil
}

// Policy is the one that a new session gets.
func (r *Runtime) Policy() *appafile.Policy { return r.active.Load() }

// RuntimeSession is a session of the runtime, or one of its subagents. It is
// opened by whichever event comes first. A failure is a [flow.Refuse].
type RuntimeSession struct {
	runtime     *Runtime
	root, child string
}

// Session names a session; child is empty for the root.
func (r *Runtime) Session(root, child string) RuntimeSession { return RuntimeSession{r, root, child} }

func (s RuntimeSession) familyID() string { return "cc:" + s.root }

// Start opens or reopens the session.
func (s RuntimeSession) Start() flow.Decision {
	entry := store.Entry{Kind: store.KindSession, Summary: "opened"}
	return s.decide(entry, func(*flow.Engine) flow.Decision { return flow.Decision{Kind: flow.Ack} })
}

// Prompt marks the start of a turn.
func (s RuntimeSession) Prompt() flow.Decision { return s.decide(store.Entry{}, (*flow.Engine).Prompt) }

// EndTurn closes the open calls.
func (s RuntimeSession) EndTurn() flow.Decision {
	return s.decide(store.Entry{}, (*flow.Engine).EndTurn)
}

// Propose decides a call.
func (s RuntimeSession) Propose(call flow.Call) flow.Decision {
	digest := s.runtime.families.guard.Digest([]byte(call.Tool), call.Arguments)
	entry := store.Entry{Kind: store.KindCall, Call: call.ID, Tool: call.Tool, Digest: digest}
	return s.decide(entry, func(e *flow.Engine) flow.Decision { return e.Propose(call) })
}

// Admit decides a result.
func (s RuntimeSession) Admit(result flow.Result) flow.Decision {
	entry := store.Entry{Kind: store.KindResult, Call: result.CallID, Tool: result.Tool}
	return s.decide(entry, func(e *flow.Engine) flow.Decision { return e.Admit(result) })
}

// Asker puts a question to a person, and waits for at most limit.
type Asker func(question string, limit time.Duration) flow.Ruling

// Take carries out an offer. The session is not locked while a person is asked,
// and the offer must still stand afterwards.
func (s RuntimeSession) Take(arguments jsontext.Value, ask Asker) flow.Decision {
	entry := store.Entry{Kind: store.KindOffer, Tool: flow.ControlTool}
	take := func(ruling flow.Ruling) flow.Decision {
		return s.decide(entry, func(e *flow.Engine) flow.Decision { return e.Take(arguments, ruling) })
	}
	decision := take(flow.NotAsked)
	if decision.Kind != flow.Review {
		return decision
	}
	ruling := ask(decision.Question(), s.runtime.Policy().Externals.ReviewTimeout)
	return take(cmp.Or(ruling, flow.Unanswered))
}

// StartChild opens or resumes the subagent.
func (s RuntimeSession) StartChild(binding string) flow.Decision {
	entry := store.Entry{Kind: store.KindSession, Summary: "subagent started"}
	return s.decide(entry, func(e *flow.Engine) flow.Decision { return e.StartChild(binding) })
}

// EndChild checks the subagent's answer.
func (s RuntimeSession) EndChild(answer string) flow.Decision {
	entry := store.Entry{Kind: store.KindResult, Summary: "subagent's answer"}
	return s.decide(entry, func(e *flow.Engine) flow.Decision { return e.EndChild(answer) })
}

// Label names the session's trust and audience. It opens nothing.
func (s RuntimeSession) Label() (trust, audience string, found bool, err error) {
	f, err := s.runtime.families.read(s.familyID(), nil)
	if errors.Is(err, errNoFamily) {
		return "", "", false, nil
	}
	if err != nil {
		return "", "", false, err
	}
	now, found := f.labels[s.child]
	return f.policy.Flow.Chain.Name(now.Trust), now.Audience.String(), found, nil
}

// decide records entry, unless it has no kind, together with the new state.
func (s RuntimeSession) decide(entry store.Entry, event func(*flow.Engine) flow.Decision) flow.Decision {
	longest := max(len(s.root), len(s.child), len(entry.Call), len(entry.Tool))
	if s.root == "" || longest > guard.MaxIDLength {
		return refused(hint.Errorf("an id is empty or too long").With("send ids of 1 to %d bytes", guard.MaxIDLength))
	}
	r := s.runtime
	unlock := r.families.lock(s.familyID())
	defer unlock()
	f, err := r.families.read(s.familyID(), func(f *family) error {
		f.begin(r.Policy())
		return nil
	})
	if err != nil {
		return refused(err)
	}
	decision := event(&flow.Engine{
		Policy:          f.policy.Flow,
		Externals:       f.client(r.env),
		Family:          f.Family,
		Child:           s.child,
		AcceptNarrowing: r.AcceptNarrowing,
	})
	if err := s.record(f, entry, decision); err != nil {
		return refused(err)
	}
	return decision
}

func (s RuntimeSession) record(f *family, entry store.Entry, decision flow.Decision) error {
	entry.Agent = name
	entry.Session = s.familyID()
	if s.child != "" {
		entry.Session += ":" + s.child
	}
	entry.Rules = rulesOf(decision)
	var change store.Change
	if entry.Kind != "" {
		change.Entries = []store.Entry{withAnswer(entry, decision)}
	}
	if err := f.stage(&change, entry); err != nil {
		return err
	}
	return s.runtime.families.guard.Record(change)
}

func refused(err error) flow.Decision { return flow.Decision{Kind: flow.Refuse, Text: hint.Text(err)} }
