package gate_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"picket/internal/agent/pi"
	"picket/internal/base/home"
	"picket/internal/compat/appa/appafile"
	"picket/internal/compat/appa/flow"
	"picket/internal/compat/appa/gate"
	"picket/internal/core/call"
	"picket/internal/guard"
	"picket/internal/store"
)

const appaPolicy = `[policy]
version = 2
tool = [
  { name = "web", delta = { trust = "suspicious" } },
  { name = "edit", effects = ["edited"] },
  { name = "push", requires = { trust = "trusted" } },
]
authority = [{ name = "owner", permits = { trust_below = "trusted" } }]
[externals.authorities.owner]
builtin = "hitl"`

// startRuntime is a process's start: nothing is shared with an earlier one but dir.
func startRuntime(t testing.TB, dir, text string) (*gate.Runtime, *store.Store) {
	t.Helper()
	policy, err := appafile.Compile(appafile.Source{Files: []appafile.File{{Name: "appa.toml", Data: []byte(text)}}})
	if err != nil {
		t.Fatal(err)
	}
	db, err := store.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	runtime, err := gate.NewRuntime(guard.New(guard.Config{Store: db}), policy, nil)
	if err != nil {
		t.Fatal(err)
	}
	return runtime, db
}

func appaCall(id, tool, text string) flow.Call {
	return flow.Call{ID: id, Tool: "host/claude-code/" + tool, Arguments: fmt.Appendf(nil, `{"text":%q}`, text)}
}

func wantKind(t testing.TB, got flow.Decision, want flow.Kind) flow.Decision {
	t.Helper()
	if got.Kind != want {
		t.Fatalf("got %s %q, want %s", got.Kind, got.Text, want)
	}
	return got
}

func takeFirst(s gate.RuntimeSession, blocked flow.Decision) flow.Decision {
	return s.Take(fmt.Appendf(nil, `{"offer_id":%q}`, blocked.Offers[0].ID),
		func(string, time.Duration) flow.Ruling { return flow.Approved })
}

func finish(s gate.RuntimeSession, call flow.Call) flow.Decision {
	return s.Admit(flow.Result{
		CallID:    call.ID,
		Tool:      call.Tool,
		Arguments: call.Arguments,
		Outcome:   flow.Success,
		Body:      "text",
	})
}

func TestAppaStateSurvivesARestartAfterEveryEvent(t *testing.T) {
	dir, secret, policy := t.TempDir(), rand.Text(), appaPolicy
	restarted := func() gate.RuntimeSession {
		runtime, _ := startRuntime(t, dir, policy)
		policy = "[policy]\nversion = 2" // the session keeps the policy that it opened with
		return runtime.Session("s", "")
	}
	web, push := appaCall("1", "web", "page"), appaCall("2", "push", secret)
	for _, call := range []flow.Call{web, push} {
		blocked := wantKind(t, restarted().Propose(call), flow.Deny)
		wantKind(t, takeFirst(restarted(), blocked), flow.Authorize)
		wantKind(t, restarted().Propose(call), flow.Release)
		wantKind(t, finish(restarted(), call), flow.Ack)
	}
	wantKind(t, restarted().Propose(push), flow.Deny)

	files, _ := filepath.Glob(filepath.Join(dir, "picket.db*"))
	var stored []byte
	for _, path := range files {
		data, _ := os.ReadFile(path)
		stored = append(stored, data...)
	}
	if bytes.Contains(stored, []byte(secret)) || !bytes.Contains(stored, []byte("that rules out push")) {
		t.Error("the store holds a blocked call's arguments in the clear, or not what lowered the label")
	}
}

func TestAnAppaApprovalIsSpentOnceUnderARace(t *testing.T) {
	runtime, db := startRuntime(t, t.TempDir(), appaPolicy)
	s := runtime.Session("s", "")
	takeFirst(s, s.Propose(appaCall("1", "web", "")))
	var released atomic.Int32
	var group sync.WaitGroup
	for i := range 16 {
		group.Go(func() {
			if s.Propose(appaCall(strconv.Itoa(i), "web", "")).Kind == flow.Release {
				released.Add(1)
			}
		})
	}
	if group.Wait(); released.Load() != 1 {
		t.Errorf("%d calls were released, want 1", released.Load())
	}
	db.Close()
	wantKind(t, s.Propose(appaCall("x", "edit", "")), flow.Refuse)
}

