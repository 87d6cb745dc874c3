package openshell_test

import (
	"crypto/ed25519"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"picket/internal/base/strictjson"
	"picket/internal/core/receipt"
	"picket/internal/egress"
	"picket/internal/testkit/openshelltest"
	"picket/internal/testkit/scantest"
	"picket/internal/testkit/servertest"
)

type object = openshelltest.Object

const (
	address  = "https://api.example.com/v1beta/models/m%201:streamGenerateContent?alt=sse"
	body     = `{"input":"hello"}`
	contract = "openshell.supervisor-middleware.contract"
)

type rig struct {
	*testing.T
	server *servertest.Server
	client *openshelltest.Client
	token  string // Picket's, of the sandbox "one"
}

func newRig(t *testing.T, settings ...string) rig {
	t.Helper()
	t.Parallel()
	site := servertest.NewSite(t, t.TempDir())
	gateway := openshelltest.NewGateway(t, site)
	site.Configure(strings.Join(append(settings, openshelltest.Table), "\n"))
	server, err := servertest.Start(site)
	if err != nil {
		t.Fatal(err)
	}
	return rig{t, server, gateway.Connect("."), server.Token("one")}
}

func (r rig) signed(body string) http.Header {
	return http.Header{
		"Content-Type": {"application/json"}, "X-Goog-Api-Key": {"openshell:resolve:env:GEMINI_API_KEY"},
		receipt.Header: {r.server.Sign(r.token, url.QueryEscape(address), body)},
	}
}

func evaluation(sandbox string, header http.Header, body string) object {
	target, _ := url.Parse(address)
	return openshelltest.Evaluation(sandbox, http.MethodPost, target, header, []byte(body))
}

func (r rig) evaluate(header http.Header, body string) string {
	return r.client.Evaluate(r.client.Token("one"), evaluation("one", header, body), header)
}

