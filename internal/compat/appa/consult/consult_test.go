package consult_test

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"picket/internal/compat/appa/consult"
	"picket/internal/compat/appa/external"
	"picket/internal/compat/appa/flow"
)

func client(binding external.Binding, env ...string) consult.Client {
	return consult.Client{Env: append(env, "PATH="+os.Getenv("PATH")), Config: &external.Config{
		Timeout: time.Minute, MaxBody: 200,
		Bindings: map[external.Key]external.Binding{{Kind: flow.KindSanitizer, Name: "s"}: binding},
	}}
}

func ask(c consult.Client, body string) string {
	answer, err := c.Consult(flow.Request{Kind: flow.KindSanitizer, Name: "s", Artifact: map[string]any{"body": body}})
	if err != nil {
		return "no answer: " + err.Error()
	}
	return string(answer)
}

func shell(script string) external.Binding {
	return external.Binding{Command: []string{"sh", "-c", script}}
}

func TestCommand(t *testing.T) {
	binding := shell(`cat >request
		echo "{\"version\":1,\"answer\":\"$APPA_PROVIDER_A,$APPA_PROVIDER_B,$APPA_GATE,$OTHER\"}"`)
	binding.Dir, binding.TokenEnv = t.TempDir(), "APPA_PROVIDER_A"
	c := client(binding, "APPA_PROVIDER_A=a", "APPA_PROVIDER_B=b", "APPA_GATE=1", "OTHER=o")
	if got := ask(c, "x"); got != `"a,,,o"` {
		t.Errorf("got %s", got)
	}
	request, _ := os.ReadFile(filepath.Join(binding.Dir, "request"))
	const want = `{"version":1,"kind":"sanitizer","name":"s","declaration":{},"artifact":{"body":"x"}}`
	if string(request) != want {
		t.Errorf("got %s, want %s", request, want)
	}
}

func TestNoAnswer(t *testing.T) {
	for script, cause := range map[string]string{
		`echo '{"version":1,"answer":1}'; exit 3`: "exit status 3",
		`echo '{"version":2,"answer":1}'`:         "its reply is not",
		`echo '{"version":1,"answer":1,"x":1}'`:   "its reply is not",
		`echo '{"version":1}'`:                    "its reply is not",
		`yes`:                                     "max_body_bytes",
		`sleep 600 & sleep 600`:                   "timeout_ms",
	} {
		c := client(shell(script))
		if cause == "timeout_ms" {
			c.Config.Timeout = 50 * time.Millisecond
		}
		if got := ask(c, ""); !strings.HasPrefix(got, "no answer") || !strings.Contains(got, cause) {
			t.Errorf("%s: got %s, want %s", script, got, cause)
		}
	}
}

func TestURL(t *testing.T) {
	token, hits := rand.Text(), 0
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		hits++
		if body, _ := io.ReadAll(r.Body); r.URL.Path == "/moved" {
			http.Redirect(w, r, "/", http.StatusTemporaryRedirect)
		} else {
			authorized := r.Header.Get("Authorization") == "Bearer "+token
			fmt.Fprintf(w, `{"version":1,"answer":%t}`, authorized && len(body) > 0)
		}
	}))
	defer server.Close()
	bound := external.Binding{URL: server.URL, TokenEnv: "APPA_TOKEN"}
	untrusted := client(bound, "APPA_TOKEN="+token)
	untrusted.Trusted = func() bool { return false }
	for want, c := range map[string]consult.Client{
		"true": client(bound, "APPA_TOKEN="+token), "APPA_TOKEN is not set": client(bound), "picket trust": untrusted,
		"status 307": client(external.Binding{URL: server.URL + "/moved"}),
	} {
		if got := ask(c, ""); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if hits != 2 {
		t.Errorf("the server got %d requests, want 2", hits)
	}
}

func TestOffline(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("the URL was called")
	}))
	defer server.Close()
	command := shell("touch ran")
	command.Dir = t.TempDir()

	const refused = "no answer: `picket check` runs no command and calls no URL"
	for _, test := range []struct {
		binding external.Binding
		want    string
	}{
		{command, refused},
		{external.Binding{URL: server.URL}, refused},
		{external.Binding{Builtin: "redact-email"}, `{"body":"[redacted-email]"}`},
	} {
		c := client(test.binding)
		c.Offline = true
		if got := ask(c, "kim@acme.test"); got != test.want {
			t.Errorf("got %s, want %s", got, test.want)
		}
	}
	if _, err := os.Stat(filepath.Join(command.Dir, "ran")); err == nil {
		t.Error("the command ran")
	}
}

func TestRedactors(t *testing.T) {
	token := "ghp_" + strings.ToLower(rand.Text()) + "A1b2C3d4E5"
	for _, test := range [][3]string{
		{"redact-email", "to josé@acme.test, not @here", "to [redacted-email], not @here"},
		{"redact-email", `{"body": "hi\nkim@acme.test", "n": 1}`, `{"body": "hi\n[redacted-email]", "n": 1}`},
		{"redact-secrets", "TOKEN=" + token + "\nPORT=80", "TOKEN=[redacted-secret]\nPORT=80"},
		{"redact-secrets", `{"stdout":"a\n` + token + `\n"}`, `{"stdout":"a\n[redacted-secret]\n"}`},
		{"redact-secrets", `{"password":"Xk3!v9Qz#2Lp8w"}`, `{"password":"[redacted-secret]"}`},
		{
			"redact-secrets", "seen 9fK2mQ7xLp4Zr8Tn3Vb6Wc1Y in internationalization_tables",
			"seen [redacted-secret] in internationalization_tables",
		},
	} {
		var answer struct {
			Body string `json:"body"`
		}
		got := ask(client(external.Binding{Builtin: test[0]}), test[1])
		if err := json.Unmarshal([]byte(got), &answer); err != nil || answer.Body != test[2] {
			t.Errorf("%s: got %q and %v, want %q", test[0], answer.Body, err, test[2])
		}
	}
}
