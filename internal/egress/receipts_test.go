package egress_test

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
	"picket/internal/egress"
	"picket/internal/guard"
	"picket/internal/store"
	"picket/internal/testkit/guardtest"
	"picket/internal/testkit/scantest"
)

type receiptRig struct {
	*guardtest.Rig
	*egress.Receipts
}

func newReceiptRig(t *testing.T, policy string) *receiptRig {
	base := guardtest.New(t, policy)
	return &receiptRig{base, egress.NewReceipts(base.Guard)}
}

func (r *receiptRig) Restart() {
	r.Rig.Restart()
	r.Receipts = egress.NewReceipts(r.Rig.Guard)
}

const cleanBody = `{"messages":[{"role":"user","content":"hello"}]}`

func (r *receiptRig) passage() egress.Passage {
	target := &url.URL{Scheme: "https", Host: "example.com", Path: "/v1/responses"}
	return egress.Passage{
		Method:     http.MethodPost,
		Target:     target,
		Sandbox:    "box",
		Middleware: "picket",
		Policy:     r.UserPolicy(),
	}
}

func (r *receiptRig) sign(body string, redact bool) egress.Signed {
	r.Helper()
	signed, err := r.Sign(egress.Signing{
		Passage:  r.passage(),
		Body:     []byte(body),
		Lifetime: time.Minute,
		Session:  "s",
		Redact:   redact,
	})
	r.Must(err)
	return signed
}

func (r *receiptRig) presented(token, body string) egress.Presented {
	return egress.Presented{
		Passage: r.passage(),
		Header:  http.Header{receipt.Header: {token}, "Content-Type": {"application/json"}},
		Body:    func() ([]byte, error) { return []byte(body), nil },
	}
}

func (r *receiptRig) wantVerified(request egress.Presented, want error) {
	r.Helper()
	if err := r.Verify(request); !errors.Is(err, want) {
		r.Errorf("got %v, want %v", err, want)
	}
}

func TestReceiptIsSpentOnlyByTheRequestThatPasses(t *testing.T) {
	r := newReceiptRig(t, "")
	token := r.sign(cleanBody, false).Receipt
	for _, test := range []struct {
		want  error
		spoil func(*egress.Presented)
	}{
		{receipt.Missing, func(p *egress.Presented) { p.Header.Del(receipt.Header) }},
		{receipt.ContentMismatch, func(p *egress.Presented) { *p = r.presented(token, cleanBody+" ") }},
		{receipt.ContextMismatch, func(p *egress.Presented) { p.Sandbox = "another" }},
		{receipt.ContextMismatch, func(p *egress.Presented) { p.Middleware = "another" }},
		{receipt.ContextMismatch, func(p *egress.Presented) { p.Target.Host = "example.org" }},
		{receipt.Uninspectable, func(p *egress.Presented) { p.Header.Set("Content-Encoding", "gzip") }},
		{receipt.NotClean, func(p *egress.Presented) { p.Header.Set("User-Agent", scantest.Token("github-token")) }},
		{receipt.KeyUnreadable, func(p *egress.Presented) { p.Ready = func() error { return receipt.KeyUnreadable } }},
		{nil, func(*egress.Presented) {}},
		{receipt.Replayed, func(*egress.Presented) { r.Restart() }},
	} {
		request := r.presented(token, cleanBody)
		test.spoil(&request)
		r.wantVerified(request, test.want)
	}
	r.WantIn(fmt.Sprint(r.Journal()), "signed a request", "forwarded a request", "receipt_replayed")
}

func TestReceiptEndsWithItsTimeOrItsPolicy(t *testing.T) {
	r := newReceiptRig(t, "")
	token := r.sign(cleanBody, false).Receipt
	r.SetPolicy("[admission]\ndetectors = ['secrets', 'personal']")
	r.wantVerified(r.presented(token, cleanBody), receipt.ContextMismatch)
	r.Must(os.RemoveAll(r.Dirs.State + "/last-good"))
	r.SetPolicy("broken")
	r.wantVerified(r.presented(token, cleanBody), receipt.PolicyBroken)
	if signed := r.sign(cleanBody, true); signed.Reason != receipt.PolicyBroken || signed.Receipt != "" {
		t.Errorf("got %+v under a broken policy", signed)
	}
	r.SetPolicy("")
	r.Clock = r.Clock.Add(time.Minute)
	r.wantVerified(r.presented(token, cleanBody), receipt.Expired)
}

