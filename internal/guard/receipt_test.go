package guard_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"picket/internal/core/receipt"
	"picket/internal/guard"
	"picket/internal/store"
	"picket/internal/testkit/scantest"
)

const cleanBody = `{"messages":[{"role":"user","content":"hello"}]}`

func (r *rig) passage() guard.Passage {
	target := &url.URL{Scheme: "https", Host: "example.com", Path: "/v1/responses"}
	return guard.Passage{Method: http.MethodPost, Target: target, Sandbox: "box", Middleware: "picket", Policy: r.UserPolicy()}
}

func (r *rig) sign(body string, redact bool) guard.Signed {
	r.Helper()
	signed, err := r.Sign(guard.Signing{Passage: r.passage(), Body: []byte(body), Lifetime: time.Minute, Session: "s", Redact: redact})
	r.must(err)
	return signed
}

func (r *rig) presented(token, body string) guard.Presented {
	return guard.Presented{
		Passage: r.passage(),
		Header:  http.Header{receipt.Header: {token}, "Content-Type": {"application/json"}},
		Body:    func() ([]byte, error) { return []byte(body), nil },
	}
}

func (r *rig) wantVerified(request guard.Presented, want error) {
	r.Helper()
	if err := r.Verify(request); !errors.Is(err, want) {
		r.Errorf("got %v, want %v", err, want)
	}
}

func TestReceiptIsSpentOnlyByTheRequestThatPasses(t *testing.T) {
	r := newRig(t, "")
	token := r.sign(cleanBody, false).Receipt
	for _, test := range []struct {
		want  error
		spoil func(*guard.Presented)
	}{
		{receipt.Missing, func(p *guard.Presented) { p.Header.Del(receipt.Header) }},
		{receipt.ContentMismatch, func(p *guard.Presented) { *p = r.presented(token, cleanBody+" ") }},
		{receipt.ContextMismatch, func(p *guard.Presented) { p.Sandbox = "another" }},
		{receipt.ContextMismatch, func(p *guard.Presented) { p.Middleware = "another" }},
		{receipt.ContextMismatch, func(p *guard.Presented) { p.Target.Host = "example.org" }},
		{receipt.Uninspectable, func(p *guard.Presented) { p.Header.Set("Content-Encoding", "gzip") }},
		{receipt.NotClean, func(p *guard.Presented) { p.Header.Set("User-Agent", scantest.Token("github-token")) }},
		{receipt.KeyUnreadable, func(p *guard.Presented) { p.Ready = func() error { return receipt.KeyUnreadable } }},
		{nil, func(*guard.Presented) {}},
		{receipt.Replayed, func(*guard.Presented) { r.restart() }},
	} {
		request := r.presented(token, cleanBody)
		test.spoil(&request)
		r.wantVerified(request, test.want)
	}
	r.wantIn(fmt.Sprint(r.journal()), "signed a request", "forwarded a request", "receipt_replayed")
}

func TestReceiptEndsWithItsTimeOrItsPolicy(t *testing.T) {
	r := newRig(t, "")
	token := r.sign(cleanBody, false).Receipt
	r.setPolicy("[admission]\ndetectors = ['secrets', 'personal']")
	r.wantVerified(r.presented(token, cleanBody), receipt.ContextMismatch)
	r.must(os.RemoveAll(r.Dirs.State + "/last-good"))
	r.setPolicy("broken")
	r.wantVerified(r.presented(token, cleanBody), receipt.PolicyBroken)
	if signed := r.sign(cleanBody, true); signed.Reason != receipt.PolicyBroken || signed.Receipt != "" {
		t.Errorf("got %+v under a broken policy", signed)
	}
	r.setPolicy("")
	r.clock = r.clock.Add(time.Minute)
	r.wantVerified(r.presented(token, cleanBody), receipt.Expired)
}

func TestOnlyACleanBodyIsSigned(t *testing.T) {
	r := newRig(t, "")
	secret := scantest.Token("github-token")
	body := `{"input":"` + secret + `"}`
	if signed := r.sign(body, false); signed.Receipt != "" || signed.Reason != receipt.NotClean || signed.Body != nil {
		t.Errorf("got %+v, want a refusal", signed)
	}
	signed := r.sign(body, true)
	r.wantVerified(r.presented(signed.Receipt, body), receipt.ContentMismatch)
	r.wantVerified(r.presented(signed.Receipt, string(signed.Body)), nil)

	inQuery := guard.Signing{Passage: r.passage(), Body: []byte(cleanBody), Lifetime: time.Minute, Redact: true}
	inQuery.Target.RawQuery = "q=" + secret
	if signed, err := r.Sign(inQuery); err != nil || signed.Reason != receipt.NotClean {
		t.Errorf("got %+v, %v for a secret in the query", signed, err)
	}
	if seen := fmt.Sprintf("%s %s", signed.Body, fmt.Sprint(r.journal())); strings.Contains(seen, secret) {
		t.Errorf("the secret is in %s", seen)
	}
}

func TestKeysRotate(t *testing.T) {
	r := newRig(t, "")
	wantKeys := func(want int) {
		t.Helper()
		if keys, err := r.PublicKeys(); err != nil || len(keys) != want {
			t.Errorf("got %d keys, %v; want %d", len(keys), err, want)
		}
	}
	first, second := r.sign(cleanBody, false).Receipt, r.sign(cleanBody, false).Receipt
	_, err := r.RotateKey(false)
	r.must(err)
	r.wantVerified(r.presented(first, cleanBody), nil)
	_, err = r.RotateKey(true)
	r.must(err)
	r.wantVerified(r.presented(second, cleanBody), receipt.SignatureInvalid)

	r.clock = r.clock.Add(31 * 24 * time.Hour)
	r.wantVerified(r.presented(r.sign(cleanBody, false).Receipt, cleanBody), nil)
	wantKeys(2)
	r.clock = r.clock.Add(time.Hour)
	wantKeys(1)
}

func TestOneOfManyReplicasSpendsAReceipt(t *testing.T) {
	r := newRig(t, "")
	request := r.presented(r.sign(cleanBody, false).Receipt, cleanBody)
	var passed atomic.Int32
	var racers sync.WaitGroup
	for range 4 {
		config := r.Config
		db, err := store.Open(r.Dirs.State)
		r.must(err)
		defer db.Close()
		config.Store = db
		racers.Go(func() {
			if guard.New(config).Verify(request) == nil {
				passed.Add(1)
			}
		})
	}
	racers.Wait()
	if passed.Load() != 1 {
		t.Errorf("%d replicas let the request through", passed.Load())
	}
}

func TestNothingPassesWithoutTheStore(t *testing.T) {
	r := newRig(t, "")
	request := r.presented(r.sign(cleanBody, false).Receipt, cleanBody)
	r.must(r.Store.Close())
	r.wantVerified(request, receipt.StoreFailed)
	if signed, err := r.Sign(guard.Signing{Passage: r.passage(), Body: []byte(cleanBody), Lifetime: time.Minute}); err == nil || signed.Receipt != "" {
		t.Errorf("got %+v, %v; want an error", signed, err)
	}
}

func TestStrangersCannotFloodTheJournal(t *testing.T) {
	r := newRig(t, "")
	for range 100 {
		r.wantVerified(r.presented("junk", cleanBody), receipt.Malformed)
	}
	if got := len(r.journal()); got != 60 {
		t.Errorf("got %d entries, want 60", got)
	}
}
