package server_test

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"picket/internal/base/hint"
	"picket/internal/core/receipt"
	"picket/internal/policy"
	"picket/internal/serve/server"
	"picket/internal/serve/tokens"
	"picket/internal/testkit/certtest"
	"picket/internal/testkit/scantest"
	"picket/internal/testkit/servertest"
)

const (
	body  = `{"input":"hello"}`
	hello = `{"texts":[{"text":"hello"}]}`
)

// A rig is a server with one provider, p, whose reply ends once finish is closed.
type rig struct {
	*servertest.Server
	t          *testing.T
	key, token string
	provider   string
	reached    atomic.Int32
	finish     chan struct{}
}

func newRig(t *testing.T, more string) *rig {
	t.Helper()
	t.Parallel()
	r := &rig{t: t, key: "sk-" + rand.Text(), finish: make(chan struct{})}
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.reached.Add(1)
		_, _ = io.Copy(io.Discard, request.Body)
		if all := fmt.Sprint(request.Header); request.Header.Get("Authorization") != "Bearer "+r.key ||
			strings.Contains(strings.ToLower(all), "picket") {
			t.Errorf("the upstream got %s", all)
		}
		fmt.Fprintln(w, "first")
		w.(http.Flusher).Flush()
		select {
		case <-r.finish:
			fmt.Fprintln(w, "last")
		case <-request.Context().Done():
		}
	}))
	t.Cleanup(upstream.Close)
	site := servertest.NewSite(t, t.TempDir())
	site.Write("api-key", r.key)
	r.provider = fmt.Sprintf("\n[[provider]]\nname = 'p'\nupstream = %q\nkey_file = 'api-key'\n", upstream.URL)
	site.Configure(more + r.provider)
	var err error
	if r.Server, err = servertest.Start(site); err != nil {
		t.Fatal(err)
	}
	r.token = r.Token("zoé")
	return r
}

func (r *rig) want(got string, wants ...string) {
	r.t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			r.t.Errorf("want %q in %s", want, got)
		}
	}
	if strings.Contains(got, r.key) || strings.Contains(got, r.token) {
		r.t.Errorf("a key or a token is in %s", got)
	}
}

// eventually allows for what the server takes as known for a moment.
func (r *rig) eventually(uri, want string) {
	r.t.Helper()
	for deadline := time.Now().Add(time.Minute); !strings.Contains(r.Send("",
		uri, ""), want); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("want %q in %s", want, r.Send("", uri, ""))
		}
	}
}

func TestAdmission(t *testing.T) {
	r := newRig(t, "[admission]\ndetectors = ['secrets', 'example']")
	secret, password := scantest.Token("github-token"), "Zx81"+rand.Text()
	for sent, wants := range map[string][]string{
		hello:                            {`200 {"outcome":"pass","texts":["hello"],"found":[]}`},
		`{"texts":[{"text":"é\ud83d"}]}`: {`"pass"`, "é\ufffd"},
		`{"session":"` + secret + `","route":"result","texts":[{"text":"a ` + secret + `"},{"text":"b"}]}`: {
			`"redact"`, `["a [SECRET:github-token:`, `]","b"]`,
		},
		`{"texts":[{"key":"password","text":"` + password +
			`"}]}`: {`"redact"`, `["[SECRET:`},
		`{"texts":[{"text":"mine is 123-45-6789"}]}`: {
			`"deny"`, `["[Picket withheld`, `"detector":"example-ssn"`,
		},
		`{"texts":[{"txt":"` + secret + `"}]}`:                 {"400 ", "unknown key"},
		`{"texts":[{"text":"` + secret + `","text":""}]}`:      {"400 ", "each key once"},
		"{\"texts\":[{\"text\":\"\xe9\"}]}":                    {"400 ", "UTF-8"},
		"\ufeff" + hello + "\r\n":                              {`200 {"outcome":"pass"`},
		`{"texts":["hello"]}`:                                  {"400 ", "wrong type"},
		`{"texts":"hello"}`:                                    {"400 ", "wrong type"},
		`{"texts":[{}` + strings.Repeat(",{}", 100_000) + `]}`: {"400 ", "more than 100000 texts"},
		`{"texts":[]}`:                                         {"400 ", "no texts"},
		strings.Repeat("[", 100_000):                           {"400 "},
	} {
		got := r.Send(r.token, "/v1/admission", sent)
		if r.want(got, wants...); strings.Contains(got+r.Records(), secret) ||
			strings.Contains(got+r.Records(), password) {
			t.Errorf("the value is in %s or in %s", got, r.Records())
		}
	}
	r.want(r.Records(), "result: redacted 1 finding (github-token) for zoé",
		"content: denied 1 finding (example-ssn) for zoé")
}

