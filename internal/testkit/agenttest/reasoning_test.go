package agenttest_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"picket/internal/testkit/agenttest"
)

// An exchange is a first request, the reply to it, and a second request that sends that reply back intact.
type exchange struct {
	path, first, second  string
	signature, encrypted string
	// breaches holds, for words of each refusal, a part of the second request and what replaces it.
	breaches map[string][2]string
}

const (
	asked    = `{"role":"user","content":"go"}`
	chatCall = `"role":"assistant","tool_calls":[{"id":"call_1_0"}]`
	item     = `{"type":"reasoning","id":"rs_1_0","summary":[],"encrypted_content":"sig"},`
	redacted = `,{"type":"redacted_thinking","data":"enc"}`
)

var exchanges = map[string]exchange{
	"OpenAI": {
		path: "/responses", signature: "sig", first: `{"input":[` + asked + `]}`,
		second: `{"input":[` + asked + `,` + item + `{"type":"function_call","id":"fc_1_0"}]}`,
		breaches: map[string][2]string{
			"required 'reasoning' item": {item, ""},
			"required following item":   {`,"id":"fc_1_0"`, ""},
			"could not be verified":     {`"sig"`, `"other"`},
			"lacks its summary":         {`"summary":[],`, ""},
		},
	},
	"Kimi": {
		path: "/chat/completions", first: `{"messages":[` + asked + `]}`,
		second:   `{"messages":[` + asked + `,{` + chatCall + `,"reasoning_content":"edited"}]}`,
		breaches: map[string][2]string{"reasoning_content is missing": {"edited", ""}},
	},
	"OpenRouter Gemini": {
		path: "/chat/completions", encrypted: "enc", first: `{"messages":[` + asked + `]}`,
		second:   `{"messages":[` + asked + `,{` + chatCall + `,"reasoning_details":[{"data":"enc"}]}]}`,
		breaches: map[string][2]string{"missing a thought_signature": {`{"data":"enc"}`, ""}},
	},
	"OpenRouter Claude": {
		path: "/chat/completions", signature: "sig", first: `{"messages":[` + asked + `]}`,
		second: `{"messages":[` + asked + `,{` + chatCall +
			`,"reasoning_details":[{"text":"idea","signature":"sig"}]}]}`,
		breaches: map[string][2]string{"cannot be modified": {"idea", "edited"}},
	},
	"Anthropic": {
		path: "/messages", signature: "sig", encrypted: "enc", first: `{"messages":[` + asked + `]}`,
		second: `{"messages":[` + asked +
			`,{"role":"assistant","content":[{"type":"thinking","thinking":"idea","signature":"sig"}` +
			redacted + `]}]}`,
		breaches: map[string][2]string{
			"cannot be modified":       {"idea", "edited"},
			"thinking blocks cannot":   {redacted, ""},
			"a different conversation": {`"go"`, `"edited"`},
		},
	},
	"Google": {
		path: "/m:streamGenerateContent", signature: "sig", encrypted: "enc", first: `{"contents":[{"role":"user"}]}`,
		second: `{"contents":[{"role":"user"},{"parts":[{"thought":true,"text":"idea","thoughtSignature":"sig"},` +
			`{"functionCall":{},"thoughtSignature":"enc"}]}]}`,
		breaches: map[string][2]string{
			"corrupted thought signature": {"idea", "edited"},
			"missing a thought_signature": {`,"thoughtSignature":"enc"`, ""},
		},
	},
}

func TestTheProviderEnforcesTheRulesForReasoning(t *testing.T) {
	t.Parallel()
	for name, e := range exchanges {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			provider := agenttest.NewProvider()
			defer provider.Close()
			reply := agenttest.Reply{Reasoning: []string{"idea"}, Signature: e.signature, Encrypted: e.encrypted}
			reply.Calls = []agenttest.Call{agenttest.Bash("true")}
			provider.Play(reply)

			for _, body := range []string{e.first, e.second} {
				if status, text := post(t, provider.URL+e.path, body); status != http.StatusOK {
					t.Fatalf("got %d %s for %s", status, text, body)
				}
			}
			for words, edit := range e.breaches {
				status, text := post(t, provider.URL+e.path, strings.Replace(e.second, edit[0], edit[1], 1))
				wantIn(t, text, words)
				if fault := provider.TakeFaults(); status != http.StatusBadRequest || fault == nil {
					t.Errorf("%s: got status %d and the fault %v", words, status, fault)
				}
			}
		})
	}
}

// A witness notes a failure in place of the test that it is part of.
type witness struct {
	*testing.T
	failure *string
}

func (w witness) Fatalf(format string, args ...any) { *w.failure = fmt.Sprintf(format, args...) }

func TestABreachFailsTheTestOfAWorld(t *testing.T) {
	t.Parallel()
	var failure string
	// The world's clean-up comes before this one.
	t.Cleanup(func() {
		if !t.Skipped() {
			wantIn(t, failure, "cannot be modified")
		}
	})
	w := agenttest.NewWorld(witness{t, &failure}, agenttest.Config{NoPicket: true})
	post(t, w.Model.URL+"/messages", exchanges["Anthropic"].second)
}

func post(t *testing.T, url, body string) (status int, text string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(data)
}
