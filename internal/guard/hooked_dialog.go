package guard

import (
	"time"

	"picket/internal/core/label"
	"picket/internal/store"
)

// askedCall is what remains to be done if the person says yes in the agent's own dialog.
type askedCall struct {
	Ran   store.Entry `json:"ran"`
	Label label.Label `json:"label,omitzero"`
	Cause store.Entry `json:"cause"`
}

// askedLife is how long a dialog may stay open.
const askedLife = 30 * 24 * time.Hour

func (s *Session) askedKey(call string) string {
	return "asked/" + s.guard.digest([]byte(s.id), []byte(call))
}

// CallOrDelegate is [Session.Call] for an agent that shows an ask in a dialog of
// its own, and reports no answer. It must call [Session.Ran] before the model
// sees a result.
func (s *Session) CallOrDelegate(call Call) (Decision, error) {
	call.CanAsk = true
	j, err := s.judge(call)
	if err != nil {
		return Decision{}, err
	}
	decision, err := s.decide(j)
	if err != nil || decision.Outcome != Ask {
		return decision, err
	}
	decision.Input = j.restored
	asked := askedCall{Ran: j.entry(settlement{outcome: Run, by: Once})}
	asked.Label, asked.Cause = j.lowered()
	state := store.State{Key: s.askedKey(call.ID), Value: asked, Expires: s.guard.Now().Add(askedLife)}
	return decision, s.record(store.Change{States: []store.State{state}, Sync: true})
}

// Ran notes that a call has run. If it had asked, the person said yes.
func (s *Session) Ran(call string) error {
	defer s.guard.lock(s.id)()
	var asked askedCall
	if found, err := s.guard.Store.State(s.askedKey(call), &asked); err != nil || !found {
		return err
	}
	if err := s.lowerTo(asked.Label, asked.Cause, false); err != nil {
		return err
	}
	return s.record(store.Change{Entries: []store.Entry{asked.Ran}, States: []store.State{{Key: s.askedKey(call)}}})
}