func TestTokens(t *testing.T) {
	r := newRig(t, "")
	r.want(r.Send(r.token, "/v1/token", ""), `200 {"name":"zoé","providers":["p"],"openshell":false}`)
	expired, err := tokens.Issue(r.Guard, "brief", time.Nanosecond)
	if err != nil {
		t.Fatal(err)
	}
	revoked := r.Token("gone")
	signed := r.Sign(revoked, "/p/responses", body)
	if err := tokens.Revoke(r.Guard, "gone"); err != nil {
		t.Fatal(err)
	}
	r.Token("gone")
	for _, token := range []string{"", "junk", r.token + "x", r.token[:20] + "_" + revoked[21:], expired, revoked} {
		for _, uri := range []string{"/v1/admission", "/v1/sign?url=/p/responses"} {
			r.want(r.Send(token, uri, hello), `401 {"reason":"token_refused"`)
		}
		r.want(r.Send(token, "/egress/p/responses", body, receipt.Header, signed), "403 ",
			"Request blocked: token_refused")
	}
	r.want(r.Send(r.token, "/v1/token", "", "Authorization", "Bearer "+r.token), "401 ")
	r.want(r.Records(), "issued a token for zoé", "revoked the token of gone")
	files, _ := filepath.Glob(filepath.Join(r.Dir, "picket.db*"))
	for _, file := range files {
		if data, _ := os.ReadFile(file); strings.Contains(string(data), strings.Split(r.token, "_")[2]) {
			t.Errorf("%s holds the token", file)
		}
	}
	if len(files) == 0 || r.reached.Load() > 0 {
		t.Errorf("got the files %v, and %d requests upstream", files, r.reached.Load())
	}
}

func TestReceiptHoldsOnlyForItsToken(t *testing.T) {
	r := newRig(t, "")
	close(r.finish)
	signed := r.Sign(r.token, "/p/responses", body)
	send := func(token string) string { return r.Send(token, "/egress/p/responses", body, receipt.Header, signed) }
	r.want(send(r.Token("other")), "403 ", "receipt_context_mismatch")
	r.want(r.Send(r.token, "/egress/p/chat/completions", body, receipt.Header, signed), "403 ",
		"receipt_context_mismatch")
	r.want(r.Send(r.token, "/egress/p/responses", body+" ", receipt.Header, signed), "403 ", "receipt_content_mismatch")
	r.want(send(r.token), "200 first\nlast")
	r.want(send(r.token), "403 ", "receipt_replayed")
	if r.reached.Load() != 1 {
		t.Errorf("got %d requests upstream, want one", r.reached.Load())
	}

	unclean := `{"input":"` + scantest.Token("github-token") + `"}`
	r.want(r.Send(r.token, "/v1/sign?url=/p/responses", unclean),
		`200 {"reason":"request_not_clean","found":[{"detector":"github-token"`)
	r.want(r.Send(r.token, "/v1/sign?url=/p/responses&redact=true", unclean), `200 {"receipt":`, `"body":`)
	for address, want := range map[string]string{
		"/q/responses":                  "provider_unknown",
		"https://example.com/responses": "provider_unknown",
		"/p/files":                      "route_unknown",
		"":                              "400 ",
	} {
		r.want(r.Send(r.token, "/v1/sign?url="+address, body), want)
	}
	r.want(r.Records(), "receipt_context_mismatch for other")
	r.want(r.Send("", "/metrics", ""), "picket_ready 1\n", "picket_requests_open 0\n",
		`picket_requests_total{route="egress",outcome="ok"} 1`,
		`picket_requests_total{route="egress",outcome="receipt_replayed"} 1`,
		`picket_requests_total{route="sign",outcome="request_not_clean"} 1`,
		`picket_request_duration_seconds_bucket{route="egress",le="300"} 5`,
		`picket_request_duration_seconds_count{route="egress"} 5`)
}

