package egress

import (
	"errors"
	"fmt"
	"net/http"
	"net/textproto"
	"strings"
	"sync/atomic"
	"time"

	"picket/internal/base/strictjson"
	"picket/internal/core/receipt"
	"picket/internal/store"
)

const (
	// spentMargin keeps a spent id past its expiry, for clocks that differ or are set back.
	spentMargin = 24 * time.Hour
	forgetEvery = 256
	// maxAnonymous bounds the refusals without a genuine receipt that are recorded
	// in a minute. Anyone can cause them, and could push all else out of the journal.
	maxAnonymous = 60
)

// Presented is a model request at a verifier.
type Presented struct {
	Passage
	// Header has the receipt, what describes the body, and whatever else will go
	// to the provider. It has no credential.
	Header http.Header
	// Body is called only for a genuine receipt. Its error should be a [receipt.Reason].
	Body func() ([]byte, error)
	// Ready, if set, is called when all checks have passed. Its error, a
	// [receipt.Reason], refuses the request and leaves the receipt unspent.
	Ready func() error
}

// Verify checks a request against its receipt, spends the receipt, and records
// the outcome. The request may go on only if the error is nil. Any other wraps a
// [receipt.Reason], which is all that the client may be told.
func (r *Receipts) Verify(request Presented) error {
	claims, refusal := r.verify(request)
	origin, _ := receipt.Locate(request.Target)
	detail := receiptDetail{ID: claims.ID, Origin: origin, Sandbox: request.Sandbox, Middleware: request.Middleware}
	entry := store.Entry{Kind: store.KindEgress, Session: claims.Session}
	entry.Outcome = "forwarded"
	entry.Summary = "forwarded a request to " + origin
	if refusal != nil {
		if !errors.As(refusal, &detail.Reason) {
			detail.Reason = receipt.StoreFailed
			refusal = fmt.Errorf("%w: %w", receipt.StoreFailed, refusal)
		}
		entry.Outcome = "refused"
		entry.Summary = fmt.Sprintf("refused a request to %s: %v", origin, refusal)
		if claims.ID == "" && r.anonymous.add(r.guard.Now()) > maxAnonymous {
			return refusal
		}
	}
	if request.Sandbox != "" {
		entry.Summary += " for " + request.Sandbox
	}
	var err error
	if entry.Detail, err = strictjson.Marshal(detail); err == nil {
		// The sync covers the spending too, so that a power cut brings no receipt back.
		err = r.guard.Record(store.Change{Entries: []store.Entry{entry}, Sync: refusal == nil})
	}
	if err != nil && refusal == nil {
		return fmt.Errorf("%w: %w", receipt.StoreFailed, err)
	}
	return refusal
}

// verify returns the claims whenever they are genuine.
func (r *Receipts) verify(request Presented) (claims receipt.Claims, err error) {
	keys, err := r.PublicKeys()
	if err != nil {
		return claims, err
	}
	if claims, err = receipt.Open(request.Header.Values(receipt.Header), keys, r.guard.Now()); err != nil {
		return claims, err
	}
	if request.Policy.LacksGoodVersion() {
		return claims, receipt.PolicyBroken
	}
	if err := claims.Covers(request.context()); err != nil {
		return claims, err
	}
	if err := r.checkHeader(request); err != nil {
		return claims, err
	}
	body, err := request.Body()
	if err == nil {
		err = claims.CoversBody(body)
	}
	if err == nil && request.Ready != nil {
		err = request.Ready()
	}
	if err == nil {
		err = r.spend(claims)
	}
	return claims, err
}

// checkHeader scans the headers here, since no receipt binds them.
func (r *Receipts) checkHeader(request Presented) error {
	if err := receipt.CheckHeader(textproto.MIMEHeader(request.Header)); err != nil {
		return err
	}
	scanner, err := r.guard.Scanners.For(request.Policy)
	if err != nil {
		return fmt.Errorf("%w: %w", receipt.PolicyBroken, err)
	}
	var values []string
	for name, list := range request.Header {
		if name != receipt.Header {
			values = append(values, list...)
		}
	}
	if found, err := foundIn(scanner, strings.Join(values, "\n")); err != nil {
		return fmt.Errorf("%w in a header (%s)", err, strings.Join(detectorsOf(found), ", "))
	}
	return nil
}

func (r *Receipts) spend(claims receipt.Claims) error {
	count := r.spent.Add(1)
	if count%forgetEvery == 1 {
		now, err := r.guard.Retention.BelievedTime()
		if err == nil {
			err = r.guard.Store.ForgetSpent(now.Add(-spentMargin))
		}
		if err != nil {
			return err
		}
	}
	// The body may have been slow to come, and its id forgotten meanwhile.
	expires := time.Unix(claims.Expires, 0)
	if r.guard.Now().Sub(expires) > spentMargin/2 {
		return receipt.Expired
	}
	first, err := r.guard.Store.Spend(claims.ID, expires)
	if err == nil && !first {
		return receipt.Replayed
	}
	return err
}

// perMinute counts events within the current minute.
type perMinute struct{ minute, count atomic.Int64 }

func (p *perMinute) add(now time.Time) (count int64) {
	minute := now.Unix() / 60
	previous := p.minute.Swap(minute)
	if previous != minute {
		p.count.Store(0)
	}
	return p.count.Add(1)
}
