package flow_test

import (
	"bytes"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"

	"picket/internal/compat/appa/flow"
)

func pick[T any](r *rand.Rand, items ...T) T { return items[r.IntN(len(items))] }

// agent makes events at random, most of them about what happened just before.
type agent struct {
	*rand.Rand
	calls  []flow.Call
	offers []flow.Offer
}

func (a *agent) next(step int) func(*flow.Engine) flow.Decision {
	recent := a.calls[max(0, len(a.calls)-1-a.IntN(2))]
	switch n := a.IntN(20); {
	case n < 4:
		tool := pick(a.Rand,
			"web", "web", "vault", "leak", "shell", "shell", "deploy", "deploy", "mail", "once", "plain", "Agent")
		recent = call("", tool, pick(a.Rand, `{}`, `{"a":1}`))
		fallthrough
	case n < 9:
		recent.ID = strconv.Itoa(step)
		a.calls = append(a.calls, recent)
		return func(e *flow.Engine) flow.Decision { return e.Propose(recent) }
	case n < 13:
		offer := a.offers[max(0, len(a.offers)-1-a.IntN(3))]
		arguments := remedy(offer, pick(a.Rand, ``, `,"label":{"trust":"suspicious"}`))
		ruling := pick(a.Rand, flow.Approved, flow.Denied, flow.NotAsked)
		return func(e *flow.Engine) flow.Decision { return e.Take(arguments, ruling) }
	case n < 17:
		outcome := pick(a.Rand, flow.Success, flow.Success, flow.Failure, flow.NoBody, flow.Indeterminate)
		r := result(recent, outcome, "text")
		return func(e *flow.Engine) flow.Decision { return e.Admit(r) }
	}
	return pick(a.Rand, (*flow.Engine).Prompt, (*flow.Engine).EndTurn,
		func(e *flow.Engine) flow.Decision { return e.StartChild("") },
		func(e *flow.Engine) flow.Decision { return e.EndChild("answer") })
}

func snapshot(t *testing.T, family *flow.Family) []byte {
	data, err := json.Marshal(family, json.Deterministic(true))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestRandomSessions(t *testing.T) {
	seen := map[string]int{}
	for seed := range uint64(60) {
		w := newWorld(t, office)
		w.answers["desk"] = `{"ruling":"approve"}`
		w.answers["mask"] = `{"body":"masked"}`
		w.answers["scrub"] = `{"body":"{}"}`
		a := &agent{rand.New(rand.NewPCG(seed, 0)), []flow.Call{call("", "plain", "{}")}, []flow.Offer{{ID: "none"}}}
		if seed%3 == 0 {
			w.read("web")
		}
		stored, approvals := snapshot(t, w.Family), 0
		for step := range 200 {
			event, before := a.next(step), w.Family.Labels()
			if a.IntN(8) == 0 {
				w.Child = pick(a.Rand, "", "", "kid")
			}
			restored := w.Engine
			restored.Family = new(flow.Family)
			if err := json.Unmarshal(stored, restored.Family); err != nil {
				t.Fatal(err)
			}
			decision := event(&w.Engine)
			a.offers = append(a.offers, decision.Offers...)
			seen[string(decision.Kind)]++

			if diff := cmp.Diff(decision, event(&restored)); diff != "" {
				t.Fatalf("seed %d, step %d: the restored state decides otherwise:\n%s", seed, step, diff)
			}
			if stored = snapshot(t, restored.Family); !bytes.Equal(stored, snapshot(t, w.Family)) {
				t.Fatalf("seed %d, step %d: the restored state differs from the one in memory", seed, step)
			}
			for id, old := range before {
				if now := w.Family.Labels()[id]; !now.Meet(old).Equal(now) {
					t.Fatalf("seed %d, step %d: %v loosened to %v", seed, step, old, now)
				} else if !now.Equal(old) {
					seen["lowering"]++
				}
			}
			// A deploy always needs attention, so each release spends an approval.
			if decision.Rule == w.Policy.Rules["host/claude-code/deploy"][0].At {
				switch decision.Kind {
				case flow.Authorize:
					approvals++
				case flow.Release:
					seen["spent"]++
					if approvals--; approvals < 0 {
						t.Fatalf("seed %d, step %d: an approval was spent twice", seed, step)
					}
				}
			}
		}
	}
	for _, what := range []string{
		"lowering", "spent", string(flow.Deliver), string(flow.Context), string(flow.Review), string(flow.Withhold),
	} {
		if seen[what] < 5 {
			t.Errorf("the sessions reached %s only %d times", what, seen[what])
		}
	}
}

func TestStateDoesNotGrowWithCalls(t *testing.T) {
	w := newWorld(t, office)
	w.answers["desk"] = `{"ruling":"deny"}`
	var sizes []int
	for i := range 3000 {
		arguments := `{"n":` + strconv.Itoa(10_000+i) + `}`
		w.Take(remedy(w.offers(call("1", "deploy", arguments), 1)[0], ""), flow.NotAsked)
		w.offers(call("1", "web", arguments), 1)
		w.want(w.Propose(call("1", "plain", arguments)), flow.Release, "")
		w.EndTurn()
		if i == 999 || i == 2999 {
			sizes = append(sizes, len(snapshot(t, w.Family)))
		}
	}
	if sizes[1] > sizes[0] {
		t.Errorf("the state grew from %d to %d bytes", sizes[0], sizes[1])
	}
}
