package egress_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"picket/internal/agent/codex"
	"picket/internal/base/strictjson"
	"picket/internal/policy/wire"
	"picket/internal/testkit/scantest"
)

// wireLink makes the wire's address, and returns Codex's base URL for the rig's upstream.
func (r *rig) wireLink() string {
	address, err := wire.Ensure(r.guard.Dirs, func() bool { return true })
	r.must(err)
	return address.URL(wire.Route{Agent: codex.ID, Upstream: r.upstream.URL + "/base", Written: true})
}

func (r *rig) startWire() (baseURL string) {
	clients := func(id string) (wire.Client, bool) { return codex.Adapter{}.WireClient(), id == codex.ID }
	server := r.server.NewWire(clients)
	r.Cleanup(server.Close)
	r.wireLink()
	for server.Follow() != nil { // a test beside this one has taken the port
		r.must(wire.Remove(r.guard.Dirs))
		r.wireLink()
	}
	return r.wireLink()
}

func (r *rig) request(method, url, body string, headers ...string) *http.Request {
	request, err := http.NewRequestWithContext(r.Context(), method, url, strings.NewReader(body))
	r.must(err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	return request
}

func echo(w http.ResponseWriter, request *http.Request) {
	sent, _ := io.ReadAll(request.Body)
	header := request.Header
	fmt.Fprintf(w, "%s %s %s|%s|%s", request.Method, request.URL, header.Get("Authorization"),
		header.Get("Content-Encoding"), sent)
}

func compressed(r *rig, text string) string {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest))
	r.must(err)
	return string(encoder.EncodeAll([]byte(text), nil))
}

func TestTheWirePassesWhatIsClean(t *testing.T) {
	t.Parallel()
	r := newRig(t, echo)
	base := r.startWire()
	post := func(body string, headers ...string) *http.Request {
		return r.request(http.MethodPost, base+"/responses", body, headers...)
	}
	r.want(post(body, "Authorization", "Bearer own"), 200, "POST /base/responses Bearer own||"+body)
	r.want(r.request(http.MethodGet, base+"/models?client_version=1", ""), 200, "GET /base/models?client_version=1")
	r.want(post(compressed(r, body), "Content-Encoding", "zstd"), 200, "|zstd|"+compressed(r, body))

	dirty := `{"input":"` + scantest.Token("github-token") + `"}`
	r.want(post(compressed(r, dirty), "Content-Encoding", "zstd"), 200, `||{"input":"[SECRET:github-token:`)
	for _, path := range []string{"/v1/messages/count_tokens?beta=true", "/responses/compact"} {
		r.want(r.request(http.MethodPost, base+path, dirty), 200, path+` ||{"input":"[SECRET:`)
	}
}

func TestTheWireFailsClosed(t *testing.T) {
	t.Parallel()
	r := newRig(t, echo)
	base := r.startWire()
	post := func(body string, headers ...string) *http.Request {
		return r.request(http.MethodPost, base+"/responses", body, headers...)
	}
	for _, unreadable := range []string{"{", "[]", `{"a":1,"a":2}`, body + body, "{\"a\":\"\xff\"}"} {
		r.want(post(unreadable), 400, "cannot be scanned")
	}
	r.want(post(body, "Content-Encoding", "br"), 400, "cannot be scanned")
	r.want(post(body, "Content-Encoding", "zstd"), 400, "cannot be scanned")
	huge := strings.Repeat(compressed(r, strings.Repeat(" ", 1<<20)), strictjson.MaxSize>>20+1)
	r.want(post(huge, "Content-Encoding", "zstd"), 400, "64 MiB")
	r.want(post(body, "Chatgpt-Account-Id", "a"), 400, "subscription login")
	r.want(r.request(http.MethodGet, base+"/models?q="+scantest.Token("github-token"), ""), 400, "holds a secret")
	r.want(r.request(http.MethodGet, base+"/responses", "", "Upgrade", "websocket"), 426, "")
	r.want(r.request(http.MethodPost, strings.Replace(base, "/base/", "/other/", 1)+"/responses", body), 400, "edited")
	r.want(r.request(http.MethodPost, base+".example/responses", body), 400, "does not serve")
	if r.reached.Load() != 0 {
		t.Error("a request reached the provider")
	}
}

func TestTheWireRefusesUnderAPolicyThatNeverLoaded(t *testing.T) {
	t.Parallel()
	r := newRig(t, echo)
	base := r.startWire()
	r.must(os.RemoveAll(r.guard.Dirs.State + "/last-good"))
	r.configure("nonsense")
	r.want(r.request(http.MethodPost, base+"/responses", body), 400, "does not load")
}

func TestOnlyThePassSpendsAHeldKey(t *testing.T) {
	t.Parallel()
	r := newRig(t, echo)
	base := r.startWire()
	pass, err := os.ReadFile(wire.PassFile(r.guard.Dirs))
	r.must(err)
	send := func(method, path, credential string) *http.Request {
		return r.request(method, base+path, body, "Authorization", "Bearer "+credential)
	}
	hiddenKey := "Bearer " + strings.Repeat("*", len(r.key))
	r.want(send(http.MethodPost, "/responses", string(pass)), 200, hiddenKey)
	r.want(send(http.MethodGet, "/models", string(pass)), 200, hiddenKey)
	r.want(send(http.MethodPost, "/responses", "guess"), 200, "Bearer guess|")
	r.want(send(http.MethodPost, "/responses", wire.PassPrefix+"guess"), 400, "not the current one")
	for _, path := range []string{"/files", "/../other/responses"} {
		r.want(send(http.MethodPost, path, string(pass)), 400, "does not serve")
	}
	r.want(r.request(http.MethodPost, base+"/responses", `{"input":"it is `+r.key+`"}`), 200, "it is [SECRET:")
	r.write("picket.toml", "")
	r.want(send(http.MethodPost, "/responses", string(pass)), 400, "no [[provider]]")
}

func TestTheWireLeavesAProvidersErrorAsItIs(t *testing.T) {
	t.Parallel()
	headers := map[string]string{"Retry-After": "7", "X-Should-Retry": "true", "Content-Encoding": "br"}
	r := newRig(t, func(w http.ResponseWriter, _ *http.Request) {
		for name, value := range headers {
			w.Header().Set(name, value)
		}
		w.WriteHeader(http.StatusTooManyRequests)
		fmt.Fprint(w, "\xff packed")
	})
	reply := r.open(r.request(http.MethodPost, r.startWire()+"/responses", body, "Accept-Encoding", "br"))
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if reply.StatusCode != http.StatusTooManyRequests || string(text) != "\xff packed" {
		t.Errorf("got %s, %q, %v", reply.Status, text, err)
	}
	for name, value := range headers {
		if got := reply.Header.Get(name); got != value {
			t.Errorf("%s is %q", name, got)
		}
	}
}

func TestTheWirePassesAReplyOnAsItComes(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(w http.ResponseWriter, request *http.Request) {
		_, _ = io.Copy(io.Discard, request.Body)
		fmt.Fprintln(w, "data: first")
		w.(http.Flusher).Flush()
		<-request.Context().Done()
	})
	reply := r.open(r.request(http.MethodPost, r.startWire()+"/responses", body))
	defer reply.Body.Close()
	if line, err := bufio.NewReader(reply.Body).ReadString('\n'); line != "data: first\n" {
		t.Errorf("got %q, %v", line, err)
	}
}
