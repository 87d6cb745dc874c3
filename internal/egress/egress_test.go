package egress_test

import (
	"bufio"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/core/receipt"
	"picket/internal/egress"
	"picket/internal/guard"
	"picket/internal/store"
	"picket/internal/testkit/porttest"
)

const body = `{"input":"hello"}`

// A rig is an egress with one provider, p, and that provider's upstream.
type rig struct {
	testing.TB
	guard    *guard.Guard
	receipts *egress.Receipts
	server   *egress.Server
	upstream *httptest.Server
	key      string
	address  string
	reached  atomic.Int32
	stop     func()
}

func newRig(t testing.TB, upstream http.HandlerFunc) *rig {
	t.Helper()
	r := &rig{TB: t, key: "sk-" + rand.Text()}
	root := t.TempDir()
	dirs := home.Dirs{User: root, Config: root, State: root}
	db, err := store.Open(root)
	r.must(err)
	t.Cleanup(func() { db.Close() })
	r.guard = guard.New(guard.Config{Dirs: dirs, Store: db})
	r.upstream = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.reached.Add(1)
		upstream(w, request)
	}))
	t.Cleanup(r.upstream.Close)
	r.receipts = egress.NewReceipts(r.guard)
	r.server = egress.NewServer(r.receipts)
	ctx, cancel := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		r.server.Run(ctx, nil)
	}()
	r.stop = func() { cancel(); <-stopped }
	t.Cleanup(r.stop)
	// As an editor on another system would save it.
	r.write("api-key", "\ufeff"+r.key+" \r\n")
	r.address = porttest.Reserve(t).String()
	r.configure("key_file = '~/api-key'")
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) write(name, text string) {
	r.must(home.WriteFile(filepath.Join(r.guard.Dirs.User, name), []byte(text), 0o600))
}

func (r *rig) configure(keys string) {
	r.write("picket.toml", fmt.Sprintf("[egress]\nlisten = %q\n[[provider]]\nname = 'p'\nupstream = %q\n%s",
		r.address, r.upstream.URL+"/base", keys))
	r.must(r.server.Follow())
}

// signed returns a request to the egress with its receipt.
func (r *rig) signed(uri, body string) *http.Request {
	r.Helper()
	current := r.guard.UserPolicy()
	_, target, err := current.Egress.Resolve(uri)
	r.must(err)
	passage := egress.Passage{Method: http.MethodPost, Target: target, Middleware: egress.OwnEgress, Policy: current}
	signed, err := r.receipts.Sign(egress.Signing{Passage: passage, Body: []byte(body), Lifetime: time.Minute})
	r.must(err)
	request, err := http.NewRequestWithContext(r.Context(), http.MethodPost, "http://"+r.address+uri,
		strings.NewReader(body))
	r.must(err)
	request.Header = http.Header{"Content-Type": {"application/json"}, receipt.Header: {signed.Receipt}}
	return request
}

func (r *rig) open(request *http.Request) *http.Response {
	r.Helper()
	reply, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	r.must(err)
	return reply
}

// want checks the reply's status and text, and that it does not hold the key.
func (r *rig) want(request *http.Request, status int, text string) {
	r.Helper()
	reply := r.open(request)
	defer reply.Body.Close()
	data, err := io.ReadAll(reply.Body)
	r.must(err)
	if got := fmt.Sprint(reply.Header, string(data)); reply.StatusCode != status || !strings.Contains(got, text) ||
		strings.Contains(got, r.key) {
		r.Errorf("got %d %s; want %d, %q and no key", reply.StatusCode, got, status, text)
	}
}

func ok(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "fine") }

