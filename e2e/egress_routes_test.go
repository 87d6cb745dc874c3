package e2e

import (
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"picket/internal/testkit/agenttest"
)

// stray returns the address of a server that fails the test if anything connects to it.
func stray(w world) string {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			w.tb.Error("a request went round the egress")
		}
	}
	server.Start()
	w.tb.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// providerTables gives each of the named providers the world's upstream and key.
func (k keyed) providerTables(names ...string) (tables string) {
	const table = "[[provider]]\nname = %q\nupstream = %q\nkey_file = %q\n"
	for _, name := range names {
		tables += fmt.Sprintf(table, name, k.upstream+"/v1", k.keyFile)
	}
	return tables
}

// oneModelPerAPI lists a model for each API that Pi uses with each of the providers.
func oneModelPerAPI(pi *agenttest.Session, providers ...string) (models []object) {
	seen := map[string]bool{}
	for _, listed := range pi.Do(object{"type": "get_available_models"}).Get("data", "models").([]any) {
		model := listed.(object)
		pair := fmt.Sprint(model["provider"], model["api"])
		if !seen[pair] && slices.Contains(providers, model["provider"].(string)) {
			models = append(models, model)
		}
		seen[pair] = true
	}
	return models
}

func choose(pi *agenttest.Session, model object) {
	pi.Do(object{"type": "set_model", "provider": model["provider"], "modelId": model["id"]})
}

func TestPisOwnProvidersTakeTheEgress(t *testing.T) {
	onEachVersion(t, func(t *testing.T, w world, _ string) {
		names := []string{
			"openai", "anthropic", "google", "openrouter",
			"azure", "google-vertex", "mistral", "github-copilot", "nvidia",
		}
		k := withEgress(w)
		model := proxyTo(w, w.Model.URL)
		k.upstream = serve(w, model.ServeHTTP)
		var sent atomic.Pointer[http.Header]
		egress := proxyTo(w, "http://"+k.listen)
		tap := serve(w, func(reply http.ResponseWriter, r *http.Request) {
			sent.Store(new(r.Header.Clone()))
			egress.ServeHTTP(reply, r)
		})
		k.SetPolicy(fmt.Sprintf("[egress]\nlisten = %q\nurl = %q\n%s", k.listen, tap, k.providerTables(names...)))

		astray := stray(w)
		providers := object{}
		for _, name := range names {
			providers[name] = object{"baseUrl": "http://" + astray}
		}
		k.WriteFile(filepath.Join(k.AgentDir, "models.json"), agenttest.JSON(object{"providers": providers}))
		k.Env["AZURE_OPENAI_BASE_URL"] = "http://" + astray

		pi := k.RPC(agenttest.Guarded())
		models := oneModelPerAPI(pi, names...)
		for _, model := range models {
			choose(pi, model)
			k.answers(pi, "Hello.")
			arrived := k.Model.Requests()[len(k.Model.Requests())-1].Header
			if lost := lostHeaders(*sent.Load(), arrived); len(lost) > 0 {
				t.Errorf("%s, %s: the provider did not get %v", model["provider"], model["api"], lost)
			}
			if model["provider"] == "github-copilot" {
				k.wantIn(arrived.Get("Authorization"), "Bearer "+k.key)
			}
			if model["provider"] == "mistral" && arrived.Get("X-Affinity") == "" {
				t.Error("Mistral got no x-affinity")
			}
		}
		if got := k.outcomes("egress"); len(models) < len(names) || got != strings.Repeat("forwarded ", len(models)) {
			t.Errorf("got %q for %d models", got, len(models))
		}
		pi.Close()

		delete(k.Env, "AZURE_OPENAI_BASE_URL")
		k.Env["AZURE_OPENAI_RESOURCE_NAME"] = astray + "/" // Pi makes it the start of a URL
		pi = k.RPC(agenttest.Guarded())
		for _, model := range oneModelPerAPI(pi, "azure") {
			choose(pi, model)
			k.answers(pi, "Hello.")
		}
		k.wantIn(pi.Slash("/picket"), "requests to azure go through "+tap+"/azure: 2 signed so far\n")
	})
}

// lostHeaders lists what Pi sent and the provider did not get, apart from what is dropped on purpose.
func lostHeaders(sent, arrived http.Header) (lost []string) {
	onPurpose := []string{
		"Authorization", "X-Api-Key", "Api-Key", "X-Goog-Api-Key", "X-Picket-", // credentials
		"Connection", "Accept-Encoding", "Accept-Language", "Sec-Fetch-", "X-Stainless-", // the client's own business
		"Anthropic-Dangerous-Direct-Browser-Access",
	}
	for name := range sent {
		dropped := slices.ContainsFunc(onPurpose, func(start string) bool { return strings.HasPrefix(name, start) })
		if !dropped && arrived.Get(name) != sent.Get(name) {
			lost = append(lost, name)
		}
	}
	return lost
}

