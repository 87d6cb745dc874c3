package receipt_test

import (
	"strings"
	"testing"

	"picket/internal/core/receipt"
	"picket/internal/testkit/scantest"
)

func TestRedactionLeavesOutTheReasoningThatItSpoils(t *testing.T) {
	t.Parallel()
	// In these bodies $ is a finding, and what stands between < and > must go.
	const signed = `{"type":"thinking","thinking":"t","signature":"c2ln"}`
	for name, body := range map[string]string{
		"from the edit on": `{"messages":[{"content":[` + signed + `,{"text":"a"}]}, {"content":"$"},` +
			`{"content":[<` + signed + `,{"type":"redacted_thinking","data":"QUJD"},>{"text":"\ud83d"}], "n":1.50}]}`,
		"all, for a system prompt": `{"messages":[{"content":[<` + signed + `,>{"text":"a"}]}],"system":"$"}`,
		"Claude through OpenRouter": `{"messages":[{"reasoning_details":[<` +
			`{"type":"reasoning.text","text":"$","signature":"c2ln"},` +
			`{"type":"reasoning.encrypted","format":"anthropic-claude-v1","data":"QUJD"}>]}]}`,
		"Gemini through OpenRouter": `{"messages":[{"reasoning_details":[{"type":"reasoning.text","text":"$"},` +
			`{"type":"reasoning.encrypted","format":"google-gemini-v1","data":"QUJD"}]}]}`,
		"Google": `{"contents":[{"parts":[<{"thought":true,"text":"$","thoughtSignature":"c2ln"},>` +
			`{"functionCall":{},"thoughtSignature":"c2ln"}]}]}`,
		"OpenAI": `{"input":[{"type":"reasoning","id":"rs_1","summary":[{"text":"$"}],"encrypted_content":"QUJD"}]}`,
		"Kimi":   `{"messages":[{"content":"$"},{"content":[` + signed + `]}],"model":"kimi-for-coding"}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			want := body
			if before, rest, marked := strings.Cut(body, "<"); marked {
				_, after, _ := strings.Cut(rest, ">")
				want = before + after
			}
			got, placeholder := redact(t, strings.NewReplacer("<", "", ">", "").Replace(body))
			if want = strings.ReplaceAll(want, "$", placeholder); got != want {
				t.Errorf("got  %s\nwant %s", got, want)
			}
		})
	}
}

func TestRedactionLeavesNoMessageEmpty(t *testing.T) {
	t.Parallel()
	got, _ := redact(t, `{"messages":[{"content":[{"type":"thinking","thinking":"$","signature":"c2ln"}]}]}`)
	if want := `{"messages":[{"content":[{"type":"text","text":"[Picket withheld this text.]"}]}]}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// redact puts a token in place of each $ in the body, and returns what may be sent.
func redact(t *testing.T, body string) (redacted, placeholder string) {
	t.Helper()
	body = strings.ReplaceAll(body, "$", scantest.Token("github-token"))
	found, clean, err := new(receipt.Inspector).Inspect(newScanner(t), "s", []byte(body))
	must(t, err)
	if len(found) == 0 {
		t.Fatal("nothing was found")
	}
	return string(clean), found[0].Placeholder
}
