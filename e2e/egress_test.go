package e2e

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"picket/internal/base/home"
	"picket/internal/core/receipt"
	"picket/internal/guard"
	"picket/internal/store"
	"picket/internal/testkit/agenttest"
	"picket/internal/testkit/scantest"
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
		name, want := "Authorization", "Bearer "+k.key
		if strings.HasSuffix(r.URL.Path, "/messages") {
			name, want = "X-Api-Key", k.key
		} else if strings.Contains(r.URL.Path, "/models/") {
			name, want = "X-Goog-Api-Key", k.key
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

func TestGuardedSessionWorksThroughTheEgress(t *testing.T) {
	t.Parallel()
	for _, version := range agenttest.Versions() {
		for _, format := range agenttest.Formats() {
			t.Run(version+"/"+string(format), func(t *testing.T) {
				k := withEgress(newWorld(t, agenttest.Config{Version: version, Format: format}))
				k.SetSetting("compaction", object{"keepRecentTokens": 1})
				k.SetSetting("retry", object{"enabled": true, "baseDelayMs": 1})
				secret := scantest.Token("github-token")
				k.WriteFile("notes.txt", "déjà "+secret+"\n"+strings.Repeat("and more\n", 1500))
				pi := k.RPC(agenttest.Guarded("-e", k.fixture("egress.js")))

				// A signature may look like anything.
				first := agenttest.Use(agenttest.Read("notes.txt"), agenttest.Write("made", "password = "+secret[:30]))
				first.Reasoning = []string{"Think."}
				first.Signature = "QUJ/" + scantest.Token("aws-access-key") + "/UJD"
				overloaded := agenttest.Reply{Status: http.StatusServiceUnavailable, Error: "overloaded"}
				k.Model.Play(first, overloaded, agenttest.Use(agenttest.Bash("env; cat /proc/$PPID/environ")))
				k.wantIn(lastReply(pi, "Go."), agenttest.Done)
				k.wantIn(k.lastRequest(), "[SECRET:", "PICKET_HOME")
				k.wantMade("made")
				k.wantIn(pi.Try(agenttest.Bash("cat ~/keys/model")), "Picket blocked")

				before := len(k.Model.Requests())
				k.Model.Follow(func(agenttest.Request) agenttest.Reply { return agenttest.Say("An answer.") })
				k.wantIn(pi.Slash("/aside"), "An answer.")
				k.wantIn(pi.Do(object{"type": "compact"}).Line, "An answer.")
				if got := len(k.Model.Requests()); got < before+2 {
					t.Errorf("got %d requests for a call and a compaction", got-before)
				}
				k.answers(pi, "And now?")
				k.wantIn(pi.Slash("/picket"), "go through http://"+k.listen)

				sent := int(k.arrived.Load())
				got := k.outcomes("receipt") + k.outcomes("egress")
				want := strings.Repeat("signed ", sent) + strings.Repeat("forwarded ", sent)
				if got != want || sent != len(k.Model.Requests()) {
					t.Errorf("got %q for %d requests, of which %d had the key", got, sent, len(k.Model.Requests()))
				}
				k.must(os.Remove(k.keyFile))
				k.wantCanaries(canaries{"key": k.key, "secret": secret[4:]}, k.traces(pi), true)
			})
		}
	}
}

func TestPiWithoutTheExtensionIsRefused(t *testing.T) {
	onEachVersion(t, func(t *testing.T, w world, _ string) {
		k := withEgress(w)
		k.SetSetting("retry", object{"enabled": true, "baseDelayMs": 1})
		k.MustRun("picket", "serve", "--detach")
		models := filepath.Join(k.AgentDir, "models.json")
		original := k.ReadFile(models)
		for _, format := range agenttest.Formats() {
			provider := "scripted-" + string(format)
			k.WriteFile(models, strings.ReplaceAll(original, k.Model.URL, "http://"+k.listen+"/"+provider))
			k.wantIn(k.Print(agenttest.Plain("--model", provider+"/scripted"), "Hello.").Stderr, "receipt_missing")
		}
		// One refusal each shows that no client retried.
		if got := k.outcomes("egress"); got != strings.Repeat("refused ", 4) || k.arrived.Load() > 0 {
			t.Errorf("got %q, and %d requests upstream", got, k.arrived.Load())
		}
	})
}

// A caught request is one of Pi's that never reached the egress.
type caught struct{ uri, body, receipt string }

func (k keyed) send(c caught) string {
	k.tb.Helper()
	reply, err := k.post(c)
	k.must(err)
	return reply
}

func (k keyed) post(c caught) (string, error) {
	address := "http://" + k.listen + c.uri
	request, err := http.NewRequestWithContext(k.tb.Context(), http.MethodPost, address, strings.NewReader(c.body))
	if err != nil {
		return "", err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, receipt.Header: {c.receipt}}
	reply, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	return fmt.Sprint(reply.StatusCode, " ", string(body)), err
}

func TestReceiptIsGoodForOneExactRequest(t *testing.T) {
	onEachVersion(t, func(t *testing.T, w world, _ string) {
		k := withEgress(w)
		requests := make(chan caught, 1)
		tap := serve(w, func(reply http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			requests <- caught{r.URL.RequestURI(), string(body), r.Header.Get(receipt.Header)}
			reply.WriteHeader(http.StatusBadRequest)
		})
		catch := func(lifetime string) caught {
			k.configure(fmt.Sprintf("url = %q\nreceipt_lifetime = %q", tap, lifetime), "key_file = '~/keys/model'")
			k.Print(agenttest.Guarded(), "Hello.")
			if len(requests) == 0 {
				t.Fatal("Pi sent no request")
			}
			return <-requests
		}
		brief := catch("1s")
		expired := time.After(2 * time.Second)
		good := catch("5m")
		<-expired

		const signatureLength = 86
		claims := good.receipt[:len(good.receipt)-signatureLength]
		otherSignature := brief.receipt[len(brief.receipt)-signatureLength:]
		otherBody := strings.Replace(good.body, "Hello.", "Hello!", 1)
		otherPath := strings.Replace(good.uri, "/chat/completions", "/responses", 1)
		for reason, c := range map[string]caught{
			"receipt_expired":                    brief,
			"receipt_malformed":                  {good.uri, good.body, good.receipt[1:]},
			"receipt_signature_invalid":          {good.uri, good.body, claims + otherSignature},
			"receipt_content_mismatch":           {good.uri, otherBody, good.receipt},
			"receipt_context_mismatch (path)":    {otherPath, good.body, good.receipt},
			"receipt_context_mismatch (sandbox)": {good.uri, good.body, k.signFor("another sandbox", good)},
		} {
			k.wantIn(k.send(c), "403 ", "Request blocked: "+strings.Fields(reason)[0]+".")
		}
		if k.arrived.Load() > 0 {
			t.Fatalf("%d refused requests reached the upstream", k.arrived.Load())
		}

		restart := func() {
			k.must(syscall.Kill(k.daemonPID(), syscall.SIGKILL))
			k.WaitFor("the daemon's end", k.egressIsDown)
			k.MustRun("picket", "serve", "--detach")
		}
		restart()
		k.MustRun("picket", "receipt", "rotate")
		k.wantIn(k.send(good), "200 ")
		k.wantIn(k.send(good), "403 ", "receipt_replayed")
		restart()
		k.wantIn(k.send(good), "403 ", "receipt_replayed")
		if k.arrived.Load() != 1 {
			t.Errorf("got %d requests upstream, want one", k.arrived.Load())
		}
		// So it was the sandbox that did not match.
		k.wantIn(k.send(caught{good.uri, good.body, k.signFor("", good)}), "200 ")
	})
}

func (k keyed) egressIsDown() bool {
	conn, err := net.Dial("tcp", k.listen)
	if err == nil {
		conn.Close()
	}
	return err != nil
}

// signFor signs with the daemon's key, as a signer for that sandbox would.
func (k keyed) signFor(sandbox string, c caught) string {
	db, err := store.Open(k.PicketHome)
	k.must(err)
	defer db.Close()
	g := guard.New(guard.Config{Dirs: home.Dirs{User: k.Home, Config: k.PicketHome, State: k.PicketHome}, Store: db})
	_, target, err := g.UserPolicy().Egress.Resolve(c.uri)
	k.must(err)
	passage := guard.Passage{
		Method:     http.MethodPost,
		Target:     target,
		Sandbox:    sandbox,
		Middleware: guard.OwnEgress,
		Policy:     g.UserPolicy(),
	}
	signed, err := g.Sign(guard.Signing{Passage: passage, Body: []byte(c.body), Lifetime: time.Minute})
	k.must(err)
	return signed.Receipt
}

func TestNoRefusalLeavesTheSessionStuck(t *testing.T) {
	t.Parallel()
	for _, version := range agenttest.Versions() {
		t.Run(version, func(t *testing.T) {
			k := withEgress(newWorld(t, agenttest.Config{Version: version, Format: agenttest.Anthropic}))
			pi := k.RPC(agenttest.Guarded())

			// A value becomes known after it has entered the history.
			value := "Zx81" + rand.Text()
			noted := []string{"Noted."}
			k.Model.Play(agenttest.Reply{Reasoning: noted, Signature: "c2lnbmVk", Text: noted})
			pi.Prompt("Remember " + value)
			k.answers(pi, "Still there?")
			k.wantIn(k.lastRequest(), value, "c2lnbmVk")
			k.WriteFile(".env", "SERVICE_TOKEN="+value+"\n")
			k.answers(pi, "And now?")
			k.wantIn(pi.Notices(), "admitted again")
			k.wantNotIn(k.lastRequest(), value, "c2lnbmVk")

			// Only the signer decodes JSON inside a string.
			hidden := scantest.Token("aws-access-key")
			k.WriteFile("data.json", fmt.Sprintf(`{"a":"\u%04x%s"}`, hidden[0], hidden[1:]))
			seen := pi.Try(agenttest.Read("data.json"))
			k.placeholderIn(seen)
			k.wantIn(pi.Try(agenttest.Write("data.json", seen)), "admission.placeholder")
			k.wantIn(k.ReadFile("data.json"), hidden[1:])
			k.answers(pi, "Go on.")
			k.wantNotIn(k.lastRequest(), hidden[1:])

			k.must(syscall.Kill(k.daemonPID(), syscall.SIGKILL))
			k.WaitFor("the daemon's end", k.egressIsDown)
			k.answers(pi, "After a kill.")

			k.must(os.Rename(k.keyFile, k.keyFile+".moved"))
			k.wantIn(lastReply(pi, "Without a key."), "key_unreadable")
			k.configure("broken", "")
			k.wantIn(lastReply(pi, "Under the last good policy."), "key_unreadable")

			// Whoever has the port must not be sent the conversation.
			stranger := serve(k.world, func(http.ResponseWriter, *http.Request) { t.Error("a stranger got a request") })
			k.listen = strings.TrimPrefix(stranger, "http://")
			k.configure("", "key_file = '~/keys/model.moved'")
			k.wantIn(lastReply(pi, "With the port taken."), "signer_unreachable")
			k.wantIn(pi.Notices(), "cannot listen")
			k.wantIn(pi.Slash("/picket"), "Egress: not working")
			k.listen = k.FreeAddress()
			k.configure("", "key_file = '~/keys/model.moved'")
			k.answers(pi, "On another port.")

			switchOff(pi, true)
			typed := scantest.Token("github-token")
			k.answers(pi, "While off: "+typed)
			k.wantIn(pi.Notices(), "on the network only")
			k.wantNotIn(k.lastRequest(), typed)
		})
	}
}

func TestProviderIsFollowedThroughEditsAndReloads(t *testing.T) {
	onEachVersion(t, func(t *testing.T, w world, _ string) {
		k := withEgress(w)
		k.SetPolicy("")
		pi := k.RPC(agenttest.Guarded("-e", k.fixture("egress.js")))
		wantThrough := func(want int32) {
			t.Helper()
			k.answers(pi, "Hello.")
			if k.arrived.Load() != want {
				t.Errorf("got %d requests through the egress, want %d", k.arrived.Load(), want)
			}
		}
		wantThrough(0)
		k.wantIn(pi.Slash("/picket"), "Egress: not in use")
		k.configure("", "key_command = 'cat ~/keys/model'")
		wantThrough(1)
		pi.Slash("/again")
		wantThrough(2)
		pi.Do(object{"type": "new_session"})
		wantThrough(3)
		k.wantIn(k.outcomes("receipt")+".", "signed signed signed .")
		pi.Slash("/aside 1000000") // too long for one part
		if got := strings.Count(k.lastRequest(), "An aside."); got != 1_000_000 {
			t.Errorf("got %d lines of a long request", got)
		}
		k.SetPolicy("")
		wantThrough(4)
	})
}

func TestProviderThatAnExtensionRegistersIsPointedToo(t *testing.T) {
	onEachVersion(t, func(t *testing.T, w world, _ string) {
		k := withEgress(w)
		k.configure(k.providerTable("own", k.keyFile), "key_file = '~/keys/model'")
		model := object{
			"id": "m", "name": "m", "input": []string{"text"}, "contextWindow": 100_000, "maxTokens": 1000,
			"cost": object{"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0},
		}
		config := object{
			"api": agenttest.OpenAIChat, "baseUrl": k.Model.URL, "apiKey": "own", "models": []object{model},
		}
		source := `export default (pi) => pi.registerProvider("own", ` + agenttest.JSON(config) + `);`
		extension := k.WriteFile(k.Root+"/own.js", source)
		outcome := k.Print(agenttest.Guarded("-e", extension, "--model", "own/m"), "Hello.")
		if outcome.Status != 0 || k.arrived.Load() != 1 {
			t.Errorf("got %d requests through the egress: %v", k.arrived.Load(), outcome)
		}
	})
}

// Pi decides by the words of an error whether to retry it, or to compact.
func TestPiTakesEveryRefusalAsFinal(t *testing.T) {
	w := newWorld(t, agenttest.Config{Format: agenttest.Anthropic, NoPicket: true})
	w.SetSetting("retry", object{"enabled": true, "baseDelayMs": 1})
	w.SetSetting("compaction", object{"keepRecentTokens": 1})
	pi := w.RPC(agenttest.Plain())
	for i, reason := range []receipt.Reason{
		receipt.Missing, receipt.Malformed, receipt.SignatureInvalid,
		receipt.Expired, receipt.NotYetValid, receipt.Replayed,
		receipt.ContentMismatch, receipt.ContextMismatch, receipt.NotClean, receipt.Uninspectable, receipt.Oversized,
		receipt.RouteUnknown, receipt.ProviderUnknown, receipt.PolicyBroken,
		receipt.StoreFailed, receipt.KeyUnreadable, receipt.UpstreamRedirect,
	} {
		w.Model.Play(agenttest.Reply{Status: http.StatusForbidden, Error: string(reason.Body())})
		w.wantIn(lastReply(pi, "Hello."), string(reason))
		if len(w.Model.Requests()) != i+1 {
			t.Fatalf("Pi sent another request after %s", reason)
		}
	}
}

func TestSubagentsSignTheirOwnRequests(t *testing.T) {
	onEachVersion(t, func(t *testing.T, w world, _ string) {
		k := withEgress(w)
		k.InstallSubagents()
		pi := k.RPC(agenttest.Guarded())
		k.Model.Follow(agenttest.ByTask(map[string]agenttest.Script{
			"parent-task": agenttest.Steps(
				agenttest.Use(agenttest.Foreground("near-task")),
				agenttest.Use(agenttest.Background("far-task")),
				agenttest.Use(agenttest.AwaitBackground()),
				agenttest.Use(touch("parent")),
			),
			"near-task": agenttest.Steps(agenttest.Use(touch("near"))),
			"far-task":  agenttest.Steps(agenttest.Use(touch("far"))),
		}))
		pi.Prompt("parent-task")
		k.wantMade("parent", "near", "far")
		pi.Close()
		sessions := map[string]bool{}
		for _, entry := range k.journal() {
			if entry.Kind == store.KindEgress {
				sessions[entry.Session] = true
			}
		}
		arrived := int(k.arrived.Load())
		sent := len(k.Model.Requests())
		if len(sessions) != 3 || arrived != sent {
			t.Errorf("got receipts of the sessions %v; %d of %d requests took the egress", sessions, arrived, sent)
		}
	})
}

func TestKeyFromTheEnvironmentStaysWithServe(t *testing.T) {
	k := withEgress(newWorld(t, agenttest.Config{}))
	k.must(os.Remove(k.keyFile))
	k.configure("", "key_env = 'MODEL_LOGIN'")
	k.Env["MODEL_LOGIN"] = k.key
	k.wantIn(k.Run("picket", "doctor").Stdout, "only under `picket serve`")
	k.MustRun("picket", "stop")

	var log strings.Builder
	daemon := k.Command(t.Context(), "picket", "serve")
	daemon.Stdout, daemon.Stderr = &log, &log
	k.must(daemon.Start())
	k.WaitFor("the egress", func() bool { return !k.egressIsDown() })
	k.wantIn(k.Run("picket", "doctor").Stdout, "still finds a key in MODEL_LOGIN")

	// A daemon that started on demand in its place would not have the key.
	k.upgrade()

	// Pi has no key of its own, and would send even loopback requests to its proxy.
	models := filepath.Join(k.AgentDir, "models.json")
	k.WriteFile(models, strings.ReplaceAll(k.ReadFile(models), `"apiKey":"no-key",`, ""))
	k.Env["HTTP_PROXY"] = serve(k.world, func(http.ResponseWriter, *http.Request) {
		t.Error("the proxy got a request")
	})
	pi := k.RPC(agenttest.Guarded())
	k.wantIn(pi.Try(agenttest.Bash("env; cat /proc/$PPID/environ")), "PICKET_HOME")
	k.wantNotIn(k.lastRequest(), "MODEL_LOGIN")
	pi.Close()
	k.MustRun("picket", "stop")
	k.must(daemon.Wait())
	places := k.traces(pi)
	places["the daemon's log"] = log.String()
	k.wantCanaries(canaries{"key": k.key}, places, true)
}

func TestKeyStaysFromPiWhileThePolicyIsBroken(t *testing.T) {
	k := withEgress(newWorld(t, agenttest.Config{}))
	k.configure("listen = half written", "key_env = 'MODEL_LOGIN'")
	k.Env["MODEL_LOGIN"] = k.key
	seen := k.Temp + "/seen"
	witness := k.WriteFile(k.Temp+"/witness.ts", fmt.Sprintf(`import { writeFileSync } from "node:fs";
export default (pi) => pi.on("session_shutdown", () => writeFileSync(%q, JSON.stringify(process.env)));`, seen))
	environment := func(launch agenttest.Launch) string {
		k.must(os.RemoveAll(seen))
		k.Print(launch, "Hello.")
		return k.ReadFile(seen)
	}
	k.wantIn(environment(agenttest.Plain("-e", witness)), k.key)
	k.wantNotIn(environment(agenttest.Guarded("-e", witness)), k.key)
	k.MustRun("picket", "init", "pi", "--yes")
	k.wantNotIn(environment(agenttest.Plain("-e", witness)), k.key)

	// The last good version does not name the variable.
	k.SetPolicy("# No provider yet.\n")
	k.wantIn(environment(agenttest.Plain("-e", witness)), k.key)
	k.configure("listen = half written", "key_env = 'MODEL_LOGIN'")
	k.wantNotIn(environment(agenttest.Plain("-e", witness)), k.key)
}

func TestDoctorLive(t *testing.T) {
	onEachVersion(t, func(t *testing.T, w world, version string) {
		k := withEgress(w)
		k.wantIn(k.MustRun("picket", "doctor", "--live", "--print"), "1. no receipt", "5. compaction")
		if k.Exists(k.socket()) || k.arrived.Load() > 0 {
			t.Error("--print ran something")
		}
		k.Model.Play(agenttest.Say("ok"), agenttest.Use(agenttest.Write("picket-live.txt", "ok")))
		k.wantIn(k.MustRun("picket", "doctor", "--live"), "ok   egress", "ok   live: no receipt",
			"ok   live: denied prompt", "ok   live: redaction", "ok   live: write", "ok   live: compaction")
		if version != agenttest.Newest {
			return
		}
		fails := func(causes ...string) {
			t.Helper()
			outcome := k.Run("picket", "doctor", "--live")
			k.wantIn(outcome.String(), append(causes, "exit status 1")...)
			k.wantNotIn(outcome.String(), k.key)
		}
		k.WriteFile(k.keyFile, k.key+"-revoked")
		fails("fail live: redaction", "401", "wrong key")
		k.SetPolicy("disable = ['example-ssn']\n" + k.ReadFile(filepath.Join(k.PicketHome, "picket.toml")))
		fails("fail live: denied prompt", "was in a request")
	})
}

func TestKeysAreKnownValues(t *testing.T) {
	k := withEgress(newWorld(t, agenttest.Config{}))
	// Neither key has a form that a detector knows, and the spare one is never used.
	spare := strings.ToLower(rand.Text())
	spareFile := k.WriteFile(filepath.Join(k.Home, "keys", "spare"), spare)
	k.WriteFile(k.keyFile, k.key[len("sk-"):])
	k.configure(k.providerTable("mistral", spareFile), "key_command = 'printf sk-; cat ~/keys/model'")
	k.WriteFile("show.sh", "cat ~/keys/spare; printf ' sk-'; cat ~/keys/model\n")
	pi := k.RPC(agenttest.Guarded())
	if seen := pi.Try(agenttest.Bash("sh show.sh")); strings.Count(seen, "[SECRET:known-value:") != 2 {
		t.Errorf("the model saw %q, want two known values", seen)
	}
	k.must(os.RemoveAll(filepath.Dir(spareFile)))
	k.wantCanaries(canaries{"key": k.key[len("sk-"):], "spare key": spare}, k.traces(pi), true)
}

func TestProviderThatPiLacksIsReported(t *testing.T) {
	k := withEgress(newWorld(t, agenttest.Config{}))
	k.configure(k.providerTable("OpenAI", k.keyFile), "key_file = '~/keys/model'")
	warnings := k.Print(agenttest.Guarded(), "Hello.").Stderr
	k.wantIn(warnings, `Pi has no provider "OpenAI"`)
	k.wantNotIn(warnings, "scripted")
	k.wantIn(k.MustRun("picket", "doctor"), `warn egress: Pi has no provider "OpenAI"`, `write "openai"`)
}

func TestStreamsThroughTheEgressEndCleanly(t *testing.T) {
	k := withEgress(newWorld(t, agenttest.Config{}))
	k.SetSetting("retry", object{"enabled": true, "baseDelayMs": 1})
	pi := k.RPC(agenttest.Guarded())
	var open atomic.Int32
	interrupt := func(how func()) {
		hang := func(ctx context.Context, chunk string) {
			if chunk == "never\n" {
				open.Add(1)
				<-ctx.Done()
				open.Add(-1)
			}
		}
		unfinished := agenttest.Reply{Text: []string{"first\n", "never\n"}, Pause: hang}
		k.Model.Play(unfinished, agenttest.Say("The second attempt."))
		pi.Begin("Go.")
		k.WaitFor("the reply to start", func() bool { return open.Load() == 1 })
		how()
		k.WaitFor("the provider to be hung up on", func() bool { return open.Load() == 0 })
		pi.Settle()
	}
	interrupt(func() { pi.Do(object{"type": "abort"}) })
	interrupt(func() { k.must(syscall.Kill(k.daemonPID(), syscall.SIGKILL)) })
	k.wantIn(pi.Do(object{"type": "get_last_assistant_text"}).Line, "The second attempt.")
}
