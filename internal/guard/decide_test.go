package guard_test

import (
	"errors"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/ncruces/go-sqlite3/driver"

	"picket/internal/confine/place"
	"picket/internal/core/rule"
	"picket/internal/guard"
	"picket/internal/store"
	"picket/internal/testkit/guardtest"
)

// A gateFunc is a plugin that only hears calls.
type gateFunc func(*guard.Case) guard.Opinion

func (f gateFunc) Hear(c *guard.Case) (guard.Opinion, error) { return f(c), nil }
func (gateFunc) Done(guard.Result) (guard.Shown, error)      { return guard.Shown{}, nil }
func (gateFunc) Watches() bool                               { return false }
func (gateFunc) EndTurn() error                              { return nil }
func (gateFunc) Brief(*guard.Brief)                          {}
func (gateFunc) Status() []string                            { return nil }

func (r *rig) addGate(gate gateFunc) {
	r.Plugins = append(r.Plugins, func(*guard.Session, guard.Opening) (guard.Plugin, error) { return gate, nil })
}

// obliging puts an obligation on the calls of one tool.
func obliging(tool string, obligation guard.Obligation) gateFunc {
	return func(c *guard.Case) guard.Opinion {
		if c.Tool.Name != tool {
			return guard.Opinion{}
		}
		return guard.Opinion{Obligations: []guard.Obligation{obligation}}
	}
}

// outcomes lists the journal's calls and labels.
func (r *rig) outcomes() (lines []string) {
	for _, entry := range r.Journal() {
		if entry.Kind == store.KindCall || entry.Kind == store.KindLabel {
			lines = append(lines, entry.Kind+" "+entry.Tool+" "+entry.Outcome+" "+entry.By)
		}
	}
	return lines
}

func (r *rig) wantOutcomes(want ...string) {
	r.Helper()
	if diff := cmp.Diff(want, r.outcomes()); diff != "" {
		r.Error(diff)
	}
}

func TestAGateOnlyTightens(t *testing.T) {
	r := newRig(t, "[[rule]]\nverdict = 'never'\ntool = 'wipe'")
	r.addGate(func(c *guard.Case) guard.Opinion {
		verdict := rule.Allow
		if c.Tool.Name == "send" {
			verdict = rule.Ask
		}
		return guard.Opinion{Objections: []rule.Objection{rule.Object("mine", verdict, "I say so.")}}
	})
	s := r.Session("s")
	r.Expect(s, guardtest.Call("wipe"), guard.Block)
	r.Expect(s, guardtest.Call("look"), guard.Run)
	r.WantIn(r.Expect(s, guardtest.Call("send"), guard.Ask).Question.Text, "mine: I say so.")
	r.Approve(s, guardtest.Call("send"), guard.ForSession)
	r.Expect(s, guardtest.Call("send"), guard.Run)
}

func TestAnObligationRunsAfterTheRecordAndHoldsNoLock(t *testing.T) {
	r := newRig(t, "")
	var s *guard.Session
	r.addGate(obliging("web_search", func() error {
		r.wantOutcomes("call web_search run ", "label web_search  ")
		r.Approve(s, shellCall("base64 .env"), guard.Once) // it takes the session's lock, and the labels'
		return nil
	}))
	s = r.Session("s")
	r.Expect(s, guardtest.Call("web_search"), guard.Run)
	r.WantIn(s.Brief().Footer, "has read outside text and private data")
}

func TestObligationsAreOnlyForACallThatMayRun(t *testing.T) {
	r := newRig(t, deployPolicy)
	fulfilled := 0
	r.addGate(obliging("deploy", func() error {
		fulfilled++
		return nil
	}))
	s := r.Session("s")
	request := guardtest.Call("deploy")
	for _, step := range []struct {
		asking    guard.Asking
		outcome   guard.Outcome
		fulfilled int
	}{
		{guard.CannotAsk, guard.Block, 0},
		{guard.AskInDialog, guard.Ask, 0},
		{guard.AskHeld, guard.Block, 0},
		{guard.AskDelegated, guard.Ask, 1}, // the guard hears no more before it runs
	} {
		request.Asking = step.asking
		r.Expect(s, request, step.outcome)
		if fulfilled != step.fulfilled {
			t.Errorf("asking %d: got %d obligations fulfilled, want %d", step.asking, fulfilled, step.fulfilled)
		}
	}
}

func TestAFailedObligationBlocksTheCall(t *testing.T) {
	r := newRig(t, "")
	r.addGate(obliging("look", func() error { return errors.New("no room") }))
	r.WantIn(r.Expect(r.Session("s"), guardtest.Call("look"), guard.Block).Reason, "did not run", "no room")
	r.wantOutcomes("call look run ", "call look block obligation")
}

func TestACallIsRecordedWithItsLabelOrNotAtAll(t *testing.T) {
	r := newRig(t, "")
	s := r.Session("s")
	db, err := driver.Open(filepath.Join(r.Dirs.State, "picket.db"))
	r.Must(err)
	defer db.Close()
	_, err = db.Exec(`CREATE TRIGGER refuse BEFORE INSERT ON state WHEN new.key LIKE 'label/%'
		BEGIN SELECT raise(ABORT, 'no room'); END`)
	r.Must(err)
	if decision, err := s.Decide(guardtest.Call("web_search")); err == nil {
		t.Errorf("got %s, want an error", decision.Outcome)
	}
	r.wantOutcomes()
}

func TestADelegatedAskTakesEffectWhenTheCallIsDone(t *testing.T) {
	r := newRig(t, "")
	s := r.Session("s")
	request := shellCall("base64 .env")
	request.ID = "1"
	request.Asking = guard.AskDelegated
	r.Expect(s, request, guard.Ask)
	r.WantNotIn(s.Brief().Footer, "has read")
	for range 2 {
		_, err := s.Done(guard.Result{Call: "1", Tool: "bash"})
		r.Must(err)
	}
	r.wantOutcomes("call bash ask ", "call bash run once", "label bash  ")
}

func TestABuiltInToolInAnUnexpectedShapeAsksEachTime(t *testing.T) {
	r := newRig(t, "")
	s := r.Session("s")
	for _, request := range []guard.Request{
		guardtest.Call("bash", "cmd", "ls"), guardtest.Call("read", "filePath", "a.txt"),
	} {
		r.WantIn(r.Expect(s, request, guard.Ask).Question.Text, "tool.unexpected-shape")
		r.Approve(s, request, guard.ForSession)
		r.Expect(s, request, guard.Ask)
	}
}

func TestADirectCommandIsPlacedAndRecordedButNotJudged(t *testing.T) {
	r := newRig(t, "")
	request := shellCall("sudo make install")
	request.Direct = &place.Direct{Always: true, Profile: "offline"}
	if got := r.Expect(r.Session("s"), request, guard.Run).Confinement; got == nil || !got.Profile.Closed {
		t.Errorf("got the confinement %+v, want the profile offline", got)
	}
	journal := r.Journal()
	last := journal[len(journal)-1]
	got := []string{last.Kind, last.Sandbox, last.Summary}
	if want := []string{"sandbox", "offline", "sudo make install"}; !slices.Equal(got, want) {
		t.Errorf("got the entry %q, want %q", got, want)
	}
}
