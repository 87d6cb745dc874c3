package e2e

import (
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"sync/atomic"

	"picket/internal/testkit/agenttest"
)

// keyed is a world whose model answers only to a key that the egress holds.
type keyed struct {
	world
	key, keyFile string
	listen       string
	upstream     string
	arrived      *atomic.Int32 // requests at the upstream, with the key or not
}

func withEgress(w world) keyed {
	k := keyed{world: w, key: "sk-" + rand.Text(), listen: w.FreeAddress(), arrived: new(atomic.Int32)}
	k.keyFile = w.WriteFile(filepath.Join(w.Home, "keys", "model"), k.key+"\n")
	model := proxyTo(w, w.Model.URL)
	k.upstream = serve(w, func(reply http.ResponseWriter, r *http.Request) {
		k.arrived.Add(1)
		name := "Authorization"
		want := "Bearer " + k.key
		if strings.HasSuffix(r.URL.Path, "/messages") {
			name = "X-Api-Key"
			want = k.key
		} else if strings.Contains(r.URL.Path, "/models/") {
			name = "X-Goog-Api-Key"
			want = k.key
		}
		mentionsPicket := strings.Contains(strings.ToLower(fmt.Sprint(r.Header)), "picket")
		if r.Header.Get(name) != want || mentionsPicket {
			given := strings.ReplaceAll(fmt.Sprint(r.Header.Values(name)), `"`, "")
			http.Error(reply, `{"error":{"message":"wrong key in `+given+`"}}`, http.StatusUnauthorized)
			return
		}
		model.ServeHTTP(reply, r)
	})
	k.configure("", "key_file = '~/keys/model'")
	return k
}

func serve(w world, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	w.tb.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

func proxyTo(w world, address string) http.Handler {
	target, err := url.Parse(address)
	w.must(err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	return http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		// Else the reply's first byte closes the request's body, which can cut the reply off.
		_ = http.NewResponseController(reply).EnableFullDuplex()
		proxy.ServeHTTP(reply, r)
	})
}

// configure writes the policy. More goes on from the [egress] table.
func (k keyed) configure(more, keySource string) {
	providers := agenttest.ProviderTables(k.upstream, keySource)
	k.SetPolicy(fmt.Sprintf("[egress]\nlisten = %q\n%s\n%s", k.listen, more, providers))
}

// providerTable is the policy's table for one more provider at the same upstream.
func (k keyed) providerTable(name, keyFile string) string {
	return fmt.Sprintf("[[provider]]\nname = '%s'\nupstream = %q\nkey_file = %q", name, k.upstream, keyFile)
}

// answers checks that a prompt gets the model's reply.
func (k keyed) answers(pi *agenttest.Session, prompt string) {
	k.tb.Helper()
	reply := "reply " + rand.Text()
	k.Model.Play(agenttest.Say(reply))
	k.wantIn(lastReply(pi, prompt), reply)
}

func lastReply(pi *agenttest.Session, prompt string) string {
	pi.Prompt(prompt)
	messages := pi.Do(object{"type": "get_messages"}).Get("data", "messages").([]any)
	return agenttest.JSON(messages[len(messages)-1])
}

func (k keyed) outcomes(kind string) (outcomes string) {
	for _, entry := range k.journal() {
		if entry.Kind == kind {
			outcomes += entry.Outcome + " "
		}
	}
	return outcomes
}

func (k keyed) egressIsDown() bool {
	conn, err := net.Dial("tcp", k.listen)
	if err == nil {
		conn.Close()
	}
	return err != nil
}
