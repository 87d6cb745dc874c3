package receipt_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/base/strictjson"
	"picket/internal/core/receipt"
	"picket/internal/core/scan"
	"picket/internal/testkit/scantest"
)

func newScanner(t testing.TB) *scan.Scanner {
	t.Helper()
	scanner, err := scan.New(scan.Config{Sets: []string{"secrets"}, Key: []byte("k"), Detectors: []scan.Detector{
		{ID: "account", Pattern: `77\d{10}`, Outcome: scan.Redact},
		{ID: "forbidden", Pattern: `FORBIDDEN-\d+`, Outcome: scan.Deny},
	}})
	must(t, err)
	return scanner
}

func TestInspect(t *testing.T) {
	t.Parallel()
	token, aws := scantest.Token("github-token"), scantest.Token("aws-access-key")
	escaped := fmt.Sprintf(`\u%04x%s`, aws[0], aws[1:])
	media := strings.Repeat("QUJD", 16) + "/" + aws + "/"
	q := strconv.Quote
	call := func(arguments string) string {
		return `{"messages":[{"tool_calls":[{"function":{"arguments":` + q(arguments) + `}}]}]}`
	}
	for name, test := range map[string]struct{ body, detector string }{
		"clean":                 {`{"model":"m","n":1,"x":null,"messages":[{"content":"hello"}],"stop":[]}`, ""},
		"placeholder":           {`{"input":"password = [SECRET:github-token:3fa9c1]"}`, ""},
		"half a surrogate pair": {`{"input":"\ud83d"}`, ""},
		"cache key":             {`{"prompt_cache_key":"0198c2f1-7b3e-7c41-9d55-3e1f0a6b8c2d"}`, ""},
		"signature":             {`{"messages":[{"content":[{"signature":"` + token + `"}]}]}`, ""},
		"thought signature":     {`{"contents":[{"parts":[{"thoughtSignature":"` + media + `"}]}]}`, ""},
		"image":                 {`{"messages":[{"content":[{"source":{"data":"` + media + `"}}]}]}`, ""},
		"data URL": {
			`{"input":[{"content":[{"image_url":"data:image/png;base64,` + media + `"}]}]}`, "",
		},
		"message":                  {`{"messages":[{"content":"a"},{"content":"see ` + token + `"}]}`, "github-token"},
		"unknown field":            {`{"x":{"y":[["` + token + `"]]}}`, "github-token"},
		"escape":                   {`{"input":"` + escaped + `"}`, "aws-access-key"},
		"key":                      {`{"metadata":{"` + token + `":1}}`, "github-token"},
		"key at the top":           {`{"a":["b"],"` + token + `":1}`, "github-token"},
		"number":                   {`{"metadata":{"n":771234567890}}`, "account"},
		"denied":                   {`{"input":"FORBIDDEN-1"}`, "forbidden"},
		"named value":              {call(`{"password":"x9$Lq2!vTz7#Wm"}`), "assigned-secret"},
		"escape in arguments":      {call(`{"a":"` + escaped + `"}`), "aws-access-key"},
		"key twice in arguments":   {call(`{"a":"` + escaped + `","a":"b"}`), "aws-access-key"},
		"arguments cut short":      {call(`{"a":"` + token), "github-token"},
		"JSON in JSON in a result": {`{"input":` + q(`[`+q(`{"a":"`+escaped+`"}`)+`]`) + `}`, "aws-access-key"},
		"argument named signature": {
			`{"messages":[{"content":[{"input":{"signature":"` + token + `"}}]}]}`, "github-token",
		},
		"key that spells a path": {`{"messages":[{"content/signature":"` + token + `"}]}`, "github-token"},
		"signature that holds JSON": {
			`{"messages":[{"content":[{"signature":` + q(`{"text":"`+token+`"}`) + `}]}]}`, "github-token",
		},
		"text document": {
			`{"messages":[{"content":[{"source":{"data":"` + aws + `"}}]}]}`, "aws-access-key",
		},
		"image URL": {
			`{"input":[{"content":[{"image_url":"https://example.com/` + token + `"}]}]}`, "github-token",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var inspector receipt.Inspector
			scanner := newScanner(t)
			for range 2 { // what is remembered must change nothing
				found, redacted, err := inspector.Inspect(scanner, "s", []byte(test.body))
				must(t, err)
				if test.detector == "" && len(found) == 0 {
					continue
				}
				if len(found) != 1 || found[0].Detector != test.detector {
					t.Fatalf("got %v, want %q", found, test.detector)
				}
				again, _, err := new(receipt.Inspector).Inspect(scanner, "s", redacted)
				if err != nil || len(again) > 0 || strings.Contains(string(redacted), token) ||
					strings.Contains(string(redacted), aws[1:]) {
					t.Errorf("the redacted body %s has %v, %v", redacted, again, err)
				}
			}
		})
	}
}

func TestRedactionKeepsAllOtherBytes(t *testing.T) {
	t.Parallel()
	token := scantest.Token("github-token")
	body := "{ \"n\": 1.50,\r\n\"messages\": [\"\\u00e9<\", {\"content\" : \"" + token + "\"} ], \"z\":\"" + token +
		"\" }\n"
	found, redacted, err := new(receipt.Inspector).Inspect(newScanner(t), "s", []byte(body))
	must(t, err)
	if want := strings.ReplaceAll(body, token, found[0].Placeholder); string(redacted) != want {
		t.Errorf("got %q, want %q", redacted, want)
	}
}

