// Package guardtest gives a test a guard of its own.
package guardtest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	_ "picket/internal/agent/all" // registers the agents' files
	"picket/internal/agent/pi"
	"picket/internal/base/home"
	"picket/internal/core/call"
	"picket/internal/guard"
	"picket/internal/store"
)

// Pi reads calls as Pi does.
var Pi = guard.Adapter{Codec: pi.Codec{}, ReplacesAll: true}

// A Rig is a guard with a home, a project and a clock of its own.
type Rig struct {
	*testing.T
	*guard.Guard
	Project string
	Clock   time.Time
}

// New runs the test in parallel, under the user's policy.
func New(t *testing.T, policy string) *Rig {
	t.Helper()
	t.Parallel()
	root := t.TempDir()
	r := &Rig{T: t, Project: filepath.Join(root, "project")}
	r.Clock = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)
	dirs := home.Dirs{User: root, Config: filepath.Join(root, "config"), State: filepath.Join(root, "state")}
	r.Must(os.Mkdir(r.Project, 0o700))
	r.Must(dirs.MakeState())
	db, err := store.Open(dirs.State)
	r.Must(err)
	t.Cleanup(func() { db.Close() })
	r.Guard = guard.New(guard.Config{Dirs: dirs, Store: db, Now: func() time.Time { return r.Clock }})
	r.SetPolicy(policy)
	return r
}

// Must ends the test at an error.
func (r *Rig) Must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// SetPolicy replaces the user's policy.
func (r *Rig) SetPolicy(text string) { r.Must(home.WriteFile(r.Dirs.Policy(), []byte(text), 0o600)) }

// Restart forgets all that is not in the store.
func (r *Rig) Restart() { r.Guard = guard.New(r.Config) }

// Session opens a session of Pi in the project.
func (r *Rig) Session(id string) *guard.Session {
	r.Helper()
	s, err := r.Open(guard.Opening{Agent: "pi", Session: id, Cwd: r.Project}, Pi)
	r.Must(err)
	return s
}

// Call is a call by an agent that can ask. Args are names and values in turn.
func Call(tool string, args ...any) guard.Request {
	input := map[string]any{}
	for i := 0; i < len(args); i += 2 {
		input[args[i].(string)] = args[i+1]
	}
	return guard.Request{Use: call.Use{Tool: call.Tool{Name: tool}, Input: input}, Asking: guard.AskInDialog}
}

// Expect decides a call, which must have the outcome.
func (r *Rig) Expect(s *guard.Session, call guard.Request, want guard.Outcome) guard.Decision {
	r.Helper()
	decision, err := s.Decide(call)
	r.Must(err)
	if decision.Outcome != want {
		r.Fatalf("%s %v: got %s, want %s", call.Tool.Name, call.Input, decision.Outcome, want)
	}
	return decision
}

// Answered returns a call, which must ask, with an answer to its question.
func (r *Rig) Answered(s *guard.Session, call guard.Request, choice guard.Choice) guard.Request {
	r.Helper()
	call.Answer = &guard.Answer{Question: r.Expect(s, call, guard.Ask).Question.ID, Choice: choice}
	return call
}

// Approve answers a call, which must ask and then run.
func (r *Rig) Approve(s *guard.Session, call guard.Request, choice guard.Choice) {
	r.Helper()
	r.Expect(s, r.Answered(s, call, choice), guard.Run)
}

// Journal returns every entry.
func (r *Rig) Journal() (entries []store.Entry) {
	r.Must(r.Store.After(0, func(entry store.Entry) bool {
		entries = append(entries, entry)
		return true
	}))
	return entries
}

// WantNotIn checks that got does not contain unwanted.
func (r *Rig) WantNotIn(got, unwanted string) {
	r.Helper()
	if strings.Contains(got, unwanted) {
		r.Errorf("got %q, want it without %q", got, unwanted)
	}
}

// WantIn checks that got contains each of wants.
func (r *Rig) WantIn(got string, wants ...string) {
	r.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			r.Errorf("got %q, want it to contain %q", got, want)
		}
	}
}
