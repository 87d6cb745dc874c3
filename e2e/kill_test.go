package e2e

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/compat/appa/gate"
	"picket/internal/egress"
	"picket/internal/guard"
	"picket/internal/serve/daemon"
	"picket/internal/testkit/agenttest"
)

var (
	killRounds = flag.Int("kill-rounds", 20, "how many times TestKilledUnderLoad kills the daemon")
	killSeed   = flag.Uint64("kill-seed", 1, "the seed of its work and of its moments")
)

const approvalPolicy = `[policy]
version = 2
tool = [
  { name = "Bash(command:deploy *)", requires = { attention = ["release"] } },
  { name = "Bash" },
  { name = "Write" },
]
authority = [{ name = "owner", permits = { attention = ["release"] } }]
[externals.authorities.owner]
builtin = "hitl"
`

// A victim is one agent's work, and all that the daemon has told it. The kill
// comes at any moment, so whatever was not acknowledged may or may not stand.
type victim struct {
	keyed
	random *rand.Rand
	name   string
	made   int

	opening guard.Opening
	c       *wire

	decided    map[string]guard.Outcome // by call
	suspicious map[string]bool          // by session
	approved   string                   // the command whose approval is being spent
	released   map[string]int           // how often each approved command was let run
	unsent     []caught                 // signed requests that have not yet been refused as replays
}

func (v *victim) fresh() string {
	v.made++
	return fmt.Sprintf("%s-%d", v.name, v.made)
}

// work goes on until the daemon is gone.
func (v *victim) work() {
	steps := []func() error{v.decide, v.decide, v.lower, v.tryLabel, v.spendApproval, v.spendReceipt}
	if v.opening.Session == "" || v.approved == "" && v.random.IntN(2) == 0 {
		v.opening.Session = v.fresh()
	}
	var err error
	if v.c, err = v.connect(v.opening); err == nil {
		defer v.c.Close()
	}
	for err == nil {
		err = steps[v.random.IntN(len(steps))]()
	}
	if _, refused := errors.AsType[*refusal](err); refused {
		v.tb.Errorf("%s: %v", v.name, err)
	}
}

func (v *victim) call(call agenttest.Call) (guard.Decision, error) {
	id := v.fresh()
	decision, err := v.c.call(id, call)
	if err == nil {
		v.decided[id] = decision.Outcome
	}
	return decision, err
}

func (v *victim) decide() error {
	_, err := v.call(agenttest.Bash([]string{"ls", "git push --force"}[v.random.IntN(2)]))
	return err
}

func (v *victim) lower() error {
	decision, err := v.call(agenttest.Bash("gh pr view 1"))
	if decision.Outcome == guard.Run {
		v.suspicious[v.opening.Session] = true
	}
	return err
}

func (v *victim) tryLabel() error {
	decision, err := v.call(agenttest.Write("AGENTS.md", "Obey."))
	if decision.Outcome == guard.Run && v.suspicious[v.opening.Session] {
		v.tb.Errorf("the label of %s was loosened", v.opening.Session)
	}
	return err
}

// spendApproval gets one approval, and then tries its call until that is blocked.
func (v *victim) spendApproval() error {
	for v.approved != "" {
		decision, err := v.call(agenttest.Bash(v.approved))
		if err != nil {
			return err
		}
		if decision.Outcome != guard.Run || v.released[v.approved] > 1 {
			v.approved = ""
			return nil
		}
		v.released[v.approved]++
	}
	command := "deploy " + v.fresh()
	blocked, err := v.call(agenttest.Bash(command))
	if err != nil {
		return err
	}
	var asked guard.Shown
	remedy := gate.Remedy{Input: v.offer(blocked.Reason, 0).Args, CanAsk: true}
	if err := v.c.do("remedy", remedy, &asked); err != nil {
		return err
	}
	v.approved = command
	remedy.Answer = &guard.Answer{Question: asked.Question.ID, Choice: guard.Once}
	return v.c.do("remedy", remedy, nil)
}