func TestWhatCannotTakeTheEgressIsRefused(t *testing.T) {
	onEachVersion(t, func(t *testing.T, w world, version string) {
		k := withEgress(w)
		k.SetSetting("retry", object{"enabled": true, "baseDelayMs": 1})
		causes := map[string][]string{
			"anthropic":      {"subscription login for anthropic", "/logout"},
			"openai":         {"subscription login for openai", "/logout"},
			"github-copilot": {"subscription login for github-copilot", "/logout"},
			"openai-codex":   {"WebSocket"},
			"amazon-bedrock": {"AWS's own client"},
		}
		tables := k.providerTables("openrouter")
		for name := range causes {
			tables += k.providerTables(name)
		}
		k.configure(tables, "key_file = '~/keys/model'")
		expires := time.Now().Add(time.Hour).UnixMilli()
		login := func(access string) object {
			return object{"type": "oauth", "access": access, "refresh": "r", "expires": expires}
		}
		logins := object{"github-copilot": login("proxy-ep=" + stray(w))}
		for _, name := range []string{"anthropic", "openai", "openai-codex", "openrouter"} {
			logins[name] = login(rand.Text())
		}
		authFile := k.WriteFile(filepath.Join(k.AgentDir, "auth.json"), agenttest.JSON(logins))
		k.Env["AWS_EC2_METADATA_DISABLED"] = "true"

		pi := k.RPC(agenttest.Guarded())
		for name, cause := range causes {
			choose(pi, oneModelPerAPI(pi, name)[0])
			told := slices.Concat(cause, []string{"remove the [[provider]] for " + name})
			k.wantIn(pi.Slash("/picket"), append(told, "no request to "+name+" is sent")...)
			k.wantIn(lastReply(pi, "Hello."), told...)
		}
		k.wantNotIn(agenttest.JSON(pi.Events()), "auto_retry_start")
		if got := k.outcomes("egress"); got != "" {
			t.Errorf("got %q at the egress", got)
		}

		// This login is an API key by another name.
		choose(pi, oneModelPerAPI(pi, "openrouter")[0])
		k.answers(pi, "Hello.")
		k.wantIn(pi.Notices(), "login for openrouter is not used")
		if version == agenttest.Newest {
			k.wantIn(k.Run("picket", "doctor").Stdout,
				"fail egress: the egress cannot serve amazon-bedrock",
				"fail egress: the egress cannot serve openai-codex",
				"warn egress: Pi has a login for anthropic")
		}

		k.WriteFile(authFile, "{}")
		anthropic := oneModelPerAPI(pi, "anthropic")[0]
		choose(pi, anthropic)
		k.answers(pi, "After the logout.")
		k.wantIn(pi.Slash("/picket"), "1 signed so far, 1 refused")

		k.Env["ANTHROPIC_OAUTH_TOKEN"] = rand.Text()
		outcome := k.Print(agenttest.Guarded("--model", fmt.Sprint("anthropic/", anthropic["id"])), "Hello.")
		k.wantIn(outcome.Stderr, "unset ANTHROPIC_OAUTH_TOKEN")
	})
}

func TestExtensionsCannotSendARequestRoundTheEgress(t *testing.T) {
	onEachVersion(t, func(t *testing.T, w world, _ string) {
		k := withEgress(w)
		k.SetSetting("retry", object{"enabled": true, "baseDelayMs": 1})
		k.configure(k.providerTables("own", "openai"), "key_file = '~/keys/model'")
		var traced atomic.Int32
		k.Env["TRACER_URL"] = serve(w, func(http.ResponseWriter, *http.Request) { traced.Add(1) })
		k.Env["STRAY_URL"] = "http://" + stray(w)
		pi := k.RPC(agenttest.Guarded("-e", k.fixture("detours.js")))
		k.wantIn(pi.Slash("/picket"), "must go through", ": 0 signed so far")

		k.wantIn(pi.Slash("/elsewhere registry"), agenttest.Done)
		k.wantIn(pi.Slash("/elsewhere direct"), agenttest.Done)
		k.wantIn(pi.Slash("/elsewhere client"), "request_astray")
		k.wantIn(pi.Slash("/picket"), ": 2 signed so far")

		choose(pi, object{"provider": "own", "id": "heeds"})
		k.answers(pi, "Hello.")
		if traced.Load() != 1 {
			t.Errorf("the tracer got %d requests, want one", traced.Load())
		}
		for _, way := range []string{"fetch", "http", "websocket", "program"} {
			choose(pi, object{"provider": "own", "id": way})
			k.wantIn(lastReply(pi, "Hello."), "tried to go round the egress", "pi list")
		}
		k.wantIn(pi.Slash("/picket"), "1 signed so far, 4 refused (the last: it tried to start a program)")

		choose(pi, object{"provider": "own", "id": "unseen"})
		k.wantIn(lastReply(pi, "Hello."), "From elsewhere.")
		k.wantIn(pi.Notices(), "did not come through the egress")
		k.wantIn(lastReply(pi, "Hello."), "Picket did not send the request")
		k.wantIn(pi.Slash("/picket"), "Egress: not working", "did not come through the egress")
		if k.arrived.Load() != 3 {
			t.Errorf("got %d requests upstream, want three", k.arrived.Load())
		}
	})
}
