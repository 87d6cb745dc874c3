package guard

import (
	"slices"

	"picket/internal/confine/place"
	"picket/internal/core/call"
	"picket/internal/core/rule"
	"picket/internal/guard/admit"
	"picket/internal/store"
)

// Gate has a say in each call. It sees the ruling of the gates before it, and
// can only make that stricter.
type Gate interface {
	Hear(*Case) (Opinion, error)
}

// Opinion is what a gate says about a call. The zero value has no objection.
type Opinion struct {
	Objections  []rule.Objection
	Obligations []Obligation
	// Watch asks for the text of the call's result.
	Watch bool
	// Stage adds the gate's own state to the change that records the call. It may
	// amend the call's entry, which is put into the change afterwards.
	Stage func(entry *store.Entry, change *store.Change) error
	// Release is called last, whether or not the change was committed.
	Release func()
}

// Obligation must be carried out before a call runs; if it fails, the call is
// blocked. It starts when the decision is recorded and no lock is held, so it may be slow.
type Obligation func() error

// Plugin is a gate from outside this package, for one session.
type Plugin interface {
	Gate
	// Done sees the result of a call for which the gate set [Opinion.Watch].
	Done(Result) (Shown, error)
	// Watches reports whether the gate is in force, and so may set [Opinion.Watch].
	Watches() bool
	// EndTurn gives up on the calls whose results never came.
	EndTurn() error
	Brief(*Brief)
	Status() []string
}

// OpenPlugin makes a session's plugin. It may call [Session.PassOn].
type OpenPlugin func(*Session, Opening) (Plugin, error)

// PluginOf returns the session's plugin of one type, if the guard has it.
func PluginOf[P Plugin](s *Session) (plugin P, found bool) {
	for _, candidate := range s.plugins {
		if plugin, ok := candidate.(P); ok {
			return plugin, true
		}
	}
	return plugin, false
}

// IsWatched reports whether a plugin needs the text of results, and to know of each call whether it runs.
func (s *Session) IsWatched() bool { return slices.ContainsFunc(s.plugins, Plugin.Watches) }

// EndTurn tells the plugins that no further result of this turn will come.
func (s *Session) EndTurn() error {
	if lacks, err := s.LacksOrigin(); err != nil || lacks {
		return err // a plugin would start its state afresh
	}
	for _, plugin := range s.plugins {
		if err := plugin.EndTurn(); err != nil {
			return err
		}
	}
	return nil
}

func (c *Case) gates() []Gate {
	s := c.session
	if c.Request.Direct != nil {
		return []Gate{sandboxGate{s}}
	}
	if c.Request.Connection != nil {
		return []Gate{rulesGate{s}, sandboxGate{s}}
	}
	gates := []Gate{rulesGate{s}, shapeGate{}, admissionGate{s}, forgeGate{s}, sandboxGate{s}}
	if c.Request.HandOff != nil {
		return gates // a plugin pairs each call with its result, and has heard of the whole command
	}
	gates = append(gates, undoGate{s}) // before the plugins, which hold locks
	for _, plugin := range s.plugins {
		gates = append(gates, plugin)
	}
	return gates
}

func (c *Case) add(opinion Opinion) {
	c.opinions = append(c.opinions, opinion)
	c.Ruling = c.Ruling.With(opinion.Objections...)
	c.obligations = append(c.obligations, opinion.Obligations...)
	c.watched = c.watched || opinion.Watch
}

func (c *Case) releaseGates() {
	for _, opinion := range slices.Backward(c.opinions) {
		if opinion.Release != nil {
			opinion.Release()
		}
	}
}

// rulesGate holds a call to the rules of the policy and the packs. Flow is among
// them, as the rules that have a contract.
type rulesGate struct{ *Session }

func (g rulesGate) Hear(c *Case) (Opinion, error) {
	rules := rule.Policy{
		Sets:     append([]*rule.Set{c.Policy.BuiltIn, c.Policy.Rules}, g.packs.Load().sets...),
		Defaults: c.Policy.Defaults,
		Broken:   c.Policy.FailsToLoad(),
	}
	if c.Request.Connection != nil {
		rules = connectionRules(rules)
	}
	ruling := rule.Decide(rules, rule.Facts{Tool: c.Tool, Input: c.Args, Actions: c.Actions, Label: c.Label})
	c.Ruling.Sources = ruling.Sources
	return Opinion{Objections: c.aboutWrites(ruling.Objections)}, nil
}

// shapeGate asks about a built-in tool whose arguments the adapter could not
// read, since no rule can tell what such a call does.
type shapeGate struct{}

func (shapeGate) Hear(c *Case) (Opinion, error) {
	other, _ := c.Op.(call.Other)
	if other.Malformed == "" {
		return Opinion{}, nil
	}
	reason := "Picket cannot tell what this call does: " + other.Malformed +
		". If the agent has changed, upgrade Picket."
	objection := rule.Object("tool.unexpected-shape", rule.Ask, reason)
	objection.OnceOnly = true
	return Opinion{Objections: []rule.Objection{objection}}, nil
}

// admissionGate objects to arguments that the policy denies, and puts back the
// values that placeholders stand for.
type admissionGate struct{ *Session }

func (g admissionGate) Hear(c *Case) (Opinion, error) {
	encode := func(op call.Op) any { return g.adapter.Codec.Encode(c.Request.Use, op) }
	restored, err := g.admission.Restore(admit.Proposal{
		Call:      c.Call,
		Input:     c.Request.Input,
		Actions:   c.Actions,
		Arguments: c.arguments,
		Encode:    encode,
	})
	if err != nil {
		return Opinion{}, err
	}
	if restored.Op != nil {
		c.restored = encode(restored.Op)
	}
	return Opinion{Objections: slices.Concat(c.arguments.Objections(), restored.Objections)}, nil
}

// sandboxGate decides where a command runs.
type sandboxGate struct{ *Session }

func (g sandboxGate) Hear(c *Case) (_ Opinion, err error) {
	situation := c.situation()
	consent := &dotenvConsent{Case: c}
	situation.Consent = consent
	judged := place.Call{Call: c.Call, Actions: c.Actions, Ruling: c.Ruling, Digest: c.digest}
	switch {
	case c.Request.Direct != nil:
		command := *c.Request.Direct
		command.Text = c.text()
		c.placement, err = g.placer.Direct(situation, command)
	case c.Request.HandOff != nil:
		c.placement = c.Request.HandOff.Place(situation, judged)
	case c.Request.Connection != nil:
		c.placement = place.Connection(c.Request.Connection.Connection)
	case c.Ruling.Verdict != rule.Never:
		judged.NewHosts, err = c.connectionsToNewHosts()
		c.placement = g.placer.Call(situation, judged)
	}
	return Opinion{Objections: c.placement.Objections, Stage: consent.stage}, err
}
