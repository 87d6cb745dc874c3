package e2e

import (
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"picket/internal/base/home"
	"picket/internal/core/receipt"
	"picket/internal/egress"
	"picket/internal/guard"
	"picket/internal/store"
	"picket/internal/testkit/agenttest"
)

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

// signFor signs with the daemon's key, as a signer for that sandbox would.
func (k keyed) signFor(sandbox string, c caught) string {
	db, err := store.Open(k.PicketHome)
	k.must(err)
	defer db.Close()
	g := guard.New(guard.Config{Dirs: home.Dirs{User: k.Home, Config: k.PicketHome, State: k.PicketHome}, Store: db})
	_, target, err := g.UserPolicy().Egress.Resolve(c.uri)
	k.must(err)
	passage := egress.Passage{
		Method:     http.MethodPost,
		Target:     target,
		Sandbox:    sandbox,
		Middleware: egress.OwnEgress,
		Policy:     g.UserPolicy(),
	}
	signing := egress.Signing{Passage: passage, Body: []byte(c.body), Lifetime: time.Minute}
	signed, err := egress.NewReceipts(g).Sign(signing)
	k.must(err)
	return signed.Receipt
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