func TestOnlyACleanBodyIsSigned(t *testing.T) {
	r := newReceiptRig(t, "")
	secret := scantest.Token("github-token")
	body := `{"input":"` + secret + `"}`
	if signed := r.sign(body, false); signed.Receipt != "" || signed.Reason != receipt.NotClean || signed.Body != nil {
		t.Errorf("got %+v, want a refusal", signed)
	}
	signed := r.sign(body, true)
	r.wantVerified(r.presented(signed.Receipt, body), receipt.ContentMismatch)
	r.wantVerified(r.presented(signed.Receipt, string(signed.Body)), nil)

	inQuery := egress.Signing{Passage: r.passage(), Body: []byte(cleanBody), Lifetime: time.Minute, Redact: true}
	inQuery.Target.RawQuery = "q=" + secret
	if signed, err := r.Sign(inQuery); err != nil || signed.Reason != receipt.NotClean {
		t.Errorf("got %+v, %v for a secret in the query", signed, err)
	}
	if seen := fmt.Sprintf("%s %s", signed.Body, fmt.Sprint(r.Journal())); strings.Contains(seen, secret) {
		t.Errorf("the secret is in %s", seen)
	}
}

func TestKeysRotate(t *testing.T) {
	r := newReceiptRig(t, "")
	wantKeys := func(want int) {
		t.Helper()
		if keys, err := r.PublicKeys(); err != nil || len(keys) != want {
			t.Errorf("got %d keys, %v; want %d", len(keys), err, want)
		}
	}
	first, second := r.sign(cleanBody, false).Receipt, r.sign(cleanBody, false).Receipt
	_, err := r.RotateKey(false)
	r.Must(err)
	r.wantVerified(r.presented(first, cleanBody), nil)
	_, err = r.RotateKey(true)
	r.Must(err)
	r.wantVerified(r.presented(second, cleanBody), receipt.SignatureInvalid)

	r.Clock = r.Clock.Add(31 * 24 * time.Hour)
	r.wantVerified(r.presented(r.sign(cleanBody, false).Receipt, cleanBody), nil)
	wantKeys(2)
	r.Clock = r.Clock.Add(time.Hour)
	wantKeys(1)
}

func TestOneOfManyReplicasSpendsAReceipt(t *testing.T) {
	r := newReceiptRig(t, "")
	request := r.presented(r.sign(cleanBody, false).Receipt, cleanBody)
	var passed atomic.Int32
	var racers sync.WaitGroup
	for range 4 {
		config := r.Config
		db, err := store.Open(r.Dirs.State)
		r.Must(err)
		defer db.Close()
		config.Store = db
		racers.Go(func() {
			if egress.NewReceipts(guard.New(config)).Verify(request) == nil {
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
	r := newReceiptRig(t, "")
	request := r.presented(r.sign(cleanBody, false).Receipt, cleanBody)
	r.Must(r.Store.Close())
	r.wantVerified(request, receipt.StoreFailed)
	if signed, err := r.Sign(egress.Signing{
		Passage:  r.passage(),
		Body:     []byte(cleanBody),
		Lifetime: time.Minute,
	}); err == nil || signed.Receipt != "" {
		t.Errorf("got %+v, %v; want an error", signed, err)
	}
}

func TestAnonymousRequestsCannotFloodTheJournal(t *testing.T) {
	r := newReceiptRig(t, "")
	for range 100 {
		r.wantVerified(r.presented("junk", cleanBody), receipt.Malformed)
	}
	if got := len(r.Journal()); got != 60 {
		t.Errorf("got %d entries, want 60", got)
	}
}

const (
	day  = 24 * time.Hour
	year = 365 * day
)

func TestClockThatJumpsAndIsPutRightLosesNothing(t *testing.T) {
	replays := map[time.Duration]receipt.Reason{
		year:    receipt.Replayed,
		2 * day: receipt.Replayed,
		-year:   receipt.SignatureInvalid,
	}
	for jump, replay := range replays {
		t.Run(jump.String(), func(t *testing.T) {
			r := newReceiptRig(t, "[[rule]]\nverdict = 'ask'\ntool = 'deploy'")
			setClock := func(to time.Time) {
				r.Clock = to
				r.Restart()
				r.Must(r.Retention.Prune())
			}
			right := r.Clock
			setClock(right)
			r.Approve(r.Session("s"), guardtest.Call("deploy"), guard.ForSession)
			spent, unspent := r.sign(cleanBody, false).Receipt, r.sign(cleanBody, false).Receipt
			r.wantVerified(r.presented(spent, cleanBody), nil)

			setClock(right.Add(jump))
			if r.Verify(r.presented(unspent, cleanBody)) == nil {
				t.Error("a receipt is good at the wrong time")
			}
			r.wantVerified(r.presented(r.sign(cleanBody, false).Receipt, cleanBody), nil)

			setClock(right)
			r.wantVerified(r.presented(spent, cleanBody), replay)
			r.wantVerified(r.presented(r.sign(cleanBody, false).Receipt, cleanBody), nil)
			r.Expect(r.Session("s"), guardtest.Call("deploy"), guard.Run)
			if first := r.Journal()[0].Seq; first != 1 {
				t.Errorf("the journal starts at entry %d", first)
			}
		})
	}
}
