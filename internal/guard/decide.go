package guard

import (
	"errors"
	"fmt"
	"slices"

	"picket/internal/base/display"
	"picket/internal/base/hint"
	"picket/internal/core/rule"
	"picket/internal/store"
	"picket/internal/undo"
)

// Decide is the one way in which a call is decided. It hears every gate, resolves
// an ask, commits all that follows in one change, and carries out the obligations.
func (s *Session) Decide(request Request) (Decision, error) {
	c, err := s.newCase(request)
	if err != nil {
		return Decision{}, err
	}
	resolved, err := c.judge()
	if errors.Is(err, undo.ErrBusy) {
		return c.waiting(), nil
	}
	if err != nil {
		return Decision{}, err
	}
	if c.mayRun(resolved) {
		if err := c.fulfilObligations(); err != nil {
			return c.withdraw(err)
		}
	}
	return c.decision(resolved), nil
}

// judge returns once the decision is recorded, with every lock released.
func (c *Case) judge() (resolution, error) {
	defer c.releaseGates()
	if err := c.markLossless(); err != nil {
		return resolution{}, err
	}
	for _, gate := range c.gates() {
		opinion, err := gate.Hear(c)
		if err != nil {
			return resolution{}, err
		}
		c.add(opinion)
	}
	c.arguments.HideIn(c.Actions)

	tx := c.session.begin()
	defer tx.end()
	resolved, err := tx.resolve(c)
	if err != nil {
		return resolution{}, err
	}
	if err := tx.stage(c, resolved); err != nil {
		return resolution{}, err
	}
	return resolved, tx.commit()
}

// stage adds the call's entry to tx, with all that must last or be lost together with it.
func (tx *transaction) stage(c *Case, resolved resolution) error {
	runsAsUsual := c.Request.Direct != nil && c.placement.Name == ""
	addsNothing := c.isFurther() && c.Ruling.Verdict == rule.Allow && c.Request.HandOff.Hosts == nil
	if runsAsUsual || addsNothing {
		return nil // nothing was decided
	}
	entry := c.withQuestion(c.entry(resolved), resolved)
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
	case resolved.outcome == Run:
		return tx.stageLabel(c)
	case resolved.outcome == Ask && c.Request.Asking == AskDelegated:
		tx.stageAsked(c)
		if c.isHoldable() {
			return tx.stageHeld(c)
		}
	case resolved.outcome == Ask && c.Request.Asking == AskHeld:
		return tx.stageHeld(c)
	}
	return nil
}

// mayRun reports whether the call can run with no further word from the guard.
func (c *Case) mayRun(resolved resolution) bool {
	delegated := resolved.outcome == Ask && c.Request.Asking == AskDelegated
	return resolved.outcome == Run || delegated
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
func (c *Case) withdraw(cause error) (Decision, error) {
	resolved := resolution{outcome: Block, by: unfulfilled}
	entry := c.entry(resolved)
	reason := display.Clip(c.arguments.HideQuoted(hint.Text(cause)), maxReasonChars, 1)
	entry.Causes = []store.Cause{{Rule: string(unfulfilled), Reason: "Picket could not prepare it: " + reason + "."}}
	entry.Exception = ""
	if err := c.session.Record(store.Change{Entries: []store.Entry{entry}}); err != nil {
		return Decision{}, err
	}
	decision := c.decision(resolved)
	decision.Reason = fmt.Sprintf("Picket could not prepare this %s call, so it did not run: %s. Tell the user.",
		display.Line(c.Tool.Name), display.Line(hint.Text(cause)))
	return decision, nil
}

func (c *Case) decision(resolved resolution) Decision {
	decision := Decision{
		Outcome: resolved.outcome,
		Verdict: c.Ruling.Verdict,
		Sandbox: c.placement.Name,
		Ruling:  c.Ruling,
		Actions: c.Actions,
	}
	switch {
	case resolved.outcome == Block:
		decision.Reason = c.refusal(resolved.by)
	case resolved.outcome == Ask && c.Request.Asking == AskHeld:
		decision.Outcome = Block
		decision.Reason = c.heldRefusal()
	case resolved.outcome == Ask:
		decision.Question = resolved.question
	}
	if c.mayRun(resolved) {
		decision.Input = c.restored
		decision.Freeze = c.Policy.FreezeArguments
		decision.Watch = c.watched
		decision.Confinement = c.placement.Confinement
		decision.Approved = c.approvedDigests(resolved)
		decision.Reach = c.reach(resolved)
	}
	return decision
}
