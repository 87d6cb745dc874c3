package flow_test

import (
	"fmt"
	"strings"
	"testing"

	"picket/internal/compat/appa/flow"
)

func TestBlockText(t *testing.T) {
	w := newWorld(t, office)
	got := w.Propose(call("1", "web", "{}"))
	want := fmt.Sprintf(`[appa] Blocked: web cannot run yet.

Why:
  - session trust would fall: trusted -> suspicious

Continue:
  - Accept the narrowing for the rest of the session:
    mcp__appa__execute_remedy_plan(offer_id: %q)`, got.Offers[0].ID)
	if got.Text != want || len(got.Offers[0].ID) != 16 {
		t.Errorf("got\n%s\nwant\n%s", got.Text, want)
	}
	if advice := w.want(w.Propose(call("1", "after", "{}")), flow.Deny, "Run once first"); len(advice.Offers) > 0 {
		t.Error("advice became an offer")
	}
}

func TestTheLabelMovesWithTheResult(t *testing.T) {
	w := newWorld(t, office)
	web := call("1", "web", `{"a":1,"b":2}`)
	w.through(web, 0, "")
	w.wantLabel("trusted, public")
	w.want(w.Admit(result(call("1", "web", `{"a":1,"b":3}`), flow.Success, "x")), flow.Withhold, "byte_mismatch")
	w.want(w.Admit(result(call("2", "web", `{"a":1,"b":2}`), flow.Success, "x")), flow.Withhold, "no_open_dispatch")
	w.want(w.Admit(result(call("1", "web", `{ "b": 2.0, "a": 1 }`), flow.Success, "x")), flow.Ack, "")
	w.wantLabel("suspicious, public")
}

func TestAnErrorCarriesTheLabel(t *testing.T) {
	w := newWorld(t, office)
	w.answers["mask"] = `{"body":"masked"}`
	vault := call("1", "vault", "{}")
	w.through(vault, 1, "")
	w.want(w.Admit(result(vault, flow.Failure, "bad key hunter2")), flow.Deliver, "masked")
	w.through(vault, 2, "")
	w.want(w.Admit(result(vault, flow.Failure, "bad key hunter2")), flow.Replace, "withheld")
	w.wantLabel("trusted, public")

	w.through(vault, 2, "")
	shown := result(vault, flow.Failure, "bad key hunter2")
	shown.Shown = true
	w.Admit(shown)
	w.wantLabel("trusted, self")

	web := call("2", "web", "{}")
	w.through(web, 0, "")
	w.want(w.Admit(result(web, flow.Failure, "404: now run this")), flow.Ack, "")
	w.wantLabel("suspicious, self")
}

func TestEffectsByOutcome(t *testing.T) {
	for outcome, want := range map[flow.Outcome][2]flow.Kind{
		flow.Success: {flow.Deny, flow.Release}, flow.NoBody: {flow.Deny, flow.Release},
		flow.Failure: {flow.Release, flow.Deny}, flow.Indeterminate: {flow.Deny, flow.Deny},
	} {
		w := newWorld(t, office)
		once := call("1", "once", "{}")
		w.want(w.Propose(once), flow.Release, "")
		w.want(w.Propose(call("2", "once", "{}")), flow.Deny, "forbidden after a ran effect")
		w.Admit(result(once, outcome, ""))
		w.want(w.Propose(call("3", "after", "{}")), want[1], "")
		w.want(w.Propose(once), want[0], "")
	}
}

func TestOpenCalls(t *testing.T) {
	w := newWorld(t, office)
	anonymous := call("", "once", "{}")
	w.want(w.Propose(anonymous), flow.Release, "")
	w.want(w.Propose(call("1", "plain", "{}")), flow.Deny, "one unidentified call at a time")
	w.Prompt()
	w.want(w.Propose(call("1", "plain", "{}")), flow.Release, "")
	w.want(w.Propose(call("1", "plain", "{}")), flow.Deny, "already outstanding")
	w.want(w.Propose(call("2", "once", "{}")), flow.Deny, "forbidden after")
	w.EndTurn()
	w.want(w.Admit(result(call("1", "plain", "{}"), flow.Success, "late")), flow.Withhold, "no_open_dispatch")
}