// An opener starts on the store in dir, as a new process would, and returns a
// way to pass one call and its result through the same session.
type opener func(b *testing.B, dir string) (work func(id string), db *store.Store)

func openRuntime(b *testing.B, dir string) (func(string), *store.Store) {
	runtime, db := startRuntime(b, dir, appaPolicy)
	s := runtime.Session("s", "")
	return func(id string) {
		call := appaCall(id, "edit", id)
		wantKind(b, s.Propose(call), flow.Release)
		wantKind(b, finish(s, call), flow.Ack)
	}, db
}

func openPiSession(b *testing.B, dir string) (func(string), *store.Store) {
	config := filepath.Join(dir, "appa.toml")
	db, err := store.Open(dir)
	if err = errors.Join(err, os.WriteFile(config, []byte(strings.Replace(appaPolicy, `"edit"`, `"Bash"`, 1)),
		0o600)); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { db.Close() })
	g := guard.New(guard.Config{
		Store:   db,
		Dirs:    home.Dirs{User: dir, Config: dir, State: dir},
		Plugins: []guard.OpenPlugin{gate.Plugin(gate.Options{})},
	})
	opening := guard.Opening{Session: "s", Cwd: dir, Env: map[string]string{"APPA_GATE": "1", "APPA_CONFIG": config}}
	if err := gate.OfferHere(&opening); err != nil {
		b.Fatal(err)
	}
	s, err := g.Open(opening, guard.Adapter{Codec: pi.Codec{}})
	if err != nil {
		b.Fatal(err)
	}
	return func(id string) {
		use := call.Use{ID: id, Tool: call.Tool{Name: "bash"}, Input: map[string]any{"command": "gh pr view " + id}}
		decision, callErr := s.Decide(guard.Request{Use: use})
		shown, err := s.Done(guard.Result{Call: id, Tool: "bash", Text: new("text")})
		if err = errors.Join(callErr, err); err != nil || !decision.Watch || shown.Text != nil {
			b.Fatalf("got %+v, %+v, %v", decision, shown, err)
		}
	}, db
}

// BenchmarkLongSession compares a session of 10,000 calls with one of 100, each
// in a store of its own, by the medians of interleaved samples.
func BenchmarkLongSession(b *testing.B) {
	b.Run("runtime", func(b *testing.B) { compareSessions(b, openRuntime) })
	b.Run("pi", func(b *testing.B) { compareSessions(b, openPiSession) })
}

func compareSessions(b *testing.B, open opener) {
	calls := 0
	next := func() string { calls++; return strconv.Itoa(calls) }
	var dirs [2]string
	var sessions [2]func(string)
	begin := func(i, length int) {
		dirs[i] = b.TempDir()
		sessions[i], _ = open(b, dirs[i])
		for range length {
			sessions[i](next())
		}
	}
	var decisions, reopenings [2][]time.Duration
	timed := func(into *[]time.Duration, do func()) {
		start := time.Now()
		do()
		*into = append(*into, time.Since(start))
	}
	begin(1, 10_000)
	for b.Loop() {
		begin(0, 100)
		for sample := range 40 {
			timed(&decisions[sample%2], func() { sessions[sample%2](next()) })
		}
		for i, dir := range dirs {
			timed(&reopenings[i], func() {
				work, db := open(b, dir)
				work(next())
				db.Close()
			})
		}
	}
	median := func(samples []time.Duration) float64 {
		slices.Sort(samples)
		return float64(samples[len(samples)/2].Microseconds())
	}
	b.ReportMetric(median(decisions[1]), "µs/call-and-result")
	b.ReportMetric(median(decisions[1])/median(decisions[0]), "decision-ratio")
	b.ReportMetric(median(reopenings[1]), "µs/reopen")
	b.ReportMetric(median(reopenings[1])/median(reopenings[0]), "reopen-ratio")
}
