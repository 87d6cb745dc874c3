package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"picket/internal/testkit/agenttest"
	"picket/internal/testkit/openshelltest"
)

// tunnelTo is a proxy that leads to one address, whatever it is asked for.
func tunnelTo(w world, address string) string {
	return serve(w, func(reply http.ResponseWriter, r *http.Request) {
		far, err := new(net.Dialer).DialContext(r.Context(), "tcp", address)
		if err != nil {
			http.Error(reply, err.Error(), http.StatusBadGateway)
			return
		}
		defer far.Close()
		near, _, err := http.NewResponseController(reply).Hijack()
		if err != nil {
			return
		}
		defer near.Close()
		fmt.Fprint(near, "HTTP/1.1 200 OK\r\n\r\n")
		go io.Copy(far, near) //nolint:errcheck // either end may hang up
		_, _ = io.Copy(near, far)
	})
}

func TestPiUnderAnOpenShellSupervisor(t *testing.T) {
	k := withEgress(newWorld(t, agenttest.Config{Format: agenttest.Anthropic}))
	k.SetSetting("compaction", object{"keepRecentTokens": 1})
	server := newReplica(k.world, "")
	gateway := openshelltest.NewGateway(t, server.Site)
	server.Configure(openshelltest.Table)
	server.start()
	client := gateway.Connect(filepath.Join(k.Checkout, "internal", "serve", "openshell"))

	// This stands where the supervisor intercepts the provider's address.
	const placeholder = "openshell:resolve:env:MODEL_KEY"
	upstream := proxyTo(k.world, k.upstream)
	provider := serve(k.world, func(reply http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		target := &url.URL{Scheme: "http", Host: r.Host, Path: r.URL.Path, RawQuery: r.URL.RawQuery}
		evaluation := openshelltest.Evaluation("box-1", r.Method, target, r.Header, body)
		code := client.Evaluate(gateway.Token("box-1"), evaluation, r.Header)
		if code != "" {
			denial := object{"error": "middleware_denied", "reason_code": code}
			http.Error(reply, agenttest.JSON(denial), http.StatusForbidden)
			return
		}
		if openshelltest.CutsOff(body) {
			t.Error("OpenShell would cut this request off")
		}
		r.Header.Set("X-Api-Key", strings.ReplaceAll(r.Header.Get("X-Api-Key"), placeholder, k.key))
		r.Body = io.NopCloser(bytes.NewReader(body))
		upstream.ServeHTTP(reply, r)
	})
	models := filepath.Join(k.AgentDir, "models.json")
	k.WriteFile(models, strings.NewReplacer(k.Model.URL, provider, "no-key", placeholder).Replace(k.ReadFile(models)))
	// As in a sandbox, the server is reached only through the supervisor's proxy.
	unreachable := "https://" + k.FreeAddress()
	keys := fmt.Sprintf("verifier = 'openshell'\nproxy = %q", tunnelTo(k.world, server.Address))
	holdToken := func(sandbox string) {
		token := server.run("token", "issue", sandbox)
		k.nameSigner(server, unreachable, token, keys, fmt.Sprintf("upstream = %q", provider))
	}

	holdToken("box-2")
	k.wantIn(k.Print(agenttest.Plain(), "Hello.").Stderr, "receipt_missing")
	pi := k.RPC(agenttest.Guarded())
	k.wantIn(lastReply(pi, "With the token of another sandbox."), "receipt_context_mismatch")
	if k.arrived.Load() > 0 {
		t.Errorf("%d refused requests reached the upstream", k.arrived.Load())
	}
	holdToken("box-1")
	k.runs(pi, touch("made"))
	k.WriteFile("notes.txt", "The key is "+placeholder+", or sk-OPENSHELL-RESOLVE-ENV-KEY.\n")
	k.wantIn(pi.Try(agenttest.Read("notes.txt")), "[SECRET:openshell-marker:", "]MODEL_KEY")
	k.answers(pi, "What is openshell%3Aresolve%3Aenv%3AKEY?")
	k.Model.Play(agenttest.Say("A summary."), agenttest.Say("A summary."))
	k.wantIn(pi.Do(object{"type": "compact"}).Line, "A summary.")
	k.answers(pi, "And now?")
	k.wantIn(k.MustRun("picket", "doctor"), "cannot be seen from here")
	places := k.traces(pi)
	places["the server's records"] = server.stop()
	k.wantCanaries(canaries{"key": k.key}, places, true)
}