func TestValueThatBecomesKnownIsFoundInOldMessages(t *testing.T) {
	t.Parallel()
	const value = "Zx81kq0PwLm27vTe"
	var inspector receipt.Inspector
	scanner, body := newScanner(t), []byte(`{"messages":["it is `+value+`","a","b","c"]}`)
	before, _, _ := inspector.Inspect(scanner, "s", body)
	after, _, _ := inspector.Inspect(scanner.WithKnown([]string{value}), "s", body)
	if len(before) != 0 || len(after) != 1 {
		t.Errorf("got %v and then %v, want nothing and then the value", before, after)
	}
}

func TestOnlyNewMessagesAreScanned(t *testing.T) { //nolint:paralleltest // it counts allocations
	var messages []string
	for i := range 500 {
		messages = append(messages, fmt.Sprintf(`{"role":"user","content":"message %d"}`, i))
	}
	var inspector receipt.Inspector
	scanner, body := newScanner(t), []byte(`{"messages":[`+strings.Join(messages, ",")+`]}`)
	// A scan allocates for each string, and the first run is not counted.
	if allocations := testing.AllocsPerRun(1, func() {
		_, _, _ = inspector.Inspect(scanner, rand.Text(), body)
	}); allocations > 100 {
		t.Errorf("got %v allocations for 500 messages that were known", allocations)
	}
}

func TestUninspectable(t *testing.T) {
	t.Parallel()
	nested := func(depth int) string {
		return `{"a":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + `}`
	}
	scanner := newScanner(t)
	for _, body := range []string{
		``, `[]`, `"a"`, `{`, `{"a":[`, `{"a":1}{}`, `{"a":1} x`, `{"a":1,}`, `{"a":[1}}`, "\ufeff{}",
		"{\"a\":\"\xff\"}",
		`{"a":1,"a":2}`, `{"a":1,"\u0061":2}`, `{"m":[{"x":{"a":1,"a":2}}]}`, nested(strictjson.MaxDepth + 1),
	} {
		if _, _, err := new(receipt.Inspector).Inspect(scanner, "s",
			[]byte(body)); !errors.Is(err, receipt.Uninspectable) {
			t.Errorf("%.40q: got %v, want it refused", body, err)
		}
	}
	_, _, err := new(receipt.Inspector).Inspect(scanner, "s", []byte(nested(strictjson.MaxDepth)))
	must(t, err)
	if _, _, err := new(receipt.Inspector).Inspect(scanner, "s",
		make([]byte, strictjson.MaxSize+1)); !errors.Is(err, receipt.Oversized) {
		t.Errorf("got %v, want it refused for its size", err)
	}
}

func FuzzInspect(f *testing.F) {
	f.Add(`{"messages":[{"tool_calls":[{"function":{"arguments":"{\"a\":771234567890}"}}]}],` +
		`"b":"[\"\\u00377123456789\"]"}`)
	scanner := newScanner(f)
	f.Fuzz(func(t *testing.T, body string) {
		found, redacted, err := new(receipt.Inspector).Inspect(scanner, "s", []byte(body))
		if err != nil {
			return
		}
		if valid := jsontext.Value(body).IsValid(jsontext.AllowInvalidUTF8(true)); !valid {
			t.Errorf("accepted %q", body)
		}
		if len(found) > 0 &&
			!jsontext.Value(redacted).IsValid(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)) {
			t.Errorf("redacted %q into %q", body, redacted)
		}
	})
}

// FuzzGrownBody holds an inspector that has seen a conversation to one that has not.
func FuzzGrownBody(f *testing.F) {
	const opening, earlier = `{"model":"m","x":["y"],"messages":["a",{"b":1},77`, `,"c","d"],"tools":[]}`
	for _, rest := range []string{
		earlier, `]}`, `,"c","d","e","f"]}`, `,"FORBIDDEN-1","c","d"]}`, `1234567890]}`, `],"FORBIDDEN-1":1}`,
		`,"\u0046ORBIDDEN-1"]}`,
		`],"model":"n"}`, `],"messages":[]}`, `],"\u0078":1}`, `,{"a":1,"a":2}]}`, ",\"\xff\"]}", `]}{}`, `]`, ``,
		`],"input":[1,2,3,4]}`,
		"," + strings.Repeat("[", strictjson.MaxDepth-1) + strings.Repeat("]", strictjson.MaxDepth) + "}",
	} {
		f.Add(opening, rest)
	}
	f.Add(strings.Replace(opening, `"a",{"b":1},77`, `"FORBIDDEN-1" `, 1), earlier)
	scanner := newScanner(f)
	f.Fuzz(func(t *testing.T, start, rest string) {
		var inspector receipt.Inspector
		for _, body := range []string{
			opening + earlier, start + rest, start + rest, start + `,"c"` + rest, opening + earlier,
		} {
			got := fmt.Sprint(inspector.Inspect(scanner, "s", []byte(body)))
			if want := fmt.Sprint(new(receipt.Inspector).Inspect(scanner, "s", []byte(body))); got != want {
				t.Fatalf("%q: got %s, want %s", body, got, want)
			}
		}
	})
}
