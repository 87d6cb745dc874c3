package guard_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"picket/internal/agent/pi"
	"picket/internal/base/home"
	"picket/internal/core/call"
	"picket/internal/guard"
	"picket/internal/store"
)

var piAdapter = guard.Adapter{Codec: pi.Codec{}}

// A rig is a guard with a home, a project and a clock of its own.
type rig struct {
	*testing.T
	*guard.Guard
	project string
	clock   time.Time
}

func newRig(t *testing.T, policy string) *rig {
	t.Helper()
	t.Parallel()
	root := t.TempDir()
	r := &rig{T: t, project: filepath.Join(root, "project"), clock: time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)}
	dirs := home.Dirs{User: root, Config: filepath.Join(root, "config"), State: filepath.Join(root, "state")}
	r.must(os.Mkdir(r.project, 0o700))
	r.must(dirs.MakeState())
	db, err := store.Open(dirs.State)
	r.must(err)
	t.Cleanup(func() { db.Close() })
	r.Guard = guard.New(guard.Config{Dirs: dirs, Store: db, Now: func() time.Time { return r.clock }})
	r.setPolicy(policy)
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) setPolicy(text string) { r.must(home.WriteFile(r.Dirs.Policy(), []byte(text), 0o600)) }

// restart forgets all that is not in the store.
func (r *rig) restart() { r.Guard = guard.New(r.Config) }

func (r *rig) session(id string) *guard.Session {
	r.Helper()
	s, err := r.Open(guard.Opening{Agent: "pi", Session: id, Cwd: r.project}, piAdapter)
	r.must(err)
	return s
}

// callOf is a call by an agent that can ask. Args are names and values in turn.
func callOf(tool string, args ...any) guard.Request {
	input := map[string]any{}
	for i := 0; i < len(args); i += 2 {
		input[args[i].(string)] = args[i+1]
	}
	return guard.Request{Use: call.Use{Tool: call.Tool{Name: tool}, Input: input}, Asking: guard.AskInDialog}
}

// expect decides a call, which must have the outcome.
func (r *rig) expect(s *guard.Session, call guard.Request, want guard.Outcome) guard.Decision {
	r.Helper()
	decision, err := s.Decide(call)
	r.must(err)
	if decision.Outcome != want {
		r.Fatalf("%s %v: got %s, want %s", call.Tool.Name, call.Input, decision.Outcome, want)
	}
	return decision
}

// answered returns a call, which must ask, with an answer to its question.
func (r *rig) answered(s *guard.Session, call guard.Request, choice guard.Choice) guard.Request {
	r.Helper()
	call.Answer = &guard.Answer{Question: r.expect(s, call, guard.Ask).Question.ID, Choice: choice}
	return call
}

func (r *rig) approve(s *guard.Session, call guard.Request, choice guard.Choice) {
	r.Helper()
	r.expect(s, r.answered(s, call, choice), guard.Run)
}

func (r *rig) journal() (entries []store.Entry) {
	r.must(r.Store.After(0, func(entry store.Entry) bool {
		entries = append(entries, entry)
		return true
	}))
	return entries
}

func (r *rig) wantIn(got string, wants ...string) {
	r.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			r.Errorf("got %q, want it to contain %q", got, want)
		}
	}
}
