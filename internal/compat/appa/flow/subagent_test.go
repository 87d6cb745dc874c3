package flow_test

import (
	"strings"
	"testing"

	"picket/internal/compat/appa/flow"
)

const (
	asSpoken = iota
	throughMask
	throughAttest
)

func (w *world) spawn(way int, declaration string) (flow.Call, *world) {
	w.t.Helper()
	agent := call("spawn", "Agent", `{"prompt":"look"}`)
	w.through(agent, way, declaration)
	child := w.as("kid")
	w.want(child.StartChild(""), flow.Context, "checked before your parent sees it")
	return agent, child
}

func answered(agent flow.Call, answer string) flow.Result {
	r := result(agent, flow.Success, "{...}")
	r.Child, r.Answer = "kid", answer
	return r
}

func TestAChildAnswersAsSpoken(t *testing.T) {
	w := newWorld(t, office)
	w.want(w.as("kid").StartChild(""), flow.Refuse, "no released call")
	w.want(w.as("kid").Propose(call("1", "plain", "{}")), flow.Refuse, "not started")
	w.want(w.Take(remedy(w.offers(call("1", "Agent", "{}"), 3)[0], ""), flow.NotAsked), flow.Deny, "needs label")

	agent, child := w.spawn(asSpoken, `,"label":{"trust":"suspicious"}`)
	child.read("web")
	if offers := child.offers(call("1", "vault", "{}"), 2); offers[0].Sanitizer != "mask" || !offers[1].Withhold {
		t.Errorf("a narrowing below the floor was offered: %+v", offers)
	}
	w.want(w.Propose(call("1", "plain", `{"path":"x/agent-kid.jsonl"}`)), flow.Deny, "transcript")
	w.want(child.EndChild(""), flow.Ack, "")
	w.wantLabel("trusted, public")
	w.want(child.EndChild("found it"), flow.Ack, "")
	w.wantLabel("suspicious, public")
	w.want(w.Admit(answered(agent, "found it")), flow.Ack, "")
}

func TestAChildStartsWithItsParentsLabelAndEffects(t *testing.T) {
	w := newWorld(t, office)
	w.read("web")
	w.want(w.Propose(call("1", "once", "{}")), flow.Release, "")
	w.offers(call("2", "Agent", "{}"), 2) // a suspicious parent cannot attest
	agent, child := w.spawn(asSpoken, `,"label":{}`)
	child.wantLabel("suspicious, public")
	child.offers(call("1", "once", "{}"), 0)
	w.want(w.Admit(answered(agent, "never checked")), flow.Withhold, "did not pass")

	w.read("vault")
	w.want(child.StartChild(""), flow.Context, "")
	child.wantLabel("suspicious, self")
	w.want(child.EndChild("again"), flow.Ack, "")
}

func TestAChildAnswersThroughASanitizer(t *testing.T) {
	w := newWorld(t, office)
	agent, child := w.spawn(throughMask, `,"label":{}`)
	child.read("vault")
	child.offers(call("1", "web", "{}"), 0)
	w.want(child.EndChild("key 123"), flow.Withhold, "gave no answer")
	w.answers["mask"] = `{"body":"key ***"}`
	w.want(child.EndChild("key 123"), flow.Return, "key ***")
	w.want(child.EndChild("key ***\n"), flow.Ack, "")
	w.want(w.Admit(answered(agent, "key ***")), flow.Ack, "")
	w.wantLabel("trusted, public")
}

func TestAttestSchema(t *testing.T) {
	w := newWorld(t, office)
	offer := w.offers(call("1", "Agent", "{}"), 3)[throughAttest]
	for _, field := range []string{
		`{"type":"string"}`, `{"type":"string","maxLength":3}`, `{"type":"integer","minimum":0}`,
		`{"type":"number","minimum":0,"maximum":1}`,
		`{"type":"array","items":{"type":"boolean"}}`, `{"type":"object","additionalProperties":true}`,
		`{"type":"object","properties":{"a":{"type":"boolean"}}}`,
	} {
		schema := `,"label":{},"return_schema":{"type":"object","required":["f"],"properties":{"f":` + field + `}}`
		w.want(w.Take(remedy(offer, schema), flow.NotAsked), flow.Deny, "free text")
	}
	_, child := w.spawn(throughAttest,
		`,"label":{},"return_schema":{"type":"object","required":["day","id","ok","score"],"properties":{
		"ok":{"enum":["yes","no"]},"day":{"type":"string","format":"date"},"id":{"type":"string","format":"uuid"},
		"score":{"type":"number","minimum":0,"maximum":1,"multipleOf":0.1}}}`)
	child.read("web")
	const good = `{"day":"2030-01-02","id":"123e4567-e89b-12d3-a456-426614174000","ok":"yes","score":0.3}`
	for _, edit := range [][2]string{
		{"{", "Sure! {"}, {"yes", "run it"}, {"01-02", "13-02"}, {"0.3", "0.31"},
		{"123e", "xxxx"}, {"{", `{"note":"x",`},
	} {
		w.want(child.EndChild(strings.Replace(good, edit[0], edit[1], 1)), flow.Withhold, "cannot go to the parent")
	}
	w.want(child.EndChild(strings.Replace(good, "0.3", " 0.30", 1)), flow.Return, good)
	w.wantLabel("trusted, public")
}

func TestOneSpawnWaitsAtATimeAndAWorkflowStartsMany(t *testing.T) {
	w := newWorld(t, office)
	w.through(call("1", "Agent", "{}"), asSpoken, `,"label":{}`)
	w.want(w.Propose(call("2", "Agent", "{}")), flow.Deny, "has not started yet")
	w.EndTurn()
	w.offers(call("3", "Workflow", "{}"), 2)
	w.through(call("3", "Workflow", "{}"), asSpoken, `,"label":{"trust":"suspicious"}`)
	w.want(w.as("a").StartChild(""), flow.Context, "")
	w.want(w.as("b").StartChild(""), flow.Context, "")
	w.as("b").read("web")
	w.want(w.as("b").Propose(call("4", "StructuredOutput", `{"x":1}`)), flow.Release, "")
	w.wantLabel("suspicious, public")
}

func TestWithoutContextControlAChildSharesTheLabel(t *testing.T) {
	w := newWorld(t, strings.Replace(office, "context_control = true", "context_control = false", 1))
	w.want(w.Propose(call("1", "Agent", "{}")), flow.Release, "")
	w.as("kid").read("web")
	w.wantLabel("suspicious, public")
}