func TestLimits(t *testing.T) {
	r := newRig(t, "max_request_mib = 1")
	full := hello + strings.Repeat(" ", 1<<20-len(hello))
	r.want(r.Send(r.token, "/v1/admission", full), "200 ")
	r.Client.Transport.(*http.Transport).ExpectContinueTimeout = time.Minute
	r.want(r.Send(r.token, "/v1/admission", full+" ", "Expect", "100-continue"), `413 {"reason":"request_oversized"`)
	r.want(r.Send(r.token, "/egress/p/responses", full+" ", "Expect", "100-continue"), "403 ", "request_oversized")
	unannounced := r.Request(r.token, "/v1/admission", full+" ")
	unannounced.ContentLength = -1
	r.want(r.Do(unannounced), "413 ")

	r.Configure("rate = 1")
	var replies string
	for range 200 {
		if replies += r.Send(r.token, "/v1/admission", hello); strings.Contains(replies, "429 ") {
			break
		}
	}
	r.want(replies, strings.Repeat("200 {\"outcome\":\"pass\",\"texts\":[\"hello\"],\"found\":[]}\n",
		4), `429 {"reason":"server_busy"`)
	r.want(r.Send(r.Token("other"), "/v1/admission", hello), "200 ")
}

func TestBrokenPolicyServesByItsLastGoodVersionOrElseNobody(t *testing.T) {
	r := newRig(t, "")
	r.want(r.Send("", "/readyz", ""), "200 ok")
	r.Configure("rate = 'many'")
	r.want(r.Send(r.token, "/v1/admission", hello), "200 ")

	if err := os.RemoveAll(filepath.Join(r.Guard.Dirs.State, "last-good")); err != nil {
		t.Fatal(err)
	}
	r.Configure("rate = 'more'")
	r.want(r.Send(r.token, "/v1/admission", hello), `503 {"reason":"policy_broken"`)
	r.eventually("/readyz", "503 policy_broken")
	r.want(r.Send("", "/healthz", ""), "200 ok")
	r.want(r.Records(), "picket.toml:5:")
	r.Configure("")
	r.eventually("/readyz", "200 ok")
}

func TestRenewedCertificateIsTakenUp(t *testing.T) {
	r := newRig(t, "")
	r.Renew()
	r.eventually("/healthz", "200 ok")
}

func TestProbe(t *testing.T) {
	r := newRig(t, "")
	probe := func(settings policy.Server) string {
		_, err := server.Probe(settings)
		return fmt.Sprint(err)
	}
	settings := r.Guard.UserPolicy().Egress.Server
	r.want(probe(settings), "<nil>")
	other := servertest.NewSite(t, t.TempDir())
	r.want(probe(policy.Server{
		Listen:   r.Address,
		CertFile: other.CertFile,
		KeyFile:  filepath.Join(other.Dir, "cert.key"),
	}), "another certificate")
	certificate, key := certtest.New(t, true)
	other.Write("cert.pem", certificate)
	other.Write("cert.key", key)
	authority := policy.Server{CertFile: other.CertFile, KeyFile: filepath.Join(other.Dir, "cert.key")}
	authority.OpenShell = &policy.OpenShell{}
	r.want(probe(authority), "OpenShell refuses", "CA:TRUE")
	r.Guard.Store.Close()
	r.eventually("/readyz", "503 ")
	r.want(probe(settings), "not ready: store_failed")
}

func TestShutdown(t *testing.T) {
	for drain, want := range map[string]string{"1m": "last\n", "50ms": ""} {
		t.Run(drain, func(t *testing.T) {
			r := newRig(t, fmt.Sprintf("drain = %q", drain))
			reply, err := r.Client.Do(r.Request(r.token, "/egress/p/responses", body, receipt.Header,
				r.Sign(r.token, "/p/responses", body)))
			if err != nil {
				t.Fatal(err)
			}
			defer reply.Body.Close()
			stream := bufio.NewReader(reply.Body)
			first, _ := stream.ReadString('\n')
			r.want(first, "first")
			go r.Stop()
			r.eventually("/readyz", "connection refused")
			if want != "" {
				close(r.finish)
			}
			if rest, err := io.ReadAll(stream); string(rest) != want || (err == nil) != (want != "") {
				t.Errorf("got %q, %v, want %q", rest, err, want)
			}
		})
	}
}

func TestFailureToStartHasARepair(t *testing.T) {
	taken := newRig(t, "").Address
	for want, spoil := range map[string]func(*servertest.Site){
		"free the port": func(s *servertest.Site) { s.Address = taken; s.Configure("") },
		"matching pair": func(s *servertest.Site) { s.Write("cert.key", "junk") },
		"public_key_path": func(s *servertest.Site) {
			s.Configure("[openshell]\ngateway_id = 'g'\ngateway_key_file = 'cert.key'")
		},
	} {
		site := servertest.NewSite(t, t.TempDir())
		site.Configure("")
		spoil(site)
		if _, err := servertest.Start(site); !strings.Contains(hint.Of(err), want) {
			t.Errorf("got %v, want the hint %q", err, want)
		}
	}
}
