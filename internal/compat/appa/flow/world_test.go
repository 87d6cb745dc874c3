package flow_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/compat/appa/appafile"
	"picket/internal/compat/appa/flow"
)

// externals answers by component name, and keeps the last request to each.
type externals struct {
	mu      sync.Mutex
	answers map[string]string
	asked   map[string]string
	count   int
}

func (x *externals) Ready(_, _ string) error { return nil }

func (x *externals) Consult(request flow.Request) (jsontext.Value, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	text, err := json.Marshal(request, json.Deterministic(true))
	x.asked[request.Name] = string(text)
	x.count++
	if answer, found := x.answers[request.Name]; found {
		return jsontext.Value(answer), err
	}
	return nil, errors.New("it is down")
}

type world struct {
	t *testing.T
	flow.Engine
	*externals
}

func newWorld(t *testing.T, policy string) *world {
	t.Helper()
	file := appafile.File{Name: "appa.toml", Data: []byte("[policy]\nversion = 2\n" + policy)}
	compiled, err := appafile.Compile(appafile.Source{Files: []appafile.File{file}})
	if err != nil {
		t.Fatal(err)
	}
	x := &externals{answers: map[string]string{}, asked: map[string]string{}}
	return &world{t, flow.Engine{Policy: compiled.Flow, Externals: x, Family: flow.NewFamily(compiled.Flow, "seed")}, x}
}

func (w *world) as(child string) *world {
	other := *w
	other.Child = child
	return &other
}

func call(id, tool, arguments string) flow.Call {
	canonical, _ := flow.CanonicalID(tool)
	c := flow.Call{ID: id, Tool: canonical, Name: tool, Arguments: jsontext.Value(arguments)}
	switch tool {
	case "Agent":
		c.Spawn = flow.SpawnOne
	case "Workflow":
		c.Spawn = flow.SpawnMany
	}
	return c
}

func result(c flow.Call, outcome flow.Outcome, body string) flow.Result {
	return flow.Result{CallID: c.ID, Tool: c.Tool, Arguments: c.Arguments, Outcome: outcome, Body: body}
}

func remedy(offer flow.Offer, more string) jsontext.Value {
	return fmt.Appendf(nil, `{"offer_id":%q%s}`, offer.ID, more)
}

func (w *world) want(got flow.Decision, kind flow.Kind, text string) flow.Decision {
	w.t.Helper()
	if got.Kind != kind || !strings.Contains(got.Text, text) {
		w.t.Fatalf("got %s %q, want %s with %q", got.Kind, got.Text, kind, text)
	}
	return got
}

func (w *world) offers(c flow.Call, count int) []flow.Offer {
	w.t.Helper()
	blocked := w.want(w.Propose(c), flow.Deny, "")
	if len(blocked.Offers) != count {
		w.t.Fatalf("got %d offers, want %d:\n%s", len(blocked.Offers), count, blocked.Text)
	}
	return blocked.Offers
}

// through gets a call released by way of one of its offers.
func (w *world) through(c flow.Call, offer int, more string) {
	w.t.Helper()
	blocked := w.want(w.Propose(c), flow.Deny, "Continue")
	w.want(w.Take(remedy(blocked.Offers[offer], more), flow.Approved), flow.Authorize, "[appa] Authorized.")
	w.want(w.Propose(c), flow.Release, "")
}

// read accepts a call's narrowing and admits its result.
func (w *world) read(tool string) {
	w.t.Helper()
	c := call("read", tool, "{}")
	w.through(c, 0, "")
	w.want(w.Admit(result(c, flow.Success, "text")), flow.Ack, "")
}

func (w *world) wantLabel(want string) {
	w.t.Helper()
	if got := w.Policy.Chain.Describe(w.Family.Labels()[w.Child]); got != want {
		w.t.Fatalf("label: got %s, want %s", got, want)
	}
}

const office = `
tool = [
  { name = "web", delta = { trust = "suspicious" } },
  { name = "vault", delta = { audience = ["self"] }, effects = ["opened"] },
  { name = "leak", delta = { trust = "suspicious", audience = ["self"] } },
  { name = "shell", requires = { trust = "trusted" } },
  { name = "deploy", requires = { attention = ["release"] } },
  { name = "mail", requires = { audience = { contains = ["public"] } }, tags = ["mail"] },
  { name = "once", effects = ["ran"], requires = { effects = { excludes = ["ran"] } } },
  { name = "after", requires = { effects = { contains = ["ran"] } } },
  { name = "plain" }, { name = "Agent" }, { name = "Workflow" },
]
authority = [
  { name = "owner", permits = { trust_below = "trusted" } },
  { name = "desk", hint = "Check the calendar.", permits = { attention = ["release"] } },
]
sanitizer = [
  { name = "mask", on = ["tool_output"], permits = { audience = { from = ["self"], to = ["public"] } } },
  { name = "scrub", on = ["tool_input"], tags = ["mail"], permits.audience = { from = ["self"], to = ["public"] } },
  { name = "attest-schema", on = ["tool_output"], permits = { trust = { from = "suspicious", to = "trusted" } } },
]
deployment = { context_control = true, confined_results = ["vault", "leak"] }
[externals]
authorities.owner.builtin = "hitl"
authorities.desk.command = ["./desk"]
sanitizers.mask.command = ["./mask"]
sanitizers.scrub.command = ["./scrub"]
`