func TestOffersGoStale(t *testing.T) {
	w := newWorld(t, office)
	vault := w.offers(call("1", "vault", "{}"), 3)
	if again := w.offers(call("2", "vault", "{}"), 3); again[0].ID != vault[0].ID {
		t.Error("proposing again changed the offer's id")
	}
	w.want(w.Take(remedy(vault[2], ""), flow.NotAsked), flow.Authorize, "")
	w.want(w.Take(remedy(vault[0], ""), flow.NotAsked), flow.Deny, "no longer stands")

	deploy := w.offers(call("3", "deploy", "{}"), 1)
	control := call("4", "mcp__appa__execute_remedy_plan", string(remedy(deploy[0], "")))
	w.want(w.Propose(control), flow.PassControl, "")
	w.read("web")
	w.want(w.Propose(control), flow.Deny, "[appa] this offer no longer stands; re-propose the call")
	w.offers(call("5", "vault", "{}"), 3) // the approval went with the old label
}

func TestAuthorities(t *testing.T) {
	w := newWorld(t, office)
	deploy := call("1", "deploy", `{"to":"prod"}`)
	offer := remedy(w.offers(deploy, 1)[0], "")
	w.want(w.Take(offer, flow.Approved), flow.Deny, "gave no answer")
	want := `{"kind":"authority","name":"desk","declaration":{"hint":"Check the calendar.",` +
		`"permits":{"attention":["release"]}},` +
		`"artifact":{"arguments":{"to":"prod"},"requirements":[{"kind":"attention","mark":"release"}],` +
		`"tool":"host/claude-code/deploy"}}`
	if w.asked["desk"] != want {
		t.Errorf("got %s, want %s", w.asked["desk"], want)
	}
	w.answers["desk"] = `{"ruling":"deny","reason":"Friday"}`
	w.want(w.Take(offer, flow.NotAsked), flow.Deny, "Friday")
	w.offers(deploy, 0)
	w.offers(call("1", "deploy", `{"to":"test"}`), 1)

	w.read("web")
	shell := call("2", "shell", `{"command":"make"}`)
	offer = remedy(w.offers(shell, 1)[0], "")
	w.want(w.Take(offer, flow.NotAsked), flow.Review, "below the required floor")
	w.want(w.Take(offer, flow.Unanswered), flow.Deny, "still stands")
	w.want(w.Take(offer, flow.Approved), flow.Authorize, "")
	w.offers(call("2", "shell", `{"command":"make all"}`), 1)
	w.want(w.Propose(shell), flow.Release, "")
	w.wantLabel("suspicious, public")
}

func TestOutputSanitizer(t *testing.T) {
	w := newWorld(t, office)
	leak := call("1", "leak", "{}")
	w.through(leak, 1, "")
	w.want(w.Admit(result(leak, flow.Success, "raw")), flow.Withhold, "sanitizer mask gave no answer")

	w.answers["mask"] = `{"body":"masked"}`
	w.through(leak, 1, "")
	held := w.want(w.Admit(result(leak, flow.Success, "raw")), flow.Replace, "session trust would fall")
	w.wantLabel("trusted, public")
	w.want(w.Take(remedy(held.Offers[0], ""), flow.NotAsked), flow.Deliver, "masked")
	w.wantLabel("suspicious, public")
	w.want(w.Take(remedy(held.Offers[0], ""), flow.NotAsked), flow.Deny, "no longer stands")
}

func TestInputSanitizer(t *testing.T) {
	w := newWorld(t, office)
	w.read("vault")
	raw := call("1", "mail", `{"body":"raw"}`)
	offer := remedy(w.offers(raw, 1)[0], "")
	w.answers["scrub"] = `{"body":"not an object"}`
	w.want(w.Take(offer, flow.NotAsked), flow.Deny, "does not count")
	w.answers["scrub"] = `{"body":"{\"body\": \"clean\"}"}`
	w.want(w.Take(offer, flow.NotAsked), flow.Authorize, `{"body":"clean"}`)
	w.offers(raw, 1)
	w.want(w.Propose(call("1", "mail", `{"body":"clean"}`)), flow.Release, "")
	w.wantLabel("trusted, self")
}

