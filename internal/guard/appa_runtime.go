package guard

import (
	"cmp"
	"errors"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/base/display"
	"picket/internal/base/hint"
	"picket/internal/compat/appa/appafile"
	"picket/internal/compat/appa/consult"
	"picket/internal/compat/appa/flow"
	"picket/internal/core/rule"
	"picket/internal/store"
)

// AppaRuntime decides the events of OpenAPPA's own protocol, by an appa.toml alone.
type AppaRuntime struct {
	// AcceptNarrowing releases a call whose only offer is plain acceptance. Set it before the first event.
	AcceptNarrowing bool

	guard  *Guard
	env    []string
	active atomic.Pointer[appafile.Policy]
}

// NewAppaRuntime serves policy. Its externals run in env.
func (g *Guard) NewAppaRuntime(policy *appafile.Policy, env []string) (*AppaRuntime, error) {
	r := &AppaRuntime{guard: g, env: env}
	return r, r.Reload(policy)
}

// Reload gives sessions that open from now on another policy, provided that
// its tokens are set and its audience sources answer.
func (r *AppaRuntime) Reload(policy *appafile.Policy) error {
	client := consult.Client{Config: policy.Externals, Env: r.env}
	if err := client.CheckTokens(); err != nil {
		return err
	}
	if err := (&flow.Engine{Policy: policy.Flow, Externals: client}).CheckSources(); err != nil {
		return hint.Errorf("%w", err).With("mend the source, or take its selectors out of the policy")
	}
	r.active.Store(policy)
	return nil
}

// Policy is the one that a new session gets.
func (r *AppaRuntime) Policy() *appafile.Policy { return r.active.Load() }

// AppaSession is a session of the runtime, or one of its subagents. It is
// opened by whichever event comes first. A failure is a [flow.Refuse].
type AppaSession struct {
	runtime     *AppaRuntime
	root, child string
}

// Session names a session; child is empty for the root.
func (r *AppaRuntime) Session(root, child string) AppaSession { return AppaSession{r, root, child} }

// Start opens or reopens the session.
func (s AppaSession) Start() flow.Decision {
	return s.decide(store.Entry{Kind: "session", Summary: "opened"}, func(*flow.Engine) flow.Decision { return flow.Decision{Kind: flow.Ack} })
}

// Prompt marks the start of a turn.
func (s AppaSession) Prompt() flow.Decision { return s.decide(store.Entry{}, (*flow.Engine).Prompt) }

// EndTurn closes the open calls.
func (s AppaSession) EndTurn() flow.Decision { return s.decide(store.Entry{}, (*flow.Engine).EndTurn) }

// Propose decides a call.
func (s AppaSession) Propose(call flow.Call) flow.Decision {
	entry := store.Entry{Kind: "call", Call: call.ID, Tool: call.Tool, Digest: s.runtime.guard.digest([]byte(call.Tool), call.Arguments)}
	return s.decide(entry, func(e *flow.Engine) flow.Decision { return e.Propose(call) })
}

// Admit decides a result.
func (s AppaSession) Admit(result flow.Result) flow.Decision {
	entry := store.Entry{Kind: "result", Call: result.CallID, Tool: result.Tool}
	return s.decide(entry, func(e *flow.Engine) flow.Decision { return e.Admit(result) })
}

// Take carries out an offer. Ask puts a question to a person; the session is
// not locked meanwhile, and the offer must still stand afterwards.
func (s AppaSession) Take(arguments jsontext.Value, ask func(question string, limit time.Duration) flow.Ruling) flow.Decision {
	ruling := flow.NotAsked
	take := func(e *flow.Engine) flow.Decision { return e.Take(arguments, ruling) }
	entry := store.Entry{Kind: "offer", Tool: flow.ControlTool}
	decision := s.decide(entry, take)
	if decision.Kind == flow.Review {
		ruling = cmp.Or(ask(decision.Question(), s.runtime.Policy().Externals.ReviewTimeout), flow.Unanswered)
		decision = s.decide(entry, take)
	}
	return decision
}

// StartChild opens or resumes the subagent.
func (s AppaSession) StartChild(binding string) flow.Decision {
	return s.decide(store.Entry{Kind: "session", Summary: "subagent started"}, func(e *flow.Engine) flow.Decision { return e.StartChild(binding) })
}

// EndChild checks the subagent's answer.
func (s AppaSession) EndChild(answer string) flow.Decision {
	return s.decide(store.Entry{Kind: "result", Summary: "subagent's answer"}, func(e *flow.Engine) flow.Decision { return e.EndChild(answer) })
}

// Label names the session's trust and audience. It opens nothing.
func (s AppaSession) Label() (trust, audience string, found bool, err error) {
	family, err := s.runtime.guard.families.read(s.runtime.guard, "cc:"+s.root, nil)
	if errors.Is(err, errNoFamily) {
		return "", "", false, nil
	} else if err != nil {
		return "", "", false, err
	}
	label, found := family.labels[s.child]
	return family.policy.Flow.Chain.Name(label.Trust), label.Audience.String(), found, nil
}

// decide records entry, unless it has no kind, together with the new state.
func (s AppaSession) decide(entry store.Entry, event func(*flow.Engine) flow.Decision) flow.Decision {
	r := s.runtime
	if s.root == "" || max(len(s.root), len(s.child), len(entry.Call), len(entry.Tool)) > maxIDLength {
		return refused(hint.Errorf("an id is empty or too long").With("send ids of 1 to %d bytes", maxIDLength))
	}
	defer r.guard.families.lock("cc:" + s.root)()
	family, err := r.guard.families.read(r.guard, "cc:"+s.root, func(c *familyChange) error {
		c.begin(r.Policy())
		return nil
	})
	if err != nil {
		return refused(err)
	}
	engine := family.engine(s.child, r.env)
	engine.AcceptNarrowing = r.AcceptNarrowing
	decision := event(engine)

	entry.Agent, entry.Session = "appa", "cc:"+s.root
	if s.child != "" {
		entry.Session += ":" + s.child
	}
	entry.Rules = appaRules(decision)
	var change store.Change
	if entry.Kind != "" {
		change.Entries = []store.Entry{appaEntry(entry, decision)}
	}
	if err = family.stage(&change, entry); err == nil && len(change.Entries)+len(change.States) > 0 {
		err = r.guard.Record(change)
	}
	if err != nil {
		return refused(err)
	}
	return decision
}

func refused(err error) flow.Decision { return flow.Decision{Kind: flow.Refuse, Text: hint.Text(err)} }

func appaRules(decision flow.Decision) []store.RuleRef {
	if decision.Rule == "" {
		return nil
	}
	return []store.RuleRef{{ID: "appa", Place: decision.Rule}}
}

// appaEntry completes entry with what the engine decided.
func appaEntry(entry store.Entry, decision flow.Decision) store.Entry {
	entry.Outcome, entry.Summary = string(decision.Kind), display.Clip(cmp.Or(decision.Why, entry.Summary), 500, 1)
	switch {
	case entry.Kind != "call":
	case decision.Kind == flow.Release || decision.Kind == flow.PassControl:
		entry.Verdict, entry.Outcome = rule.Allow.String(), string(Run)
	case len(decision.Offers) > 0:
		entry.Verdict, entry.Outcome = rule.Ask.String(), string(Block)
	default:
		entry.Verdict, entry.Outcome = rule.Never.String(), string(Block)
	}
	return entry
}
