package guard

import (
	"fmt"
	"slices"

	"picket/internal/base/display"
	"picket/internal/base/hint"
	"picket/internal/store"
)

// Decide is the one way in which a call is decided. It hears every gate, settles
// an ask, commits all that follows in one change, and carries out the obligations.
func (s *Session) Decide(request Request) (Decision, error) {
	c, err := s.newCase(request)
	if err != nil {
		return Decision{}, err
	}
	settled, err := s.judge(c)
	if err != nil {
		return Decision{}, err
	}
	if c.mayRun(settled) {
		if err := c.fulfilObligations(); err != nil {
			return s.withdraw(c, err)
		}
	}
	return c.decision(settled), nil
}

// judge returns once the decision is recorded, with every lock released.
func (s *Session) judge(c *Case) (settlement, error) {
	defer c.releaseGates()
	for _, gate := range s.gatesFor(c) {
		opinion, err := gate.Hear(c)
		if err != nil {
			return settlement{}, err
		}
		c.add(opinion)
	}
	c.arguments.HideIn(c.Actions)

	tx := s.begin()
	defer tx.end()
	settled, err := s.settle(c, tx)
	if err != nil {
		return settlement{}, err
	}
	if err := s.stage(c, settled, tx); err != nil {
		return settlement{}, err
	}
	return settled, tx.commit()
}

// stage adds the call's entry to tx, with all that must last or be lost together with it.
func (s *Session) stage(c *Case, settled settlement, tx *transaction) error {
	runsAsUsual := c.Request.Direct != nil && c.placement.Name == ""
	if runsAsUsual {
		return nil // nothing was decided
	}
	entry := c.entry(settled)
	position := len(tx.Entries)
	for _, opinion := range c.opinions {
		if opinion.Stage == nil {
			continue
		}
		if err := opinion.Stage(&entry, &tx.Change); err != nil {
			return err
		}
	}
	tx.Entries = slices.Insert(tx.Entries, position, entry)
	switch {
	case settled.outcome == Run:
		return s.stageLabel(c, tx)
	case settled.outcome == Ask && c.Request.Asking == AskDelegated:
		s.stageAsked(c, tx)
	case settled.outcome == Ask && c.Request.Asking == AskHeld:
		return s.stageHeld(c, tx)
	}
	return nil
}

// mayRun reports whether the call can run with no further word from the guard.
func (c *Case) mayRun(settled settlement) bool {
	delegated := settled.outcome == Ask && c.Request.Asking == AskDelegated
	return settled.outcome == Run || delegated
}

func (c *Case) fulfilObligations() error {
	for _, fulfil := range c.obligations {
		if err := fulfil(); err != nil {
			return err
		}
	}
	return nil
}

// withdraw blocks a call whose obligation has failed. The journal already says
// that it may run, so it gets a second entry.
func (s *Session) withdraw(c *Case, cause error) (Decision, error) {
	settled := settlement{outcome: Block, by: unfulfilled}
	if err := s.Record(store.Change{Entries: []store.Entry{c.entry(settled)}}); err != nil {
		return Decision{}, err
	}
	decision := c.decision(settled)
	decision.Reason = fmt.Sprintf("Picket could not prepare this %s call, so it did not run: %s. Tell the user.",
		display.Line(c.Tool.Name), display.Line(hint.Text(cause)))
	return decision, nil
}

func (c *Case) decision(settled settlement) Decision {
	decision := Decision{
		Outcome: settled.outcome,
		Verdict: c.Ruling.Verdict,
		Sandbox: c.placement.Name,
		Ruling:  c.Ruling,
		Actions: c.Actions,
	}
	switch {
	case settled.outcome == Block:
		decision.Reason = c.refusal(settled.by)
	case settled.outcome == Ask && c.Request.Asking == AskHeld:
		decision.Outcome = Block
		decision.Reason = c.heldRefusal()
	case settled.outcome == Ask:
		decision.Question = settled.question
	}
	if c.mayRun(settled) {
		decision.Input = c.restored
		decision.Freeze = c.Policy.FreezeArguments
		decision.Watch = c.watched
		decision.Confinement = c.placement.Confinement
	}
	return decision
}