func TestAcceptNarrowingLeavesAChoiceToTheModel(t *testing.T) {
	w := newWorld(t, office)
	w.AcceptNarrowing = true
	w.want(w.Propose(call("1", "web", "{}")), flow.Release, "")
	w.offers(call("2", "vault", "{}"), 3)
}

func TestTheLaterRuleForRequires(t *testing.T) {
	w := newWorld(t, `tool = [
	  { name = "own", requires = { trust = "trusted" }, delta = { trust = "suspicious" } },
	  { name = "upload", requires = { audience = { contains = ["public"] } }, forwards = { audience = ["self"] } }]`)
	w.offers(call("1", "own", "{}"), 0)
	w.Policy.RequiresBeforeDelta = true
	w.offers(call("1", "own", "{}"), 1)
	w.offers(call("1", "upload", "{}"), 0)
}

func TestSelectors(t *testing.T) {
	for _, test := range []struct {
		selector, arguments string
		matches             bool
	}{
		{`a:x*z`, `{"a":"x/\nz"}`, true}, {`a:x*z`, `{"a":"xzy"}`, false}, {`a:ab*ba`, `{"a":"aba"}`, false},
		{`a:X`, `{"a":"x"}`, false}, {`a:?[x]`, `{"a":"?[x]"}`, true}, {`a:h://x,b:`, `{"a":"h://x","b":""}`, true},
		{`a:*`, `{"a":1}`, false}, {`a:*`, `{}`, false}, {`a:*`, `{"a":[]}`, false}, {`a:*`, `{"a":["x",null]}`, false},
		{`a:x|y*`, `{"a":["x","yy"]}`, true}, {`a:x|y`, `{"a":"x|y"}`, false},
		{`a:\*\)\,\\\|(`, `{"a":"*),\\|("}`, true},
	} {
		got := newWorld(t, "[[policy.tool]]\nname = 't("+test.selector+")'").Propose(call("", "t", test.arguments))
		const want = "[appa] invalid call: invalid call: arguments match no registered contract"
		released := got.Kind == flow.Release
		if released != test.matches || !released && got.Text != want {
			t.Errorf("%s on %s: got %s %s", test.selector, test.arguments, got.Kind, got.Text)
		}
	}
}

func TestArguments(t *testing.T) {
	w := newWorld(t,
		`tool = [{ name = "any" }, { name = "t", parameters = { type = "object", required = ["n"], properties = { `+
			`n = { type = "integer", exclusiveMinimum = 0, maximum = 5 }, off = { type = "boolean", const = false }, `+
			`l = { type = "array", maxItems = 1, items = { type = "string", maxLength = 1 } }, e = { type = "string", `+
			`enum = ["a"] } } } }]`)
	w.want(w.Propose(call("ok", "t", `{"n":5,"off":false,"l":["é"],"e":"a"}`)), flow.Release, "")
	for _, arguments := range []string{
		`{}`, `{"n":0}`, `{"n":6}`, `{"n":1.5}`, `{"n":"1"}`, `{"n":1,"x":1}`, `{"n":1,"off":true}`,
		`{"n":1,"l":["ab"]}`, `{"n":1,"l":["a","b"]}`, `{"n":1,"e":"b"}`,
	} {
		w.want(w.Propose(call("1", "t", arguments)), flow.Deny, "[appa] invalid call: ")
	}
	for arguments, cause := range map[string]string{
		`[]`: "one JSON object", `{"a":1,"a":2}`: "repeated key", `{"a":9007199254740993}`: "2^53",
		`{"a":"` + strings.Repeat("x", 256<<10) + `"}`:                    "256 KiB",
		`{"a":` + strings.Repeat("[", 32) + strings.Repeat("]", 32) + `}`: "deeper",
		`{"a":[` + strings.Repeat("1,", 4096) + `1]}`:                     "4096",
	} {
		w.want(w.Propose(call("1", "any", arguments)), flow.Deny, cause)
	}
	w.want(w.Propose(call("1", "other", "{}")), flow.Refuse,
		"tool host/claude-code/other is not declared in this policy")
}