func TestOnlyTheRealKeyGoesUpstream(t *testing.T) {
	t.Parallel()
	seen := make(chan string, 1)
	r := newRig(t, func(_ http.ResponseWriter, request *http.Request) {
		sent, _ := io.ReadAll(request.Body)
		seen <- fmt.Sprint(request.URL, " ", request.Header, " ", string(sent))
	})
	for _, test := range []struct{ keys, uri, path, credential string }{
		{"", "/p/chat/completions", "/base/chat/completions", "Authorization:[Bearer "},
		{"", "/p/responses", "/base/responses", "Authorization:[Bearer "},
		{"", "/p/v1/messages?beta=true", "/base/v1/messages?beta=true", "X-Api-Key:["},
		{
			"", "/p/models/m:streamGenerateContent?key=client&alt=sse", "/base/models/m:streamGenerateContent?alt=sse",
			"X-Goog-Api-Key:[",
		},
		{"key_header = 'api-key'", "/p/responses", "/base/responses", " Api-Key:["},
		{"key_header = 'authorization'", "/p/v1/messages", "/base/v1/messages", "Authorization:[Bearer "},
	} {
		r.configure("key_file = '~/api-key'\nheaders = ['x-team', 'cookie']\n" + test.keys)
		request := r.signed(test.uri, body)
		for _, name := range []string{
			"Authorization", "X-Api-Key", "Api-Key", "X-Goog-Api-Key", "Cookie", "X-Other", "X-Forwarded-For",
		} {
			request.Header.Set(name, "client")
		}
		request.Header.Set("Anthropic-Version", "kept")
		request.Header.Set("X-Team", "kept")
		r.want(request, http.StatusOK, "")
		got := <-seen
		if !strings.HasPrefix(got, test.path+" ") || !strings.HasSuffix(got, body) ||
			!strings.Contains(got, test.credential+r.key+"]") ||
			strings.Count(got, r.key) != 1 || strings.Count(got, "kept") != 2 || strings.Contains(got, "[client") ||
			strings.Contains(got, "Picket") {
			t.Errorf("%s: the upstream got %s", test.uri, got)
		}
	}
}

func TestRefusalsReachNoUpstream(t *testing.T) {
	t.Parallel()
	r := newRig(t, ok)
	for reason, spoil := range map[receipt.Reason]func(*http.Request){
		receipt.Missing:         func(q *http.Request) { q.Header.Del(receipt.Header) },
		receipt.Malformed:       func(q *http.Request) { q.Header.Add(receipt.Header, q.Header.Get(receipt.Header)) },
		receipt.ContextMismatch: func(q *http.Request) { q.Method = http.MethodDelete },
		receipt.ProviderUnknown: func(q *http.Request) { q.URL.Path = "/other/responses" },
		receipt.Uninspectable:   func(q *http.Request) { q.Header.Set("Content-Encoding", "zstd") },
		receipt.ContentMismatch: func(q *http.Request) {
			q.Body = io.NopCloser(strings.NewReader(strings.ToUpper(body)))
		},
		receipt.PolicyBroken: nil,
	} {
		request := r.signed("/p/responses", body)
		if spoil == nil {
			r.must(os.RemoveAll(r.guard.Dirs.State + "/last-good"))
			r.configure("nonsense")
		} else {
			spoil(request)
		}
		r.want(request, http.StatusForbidden, string(reason.Body()))
		r.configure("key_file = '~/api-key'")
	}
	if r.reached.Load() > 0 {
		t.Errorf("%d requests reached the upstream", r.reached.Load())
	}
}

func TestLongRequestGetsItsRefusal(t *testing.T) {
	t.Parallel()
	r := newRig(t, ok)
	conn, err := net.Dial("tcp", r.address)
	r.must(err)
	defer conn.Close()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+r.address+"/p/responses",
		strings.NewReader(strings.Repeat(" ", 20<<20)))
	r.must(err)
	r.must(request.Write(conn)) // as a client that reads only once it has sent all
	if status, err := bufio.NewReader(conn).ReadString('\n'); !strings.Contains(status, "403") {
		t.Errorf("got %q, %v", status, err)
	}
}

func TestOversizedBodyIsRefusedUnread(t *testing.T) {
	t.Parallel()
	r := newRig(t, ok)
	request := r.signed("/p/responses", body)
	request.ContentLength = 65 << 20
	recorder := httptest.NewRecorder()
	egress.NewHandler(r.receipts).ServeHTTP(recorder, request)
	if got := recorder.Body.String(); got != string(receipt.Oversized.Body()) {
		t.Errorf("got %s", got)
	}
}

func TestRedirectIsNeitherFollowedNorPassedOn(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(w http.ResponseWriter, request *http.Request) {
		http.Redirect(w, request, "/elsewhere", http.StatusTemporaryRedirect)
	})
	r.want(r.signed("/p/responses", body), http.StatusForbidden, "upstream_redirect")
	if r.reached.Load() != 1 {
		t.Errorf("the upstream got %d requests", r.reached.Load())
	}
	r.upstream.Close()
	r.want(r.signed("/p/responses", body), http.StatusBadGateway, "cannot reach the provider")
}