func (r rig) want(what, got, want string) {
	r.Helper()
	if got != want {
		r.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func TestOneManifestServesBothGenerations(t *testing.T) {
	r := newRig(t)
	peer := func(major int, supported string, required ...string) object {
		return object{
			"gateway": object{
				"protocol_version":       object{"major": major, "minor": 3},
				"supported_capabilities": []string{supported, "openshell.a.b"},
				"required_capabilities":  required,
			},
		}
	}
	want := object{
		"name": "picket", "serviceVersion": "1", "expectedAudience": "urn:openshell:extension:middleware:picket",
		"bindings": []any{
			object{
				"operation":       "SUPERVISOR_MIDDLEWARE_OPERATION_HTTP_REQUEST",
				"phase":           "SUPERVISOR_MIDDLEWARE_PHASE_PRE_CREDENTIALS",
				"maxPayloadBytes": "4194304",
			},
		},
		"extension": object{
			"protocolVersion": object{"major": 1.0}, "implementationName": "picket", "implementationVersion": "1",
			"supportedCapabilities": []any{contract}, "requiredCapabilities": []any{contract},
		},
	}
	for generation, request := range map[string]object{"0.0.116": {}, "0.1": peer(1, contract, contract)} {
		for _, sandbox := range []string{"", "one"} {
			var got object
			if err := r.client.Call(r.client.Token(sandbox), "Describe", request, &got); err != nil ||
				!cmp.Equal(want, got) {
				t.Errorf("%s: %v %s", generation, err, cmp.Diff(want, got))
			}
		}
	}
	for _, request := range []object{
		peer(2, contract), peer(1, "openshell.c.d"), peer(1, contract, "openshell.a.b"), {"gateway": object{}},
	} {
		if err := r.client.Call(r.client.Token(""), "Describe", request,
			new(object)); status.Code(err) != codes.FailedPrecondition {
			t.Errorf("%v: got %v", request, err)
		}
	}
}

func TestOnlyAnEmptyConfigIsValid(t *testing.T) {
	r := newRig(t)
	for want, request := range map[string]object{
		"valid:true":      {"middleware_name": "picket", "config": object{}},
		"takes no config": {"middleware_name": "picket", "config": object{"mode": "off"}},
		"another name":    {"middleware_name": "other"},
	} {
		var got object
		if err := r.client.Call(r.client.Token(""), "ValidateConfig", request,
			&got); !strings.Contains(fmt.Sprint(got), want) || len(got) != 1 {
			t.Errorf("got %v, %v, want only %q", got, err, want)
		}
		if reason, _ := got["reason"].(string); !regexp.MustCompile(`^[\w :-]{0,160}$`).MatchString(reason) {
			t.Errorf("OpenShell would drop a part of %q", reason)
		}
	}
	if err := r.client.Call(r.client.Token("one"), "ValidateConfig", object{},
		new(object)); status.Code(err) != codes.PermissionDenied {
		t.Errorf("a supervisor got %v", err)
	}
}

func TestCallersAreChecked(t *testing.T) {
	r := newRig(t)
	_, stranger, _ := ed25519.GenerateKey(nil)
	signed := func(key any, change func(*jwt.Token, jwt.MapClaims)) string {
		token, claims := openshelltest.Draft("one")
		change(token, claims)
		text, err := token.SignedString(key)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	with := func(name string, value any) string {
		return signed(r.client.Key, func(_ *jwt.Token, claims jwt.MapClaims) { claims[name] = value })
	}
	using := func(method jwt.SigningMethod, key any) string {
		return signed(key, func(token *jwt.Token, _ jwt.MapClaims) {
			token.Method, token.Header["alg"] = method, method.Alg()
		})
	}
	now := time.Now().Unix()
	for name, token := range map[string]string{
		"none": "", "Picket's own": r.token,
		"another key": using(jwt.SigningMethodEdDSA, stranger),
		"unsigned":    using(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType),
		"symmetric":   using(jwt.SigningMethodHS256, []byte(r.client.Key.Public().(ed25519.PublicKey))),
		"a sandbox's own": signed(r.client.Key, func(token *jwt.Token, _ jwt.MapClaims) {
			token.Header["typ"] = "JWT"
		}),
		"issuer":   with("iss", "openshell-gateway:other"),
		"audience": with("aud", "urn:openshell:extension:middleware:other"),
		"kind":     with("caller_kind", "gateway"),
		"subject":  with("sub", "spiffe://openshell/sandbox/two"),
		"expired":  with("exp", now-60), "endless": with("exp", nil), "long": with("exp", now+7200),
		"early": with("iat", now+600), "undated": with("iat", nil),
	} {
		err := r.client.Call(token, "Describe", object{}, new(object))
		if status.Code(err) != codes.Unauthenticated || token != "" &&
			strings.Contains(err.Error()+r.server.Records(), token) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	old := r.client.Token("")
	next := openshelltest.NewGateway(t, r.server.Site)
	if r.client.Call(old, "Describe", object{}, new(object)) == nil ||
		r.client.Call(next.Token(""), "Describe", object{}, new(object)) != nil {
		t.Error("a new key of the gateway must hold at once")
	}
}

func TestReceiptIsGoodForOneRequestOfOneSandbox(t *testing.T) {
	r := newRig(t)
	header := r.signed(body)
	changed := func(part, name string, value any) object {
		request := evaluation("one", header, body)
		if part == "" {
			request[name] = value
		} else {
			request[part].(object)[name] = value
		}
		return request
	}
	withHeader := func(name, value string) object {
		other := header.Clone()
		if other.Add(name, value); value == "" {
			other.Del(name)
		}
		return evaluation("one", other, body)
	}
	const mismatch = "receipt_context_mismatch"
	for name, test := range map[string]struct {
		caller  string
		request object
		want    string
	}{
		"another sandbox":      {"two", evaluation("two", header, body), mismatch},
		"another supervisor":   {"two", evaluation("one", header, body), mismatch},
		"the gateway":          {"", evaluation("", header, body), mismatch},
		"no context":           {"one", changed("", "context", nil), mismatch},
		"no target":            {"one", changed("", "target", nil), mismatch},
		"another phase":        {"one", changed("", "phase", 2), mismatch},
		"another registration": {"one", changed("", "middleware_name", "other"), mismatch},
		"another host":         {"one", changed("target", "host", "example.com"), mismatch},
		"another port":         {"one", changed("target", "port", 444), mismatch},
		"another query":        {"one", changed("target", "query", "alt=json"), mismatch},
		"another method":       {"one", changed("target", "method", "GET"), mismatch},
		"a fragment":           {"one", changed("target", "query", "alt=sse#more"), "request_uninspectable"},
		"a changed byte":       {"one", evaluation("one", header, body+" "), "receipt_content_mismatch"},
		"no receipt":           {"one", withHeader(receipt.Header, ""), "receipt_missing"},
		"two receipts":         {"one", withHeader(receipt.Header, header.Get(receipt.Header)), "receipt_malformed"},
		"compressed":           {"one", withHeader("Content-Encoding", "gzip"), "request_uninspectable"},
		"a secret in a header": {"one", withHeader("X-Note", scantest.Token("github-token")), "request_not_clean"},
	} {
		r.want(name, r.client.Evaluate(r.client.Token(test.caller), test.request, http.Header{}), test.want)
	}
	sent := header.Clone()
	r.want("the request itself", r.evaluate(sent, body), "")
	if len(sent) != 2 || sent.Get(receipt.Header) != "" {
		t.Errorf("got %v, want only the receipt removed", sent)
	}
	r.want("again", r.evaluate(header, body), "receipt_replayed")

	r.server.Configure(openshelltest.Table + "[egress]\nreceipt_lifetime = '1s'")
	header = r.signed(body)
	time.Sleep(2 * time.Second)
	r.want("too late", r.evaluate(header, body), "receipt_expired")
	r.server.Configure(openshelltest.Table)

	// A failure would pass under fail_open, and so this is a denial too.
	header = r.signed(body)
	r.server.Guard.Store.Close()
	r.want("without a store", r.evaluate(header, body), "store_failed")
}

func TestReceiptHoldsForThePathAsOpenShellSpellsIt(t *testing.T) {
	r := newRig(t)
	const models = "https://api.example.com/v1beta/models/"
	for signed, shown := range map[string]string{
		"m%3AgenerateContent?q=%3a":     "m:generateContent?q=%3a",
		"%6d%40%2c%c3%a9:countTokens":   "m@,%C3%A9:countTokens",
		"m[1m]%20(new):generateContent": "m%5B1m%5D%20(new):generateContent",
	} {
		header := http.Header{"Content-Type": {"application/json"}}
		header.Set(receipt.Header, r.server.Sign(r.token, url.QueryEscape(models+signed), body))
		target, _ := url.Parse(models + shown)
		request := openshelltest.Evaluation("one", http.MethodPost, target, header, []byte(body))
		r.want(signed, r.client.Evaluate(r.client.Token("one"), request, header), "")
	}
}

func TestMarkersGetNoReceipt(t *testing.T) {
	r := newRig(t)
	sign := "/v1/sign?url=" + url.QueryEscape(address)
	for _, marker := range []string{
		"openshell:resolve:env:KEY", "sk-OPENSHELL-RESOLVE-ENV-KEY",
		"openshell%3aresolve%3Aenv:", "%4FPENSHELL-RESOLVE-ENV%2D",
	} {
		unclean := `{"input":"100% of ` + marker + `"}`
		if got := r.server.Send(r.token, sign, unclean); !strings.Contains(got, `"detector":"openshell-marker"`) {
			t.Errorf("%s: got %s", marker, got)
		}
		var signed egress.Signed
		reply := strings.TrimPrefix(r.server.Send(r.token, sign+"&redact=true", unclean), "200 ")
		if err := strictjson.Unmarshal([]byte(reply), &signed); err != nil || openshelltest.CutsOff(signed.Body) {
			t.Errorf("%s: got %s, %v", marker, signed.Body, err)
		}
		header := r.signed(`{"input":"openshell: resolve the env, 100%3A"}`)
		header.Set(receipt.Header, signed.Receipt)
		r.want(marker, r.evaluate(header, string(signed.Body)), "")
	}
}

func TestLargestRequestFitsAndALargerMessageDoesNot(t *testing.T) {
	r := newRig(t)
	largest := body + strings.Repeat(" ", openshelltest.MaxBody-len(body))
	header := r.signed(largest)
	for n := range 120 {
		header.Set(fmt.Sprint("X-Filler-", n), strings.Repeat("a ", 250))
	}
	r.want("4 MiB with full headers", r.evaluate(header, largest), "")
	if got := r.server.Send(r.token, "/v1/sign?url="+url.QueryEscape(address),
		largest+" "); !strings.Contains(got, "request_oversized") {
		t.Errorf("a body that OpenShell cannot pass got %s", got)
	}
	if got := r.evaluate(header, largest+largest[:1<<20]); !strings.Contains(got, codes.ResourceExhausted.String()) {
		t.Errorf("got %q", got)
	}
}

func TestMessagesCountAgainstTheServersMemory(t *testing.T) {
	r := newRig(t, "max_request_mib = 1", "max_held_mib = 1")
	header := r.signed(body)
	if got := r.evaluate(header, body+strings.Repeat(" ", 1<<20)); !strings.Contains(got, string(receipt.ServerBusy)) {
		t.Errorf("got %q", got)
	}
	r.want("afterwards", r.evaluate(header, body), "")
}

// A gRPC server with the usual settings hangs up at the fourth ping.
func TestIdlePingsKeepTheConnection(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for five pings")
	}
	r := newRig(t)
	r.want("before", r.evaluate(r.signed(body), body), "")
	time.Sleep(5*openshelltest.PingEvery + time.Second)
	r.want("after", r.evaluate(r.signed(body), body), "")
	if dials := r.client.Dials.Load(); dials != 1 {
		t.Errorf("got %d connections, want one", dials)
	}
}