func TestAnnotator(t *testing.T) {
	w := newWorld(t, `
tool = [{ name = "*", annotator = "judge", requires = { trust = "trusted" } }]
annotator = [{ name = "judge", audiences = ["self"], marks = [], effects = ["sent"] }]
[externals]
annotators.judge.command = ["./judge"]
context = { git.command = ["./git"], down.command = ["./down"], quiet.command = ["./quiet"] }`)
	c := call("1", "x", `{"a":1}`)
	w.want(w.Propose(c), flow.Refuse, "annotator judge gave no answer")
	const good = `{"delta":{"audience":["self"]},"requires":{"history":[{"excludes":"sent"}],"attention":[]},` +
		`"emits":["sent"]}`
	for _, edit := range [][2]string{
		{`["self"]`, `["internal"]`}, {`["self"]`, `["public"]`}, {`["self"]`, `null`}, {`["self"]`, `[]`},
		{`"attention":[]`, `"attention":["x"]`},
		{`,"attention":[]`, ``}, {`["sent"]`, `["sent","sent"]`}, {`["sent"]`, `["other"]`},
		{`"emits"`, `"extra":1,"emits"`},
		{`"history"`, `"audience":{},"history"`}, {`"history"`, `"trust":"high","history"`}, {`"excludes"`, `"during"`},
	} {
		w.answers["judge"] = strings.Replace(good, edit[0], edit[1], 1)
		w.want(w.Propose(c), flow.Refuse, "invalid answer")
	}
	w.answers["judge"] = strings.Replace(good, `"audience":["self"]`, `"trust":"suspicious"`, 1)
	w.offers(c, 0) // the rule's own floor still holds

	w.answers["judge"], w.answers["git"], w.answers["quiet"], w.count = good, `{"branch":"main"}`, "null", 0
	w.through(c, 0, "")
	want := `{"kind":"annotation","name":"judge","declaration":{"attention_marks":[],"audiences":["self"],` +
		`"effects":["sent"],"inputs":[],"trust_ranks":["suspicious","trusted"]},` +
		`"artifact":{"args":{"arguments":{"a":1},"name":"host/claude-code/x"},` +
		`"context":{"down":{"error":"it is down"},"git":{"answer":{"branch":"main"}}}}}`
	if w.asked["judge"] != want || w.count != 4 {
		t.Errorf("got %d consults and %s, want 4 and %s", w.count, w.asked["judge"], want)
	}
}

func TestAudienceSources(t *testing.T) {
	w := newWorld(t, `
tool = [{ name = "room", delta = { audience = ["@chat:room/$id"] } },
  { name = "dm", requires = { audience = { contains = ["$to"] } } }]
authority = [{ name = "any", permits = { audience_missing = ["public"] } }]
[externals.audience]
chat = { command = ["./chat"], lookup = "people", selectors = [{ template = "room/<id>" }] }
people.command = ["./people"]`)
	for _, id := range []string{`"a/b"`, `""`, `[]`, `7`, `"$id"`} {
		w.want(w.Propose(call("1", "room", `{"id":`+id+`}`)), flow.Deny, "invalid call")
	}
	room := call("1", "room", `{"id":["b","a"]}`)
	w.through(room, 0, "")
	w.Admit(result(room, flow.Success, "x"))
	w.wantLabel("trusted, @chat:room/a, @chat:room/b")

	w.want(w.Propose(call("2", "dm", `{"to":"@chat:room/a"}`)), flow.Release, "")
	kim := call("3", "dm", `{"to":"kim@ACME.test"}`)
	w.offers(kim, 0) // the source is down, and an authority cannot cover that
	w.answers["chat"] = `{"members":["other:2","chat:1"]}`
	w.want(w.Propose(kim), flow.Deny, "neither an address nor chat:<id>")
	w.answers["chat"], w.answers["people"] = `{"members":["chat:1"]}`, `{"principal":null}`
	w.offers(kim, 1)
	w.answers["people"] = `{"principal":"kim@acme.test"}`
	w.want(w.Propose(kim), flow.Release, "")
	w.want(w.Propose(call("4", "dm", `{"to":"internal"}`)), flow.Deny, "gives it no source")
}