func TestEventsStreamAndAnEchoedKeyIsHidden(t *testing.T) {
	t.Parallel()
	read, hungUp := make(chan struct{}), make(chan struct{})
	r := newRig(t, func(w http.ResponseWriter, request *http.Request) {
		defer close(hungUp)
		_, _ = io.Copy(io.Discard, request.Body)
		key := request.Header.Get("X-Api-Key")
		w.Header().Set("X-Echo", key)
		for _, piece := range []string{"one\n" + key[:9], key[9:] + " sk\n"} {
			fmt.Fprint(w, piece)
			w.(http.Flusher).Flush()
			<-read
		}
		<-request.Context().Done()
	})
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	reply := r.open(r.signed("/p/v1/messages", body).WithContext(ctx))
	defer reply.Body.Close()
	lines := bufio.NewReader(reply.Body)
	for _, want := range []string{"one\n", strings.Repeat("*", len(r.key)) + " sk\n"} {
		if got, err := lines.ReadString('\n'); got != want || reply.Header.Get("X-Echo") != "" {
			t.Errorf("got %q, %v, %v; want %q", got, err, reply.Header, want)
		}
		read <- struct{}{}
	}
	hangUp()
	<-hungUp
}

func TestKeySources(t *testing.T) {
	r := newRig(t, func(w http.ResponseWriter, request *http.Request) {
		if !strings.HasPrefix(request.Header.Get("Authorization"), "Bearer sk-") {
			http.Error(w, "wrong: "+request.Header.Get("Authorization"), http.StatusUnauthorized)
		}
	})
	dir := r.guard.Dirs.User
	t.Setenv("RIG_KEY", r.key)
	r.write("two-lines", r.key+"\nlogin: me\n")
	r.write("empty", "\n")
	r.write("dotenv", "OPENAI_API_KEY="+r.key)
	r.write("quoted", `"`+r.key+`"`)
	r.write("padded", r.key+"==")
	for keys, want := range map[string]string{
		"key_env = 'RIG_KEY'":      "",
		"key_file = 'api-key'":     "",
		"key_env = 'RIG_UNSET'":    "only under `picket serve`",
		"key_file = '~/absent'":    "no such file",
		"key_file = '~/empty'":     "is empty",
		"key_file = '~/padded'":    "",
		"key_file = '~/dotenv'":    "a name or quotes",
		"key_file = '~/quoted'":    "a name or quotes",
		"key_file = '~/two-lines'": "is not one key",
		"key_command = 'echo $RIG_KEY; echo $RIG_KEY >&2; exit 3'": "exit status 3",
	} {
		r.configure(keys)
		if _, err := r.server.CheckKeys(nil); want == "" {
			r.want(r.signed("/p/responses", body), http.StatusOK, "")
		} else if r.want(r.signed("/p/responses", body), http.StatusForbidden, "key_unreadable"); err == nil ||
			!strings.Contains(hint.Text(err), want) {
			t.Errorf("%s: got %v, want %q", keys, err, want)
		}
	}

	// A command's key is kept until the provider turns it down.
	r.write("changing", "stale-"+rand.Text())
	r.configure(fmt.Sprintf("key_command = 'cd %s; echo ran >> runs; cat changing'", dir))
	r.want(r.signed("/p/responses", body), http.StatusUnauthorized, "wrong: Bearer ****")
	r.write("changing", r.key)
	r.want(r.signed("/p/responses", body), http.StatusOK, "")
	r.want(r.signed("/p/responses", body), http.StatusOK, "")
	if runs, _ := os.ReadFile(filepath.Join(dir, "runs")); string(runs) != "ran\nran\n" {
		t.Errorf("the command's runs were %q, want two", runs)
	}
	r.must(r.guard.Store.After(0, func(entry store.Entry) bool {
		if line := entry.Summary + string(entry.Detail); strings.Contains(line, r.key) {
			t.Errorf("the key is in the journal: %s", line)
		}
		return true
	}))
}

func TestServerFollowsThePolicy(t *testing.T) {
	t.Parallel()
	r := newRig(t, ok)
	r.address = porttest.Reserve(t).String()
	r.configure("key_file = '~/api-key'")
	r.want(r.signed("/p/responses", body), http.StatusOK, "fine")

	r.write("picket.toml", "")
	r.must(r.server.Follow())
	taken, err := net.Listen("tcp", r.address)
	r.must(err)
	r.write("picket.toml", fmt.Sprintf("[egress]\nlisten = %q\n[[provider]]\nname = 'p'\nupstream = "+
		"%q\nkey_file = 'api-key'", r.address, r.upstream.URL))
	if err := r.server.Follow(); !strings.Contains(hint.Of(err), "free the port") {
		t.Errorf("got %v with the port taken", err)
	}
	r.must(taken.Close())
	r.must(r.server.Follow())
	r.want(r.signed("/p/responses", body), http.StatusOK, "fine")
}
