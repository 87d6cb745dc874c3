package guard

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"picket/internal/base/display"
	"picket/internal/core/rule"
	"picket/internal/store"
)

// Held is a call that asked in an agent which cannot, and waits for a person.
type Held struct {
	ID      string      `json:"id"`
	Agent   string      `json:"agent"`
	Session string      `json:"session"`
	Project string      `json:"project"`
	Asked   store.Entry `json:"asked"`  // what the journal has of it
	Text    string      `json:"text"`   // the whole call and the rules, safe for a terminal
	Covers  string      `json:"covers"` // what an approval for the session would; empty if none is offered
	Expires time.Time   `json:"expires"`
}

type heldAnswer struct {
	Choice  Choice    `json:"choice"`
	Expires time.Time `json:"expires"`
}

// HeldLife is how long a held call waits for an answer, and an answer for the call.
const HeldLife = 30 * time.Minute

const (
	maxHeld     = 20
	heldListKey = "held"
)

func heldKey(id string) string   { return "held/" + id }
func answerKey(id string) string { return "answer/" + id }

// CallOrHold is [Session.Call] for an agent that cannot ask. An ask is blocked
// and held; once [Guard.Answer] has approved it, the same call runs.
func (s *Session) CallOrHold(call Call) (Decision, error) {
	call.CanAsk = true
	j, err := s.judge(call)
	if err != nil {
		return Decision{}, err
	}
	if j.ruling.Verdict != rule.Ask {
		return s.decide(j)
	}
	id := s.guard.digest([]byte(s.questionID(j)), []byte(call.Origin.Cwd))
	s.guard.holding.Lock()
	defer s.guard.holding.Unlock()
	var answer heldAnswer
	if _, err := s.guard.Store.State(answerKey(id), &answer); err != nil {
		return Decision{}, err
	}
	if answer.Choice.allows() && s.guard.Now().Before(answer.Expires) {
		// Spent first, so that no crash lets one approval run two calls.
		if err := s.record(store.Change{States: []store.State{{Key: answerKey(id)}}, Sync: true}); err != nil {
			return Decision{}, err
		}
		j.Answer = &Answer{Question: s.questionID(j), Choice: answer.Choice}
	}
	decision, err := s.decide(j)
	if err != nil || decision.Outcome != Ask {
		return decision, err
	}
	decision.Outcome, decision.Question = Block, nil
	decision.Reason = fmt.Sprintf("This call needs the user's approval (%s), so it did not run.%s "+
		"Ask the user to run `picket approve` in a terminal of their own; once they have, make exactly this call again. "+
		"Do not run that command yourself, or reach the same end another way.", j.rulesForModel(), j.reasonForModel())
	return decision, s.hold(id, j)
}

func (s *Session) hold(id string, j *judgement) error {
	var ids []string
	if _, err := s.guard.Store.State(heldListKey, &ids); err != nil {
		return err
	}
	ids = slices.DeleteFunc(ids, func(other string) bool { return other == id })
	ids = slices.Insert(ids[:min(len(ids), maxHeld-1)], 0, id)
	held := Held{
		ID: id, Agent: s.agent, Session: s.id, Project: s.project, Asked: j.entry(settlement{outcome: Ask}),
		Text: j.describeWhole(), Expires: s.guard.Now().Add(HeldLife),
	}
	if !j.onceOnly() {
		held.Covers = j.covers()
	}
	return s.record(store.Change{States: []store.State{{Key: heldListKey, Value: ids}, {Key: heldKey(id), Value: held, Expires: held.Expires}}})
}

// describeWhole clips no argument, since a terminal can scroll.
func (j *judgement) describeWhole() string {
	lines := []string{"Tool: " + display.Line(j.arguments.hide(j.Tool.Name)), "Folder: " + display.Line(j.arguments.hide(j.Origin.Cwd))}
	args, isObject := j.arguments.admitted.(map[string]any)
	if !isObject {
		args = map[string]any{"Arguments": j.arguments.admitted}
	}
	for _, name := range slices.Sorted(maps.Keys(args)) {
		lines = append(lines, display.Line(name)+": "+display.Block(valueText(args[name]), margin))
	}
	return strings.Join(slices.Concat(lines, []string{""}, j.describeMatches()), "\n")
}

// Held returns the calls that wait for an answer, the latest first.
func (g *Guard) Held() (waiting []Held, err error) {
	var ids []string
	if _, err := g.Store.State(heldListKey, &ids); err != nil {
		return nil, err
	}
	for _, id := range ids {
		var held Held
		if _, err := g.Store.State(heldKey(id), &held); err != nil {
			return nil, err
		}
		if g.Now().Before(held.Expires) {
			waiting = append(waiting, held)
		}
	}
	return waiting, nil
}

// Answer records a person's choice for a held call.
func (g *Guard) Answer(held Held, choice Choice) error {
	entry := held.Asked
	entry.Kind, entry.Agent, entry.Session, entry.Project = "answer", held.Agent, held.Session, held.Project
	entry.Outcome, entry.By = string(Block), string(choice)
	if choice.allows() {
		entry.Outcome = "approved" // it runs only if the agent tries again
	}
	answer := heldAnswer{choice, g.Now().Add(HeldLife)}
	states := []store.State{{Key: heldKey(held.ID)}, {Key: answerKey(held.ID), Value: answer, Expires: answer.Expires}}
	return g.Record(store.Change{Entries: []store.Entry{entry}, States: states, Sync: true})
}
