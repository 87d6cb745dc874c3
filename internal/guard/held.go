package guard

import (
	"slices"
	"sync"

	"picket/internal/guard/state"
	"picket/internal/store"
)

const maxHeld = 20

// heldID binds a held call to its question and its folder.
func (c *Case) heldID() string {
	return c.session.guard.Digest([]byte(c.questionID()), []byte(c.session.originOf(c.Request).Cwd))
}

// isHoldable reports whether a call that asks in the agent's own dialog is also
// held, since only `picket approve` can take a yes that lasts.
func (c *Case) isHoldable() bool { return !c.onceOnly() }

// spendHeldAnswer returns a person's approval of this very call, or nil. It is
// spent in the change that records the call, so no crash lets it run two.
func (tx *transaction) spendHeldAnswer(c *Case) (*Answer, error) {
	id := c.heldID()
	answer, _, err := state.HeldAnswers.Get(tx.session.guard.Store, id)
	if err != nil {
		return nil, err
	}
	choice := Choice(answer.Choice)
	if !choice.allows() || !tx.session.guard.Now().Before(answer.Expires) {
		return nil, nil
	}
	tx.write(state.HeldAnswers.Drop(id))
	return &Answer{Question: c.questionID(), Choice: choice}, nil
}

// stageHeld puts a call at the head of those that wait for a person.
func (tx *transaction) stageHeld(c *Case) error {
	s := tx.session
	tx.lock(&s.guard.Held.orderLock)
	order, _, err := state.HeldOrder.Get(s.guard.Store, "")
	if err != nil {
		return err
	}
	now := s.guard.Now()
	held := state.Held{
		ID:      c.heldID(),
		Agent:   s.agent,
		Session: s.id,
		Project: s.project,
		Asked:   c.entry(resolution{outcome: Ask}),
		Text:    c.describeWhole(s.originOf(c.Request).Cwd),
		Expires: now.Add(state.HeldLife),
	}
	if c.hasWindow() {
		held.Text += "\n" + c.describeWindow()
	}
	if edit := c.proposal(); edit != nil {
		held.Always = describeEdit(edit)
	}
	if !c.onceOnly() {
		held.Covers = c.covers()
	}
	order = slices.DeleteFunc(order, func(id string) bool { return id == held.ID })
	order = slices.Insert(order, 0, held.ID)
	order = order[:min(len(order), maxHeld)]
	tx.write(state.HeldOrder.Put("", order, now), state.HeldCalls.Put(held.ID, held, now))
	return nil
}

// releaseHeld ends the wait of a call that has run on a yes in the agent's own dialog. A "once"
// from `picket approve` was for the same run; a longer answer stays for the next call.
func (tx *transaction) releaseHeld(id string) error {
	if id == "" {
		return nil
	}
	answer, _, err := state.HeldAnswers.Get(tx.session.guard.Store, id)
	tx.write(state.HeldCalls.Drop(id))
	if Choice(answer.Choice) == Once {
		tx.write(state.HeldAnswers.Drop(id))
	}
	return err
}

// HeldCalls are the calls of all sessions that wait for `picket approve`.
type HeldCalls struct {
	guard     *Guard
	orderLock sync.Mutex // held from reading their order until the commit
}

// Waiting returns the calls that wait for an answer, the latest first.
func (h *HeldCalls) Waiting() (waiting []state.Held, err error) {
	order, _, err := state.HeldOrder.Get(h.guard.Store, "")
	if err != nil {
		return nil, err
	}
	for _, id := range order {
		held, _, err := state.HeldCalls.Get(h.guard.Store, id)
		if err != nil {
			return nil, err
		}
		if h.guard.Now().Before(held.Expires) {
			waiting = append(waiting, held)
		}
	}
	return waiting, nil
}

// Answer records a person's choice for a held call.
func (h *HeldCalls) Answer(held state.Held, choice Choice) error {
	entry := held.Asked
	entry.Kind = store.KindAnswer
	entry.Held = false
	entry.Agent = held.Agent
	entry.Session = held.Session
	entry.Project = held.Project
	entry.By = string(choice)
	entry.Outcome = string(Block)
	if choice.allows() {
		entry.Outcome = "approved" // it runs only if the agent tries again
	}
	now := h.guard.Now()
	answer := state.HeldAnswer{Choice: string(choice), Expires: now.Add(state.HeldLife)}
	return h.guard.Record(store.Change{
		Entries: []store.Entry{entry},
		States:  []store.State{state.HeldCalls.Drop(held.ID), state.HeldAnswers.Put(held.ID, answer, now)},
		Sync:    true,
	})
}
