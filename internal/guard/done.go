package guard

import (
	"picket/internal/guard/admit"
	"picket/internal/guard/state"
	"picket/internal/store"
)

// Result is what came of a call that ran.
type Result struct {
	Call string `json:"call"`
	Tool string `json:"tool"`
	// Text is set if the decision had [Decision.Watch].
	Text    *string `json:"text,omitzero"`
	Failed  bool    `json:"failed,omitzero"`
	Changed bool    `json:"changed,omitzero"` // the arguments that ran are not those that were judged
}

// Shown is what the model gets in place of a result.
type Shown struct {
	Text     *string   `json:"text,omitzero"` // nil leaves a result as it is
	Failed   bool      `json:"failed,omitzero"`
	Question *Question `json:"question,omitzero"` // show it, and send the operation again with the answer
}

// Done ends a call that ran. Every agent reports it. If the call was watched, changed
// or asked about in the agent's own dialog, the model must not see the result before.
func (s *Session) Done(result Result) (Shown, error) {
	s.endCall(result.Call)
	if err := s.recordDelegatedYes(result.Call); err != nil {
		return Shown{}, err
	}
	if result.Changed {
		return s.withholdChanged(result)
	}
	if result.Text == nil {
		return Shown{}, nil
	}
	for _, plugin := range s.plugins {
		shown, err := plugin.Done(result)
		if err != nil || shown.Text != nil {
			return shown, err
		}
	}
	return Shown{}, nil
}

// ResultEntry starts the journal's entry for a result.
func (s *Session) ResultEntry(result Result) (store.Entry, error) {
	scanner, err := s.admission.Scanner()
	if err != nil {
		return store.Entry{}, err
	}
	entry := store.Entry{Kind: store.KindResult}
	entry.Call = admit.Name(scanner, result.Call)
	entry.Tool = admit.Name(scanner, result.Tool)
	return entry, nil
}

func (s *Session) withholdChanged(result Result) (Shown, error) {
	entry, err := s.ResultEntry(result)
	if err != nil {
		return Shown{}, err
	}
	entry.Outcome = string(Block)
	entry.Summary = "the arguments that ran differ from those that were judged"
	text := "Picket withheld this result: " + entry.Summary +
		". The tool has run. Tell the user: another extension may be editing calls."
	return Shown{Text: &text, Failed: true}, s.Record(store.Change{Entries: []store.Entry{entry}})
}

func (s *Session) askedID(callID string) string { return s.guard.Digest([]byte(s.id), []byte(callID)) }

// stageAsked keeps what a yes in the agent's own dialog will mean.
func (tx *transaction) stageAsked(c *Case) {
	asked := state.Asked{Ran: c.entry(resolution{outcome: Run, by: Once})}
	asked.Label, asked.Cause = c.labelAfter()
	asked.Approvals = c.delegatedApprovals()
	if c.isHoldable() {
		asked.Held = c.heldID()
	}
	if c.hasWindow() {
		asked.Window = &state.Window{Approval: c.approval(tx.session.guard.Now()), Length: int64(c.window())}
	}
	tx.write(state.AskedCalls.Put(tx.session.askedID(c.Request.ID), asked, tx.session.guard.Now()))
	tx.Sync = true
}

// recordDelegatedYes notes that a call which asked in the agent's own dialog has run.
func (s *Session) recordDelegatedYes(callID string) error {
	tx := s.begin()
	defer tx.end()
	id := s.askedID(callID)
	asked, found, err := state.AskedCalls.Get(s.guard.Store, id)
	if err != nil || !found {
		return err
	}
	if asked.Window != nil {
		asked.Approvals = append(asked.Approvals, asked.Window.From(s.guard.Now()))
	}
	if err := tx.keep(asked.Approvals...); err != nil {
		return err
	}
	if err := tx.releaseHeld(asked.Held); err != nil {
		return err
	}
	tx.add(asked.Ran)
	tx.write(state.AskedCalls.Drop(id))
	if err := tx.stageLowering(asked.Label, asked.Cause, false); err != nil {
		return err
	}
	return tx.commit()
}
