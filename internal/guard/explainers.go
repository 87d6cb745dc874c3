package guard

import (
	"slices"
	"sync"
)

// An Explainer takes what a confined command wrote to its terminal. If the sandbox
// made the command fail, it has that recorded, and returns the note for the model.
type Explainer func(output string) (note string)

const maxExplainers = 64

type waitingExplainer struct {
	session, call string
	explain       Explainer
}

type explainers struct {
	sync.Mutex
	waiting []waitingExplainer // the latest last
}

// ExplainLater keeps an explainer until its call has a result.
func (s *Session) ExplainLater(callID string, explain Explainer) {
	e := &s.guard.explainers
	e.Lock()
	defer e.Unlock()
	e.waiting = append(e.waiting, waitingExplainer{session: s.id, call: callID, explain: explain})
	e.waiting = slices.Delete(e.waiting, 0, max(0, len(e.waiting)-maxExplainers))
}

// Explain returns the note that a call's output still lacks. It is usually empty.
func (s *Session) Explain(callID, output string) string {
	explain := s.guard.explainers.take(s.id, callID)
	if explain == nil {
		return ""
	}
	return explain(output)
}

func (e *explainers) take(session, call string) Explainer {
	e.Lock()
	defer e.Unlock()
	for i, waiting := range slices.Backward(e.waiting) {
		if waiting.session == session && waiting.call == call {
			e.waiting = slices.Delete(e.waiting, i, i+1)
			return waiting.explain
		}
	}
	return nil
}