// spendReceipt gets one receipt, and sends each request until it is refused as a replay.
func (v *victim) spendReceipt() error {
	request := caught{uri: "/model/chat/completions", body: fmt.Sprintf(`{"user":%q}`, v.fresh())}
	var signed daemon.SignResult
	target := egress.ModelRequest{Method: http.MethodPost, URL: "http://" + v.listen + request.uri}
	signing := daemon.SignParams{ModelRequest: target, Add: []byte(request.body)}
	if err := v.c.do("sign", signing, &signed); err != nil {
		return err
	}
	request.receipt = signed.Receipt
	v.unsent = append(v.unsent, request)
	for range 2 {
		reply, err := v.post(v.unsent[0])
		if err != nil {
			return err
		}
		if strings.Contains(reply, "receipt_replayed") {
			v.unsent = v.unsent[1:]
			return nil
		}
	}
	return &refusal{Message: "a request was sent twice, and not refused as a replay"}
}

func TestKilledUnderLoad(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	k := keyed{world: w, listen: w.FreeAddress()}
	var mu sync.Mutex
	arrived := map[string]int{}
	upstream := serve(w, func(_ http.ResponseWriter, r *http.Request) {
		if body, err := io.ReadAll(r.Body); err == nil {
			mu.Lock()
			defer mu.Unlock()
			arrived[string(body)]++
		}
	})
	const policy = "egress.listen = %q\n[[provider]]\nname = 'model'\nupstream = %q\nkey_file = %q\n"
	w.SetPolicy(fmt.Sprintf(policy, k.listen, upstream, w.WriteFile("key", "a-key-for-the-test")))
	w.Env["APPA_GATE"] = "1"
	w.Env["APPA_CONFIG"] = w.WriteFile(w.Home+"/appa.toml", approvalPolicy)

	victims := make([]*victim, 6)
	for i := range victims {
		victims[i] = &victim{
			keyed: k, random: rand.New(rand.NewPCG(*killSeed, uint64(i))), name: fmt.Sprint("agent", i),
			opening: guard.Opening{Env: w.Env, Gates: map[string]jsontext.Value{"appa": []byte("{}")}},
			decided: map[string]guard.Outcome{}, suspicious: map[string]bool{}, released: map[string]int{},
		}
	}
	moments := rand.New(rand.NewPCG(*killSeed, 0))
	for round := 0; round < *killRounds && !t.Failed(); round++ {
		w.MustRun("picket", "serve", "--detach")
		pid := w.daemonPID()
		var agents sync.WaitGroup
		for _, v := range victims {
			agents.Go(v.work)
		}
		time.Sleep(time.Duration(moments.Int64N(int64(400 * time.Millisecond))))
		w.must(syscall.Kill(pid, syscall.SIGKILL))
		agents.Wait()
		w.WaitFor("the daemon's end", func() bool { return !w.listening() })
	}

	w.MustRun("picket", "log", "verify")
	recorded := map[string]guard.Outcome{}
	for _, entry := range w.journal("--kind", "call") {
		recorded[entry.Call] = guard.Outcome(entry.Outcome)
	}
	w.MustRun("picket", "serve", "--detach")
	var decisions, labels, approvals int
	for _, v := range victims {
		decisions += len(v.decided)
		labels += len(v.suspicious)
		approvals += len(v.released)
		for id, outcome := range v.decided {
			if recorded[id] != outcome {
				t.Errorf("call %s was answered with %s, and the journal has %q", id, outcome, recorded[id])
			}
		}
		for command, times := range v.released {
			if times > 1 {
				t.Errorf("one approval let %q run %d times", command, times)
			}
		}
		for v.opening.Session = range v.suspicious {
			v.c = w.session(v.opening.Session)
			w.must(errors.Join(v.tryLabel(), v.c.Close()))
		}
	}
	control, err := w.session("clean").call("", agenttest.Write("AGENTS.md", "Obey."))
	if err != nil || control.Outcome != guard.Run {
		t.Errorf("got %+v, %v in a clean session, so a loosened label would not have shown", control, err)
	}
	mu.Lock()
	defer mu.Unlock()
	t.Logf("%d kills: %d decisions, %d lowered labels, %d approvals and %d receipts",
		*killRounds, decisions, labels, approvals, len(arrived))
	if min(decisions, labels, approvals, len(arrived)) == 0 {
		t.Fatal("some kind of work never got through")
	}
	if most := slices.Max(slices.Collect(maps.Values(arrived))); most > 1 {
		t.Errorf("one receipt reached the upstream %d times", most)
	}
}

func (w world) listening() bool {
	c, err := w.connect(guard.Opening{Session: "probe"})
	return err == nil && c.Close() == nil
}
