package egress

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"picket/internal/base/display"
	"picket/internal/base/hint"
	"picket/internal/base/strictjson"
	"picket/internal/core/receipt"
	"picket/internal/core/scan"
	"picket/internal/policy"
	"picket/internal/store"
)

// Passage is the way that a model request takes. Signer and verifier each work
// it out for themselves, and a receipt holds only if they agree.
type Passage struct {
	Method     string
	Target     *url.URL       // at the provider
	Sandbox    string         // empty outside a sandbox
	Middleware string         // the verifier's name: [OwnEgress], or a registration's
	Policy     *policy.Policy // from [guard.Guard.UserPolicy]
}

// OwnEgress is the [Passage.Middleware] of Picket's own egress.
const OwnEgress = policy.OwnEgress

func (p Passage) context() receipt.Context {
	origin, path := receipt.Locate(p.Target)
	return receipt.Context{
		Method:     p.Method,
		Origin:     origin,
		Path:       path,
		Sandbox:    p.Sandbox,
		Middleware: p.Middleware,
		Policy:     p.Policy.Digest(),
	}
}

// Signing asks for a receipt.
type Signing struct {
	Passage
	Body     []byte
	Lifetime time.Duration // from a second to [receipt.MaxLifetime]
	// Redact asks, if there are findings, for a receipt for the body without them.
	Redact bool

	Agent, Session, Project string
	// Scanner is the session's, and ProjectPolicy the policy that it comes from.
	// Both are nil to scan by the passage's policy alone.
	Scanner       *scan.Scanner
	ProjectPolicy *policy.Policy
}

// Signed answers a [Signing]. It has either a receipt or a reason.
type Signed struct {
	Receipt string          `json:"receipt,omitempty"`
	Reason  receipt.Reason  `json:"reason,omitempty"`
	Message string          `json:"message,omitempty"` // which limit of a server was met
	Found   []receipt.Found `json:"found,omitempty"`
	Body    []byte          `json:"body,omitempty"` // to be sent in place of the original, if that was redacted
}

// receiptDetail is the journal's detail of a receipt, which ties its signing to its use.
type receiptDetail struct {
	ID         string          `json:"receipt,omitempty"`
	Reason     receipt.Reason  `json:"reason,omitempty"`
	Origin     string          `json:"origin,omitempty"`
	Sandbox    string          `json:"sandbox,omitempty"`
	Middleware string          `json:"middleware,omitempty"`
	Policy     string          `json:"policy,omitempty"`
	Found      []receipt.Found `json:"found,omitempty"`
}

const (
	maxFoundListed = 20
	// maxRedactions allows for a redaction inside JSON that brings the text
	// around it to a finding.
	maxRedactions = 3
)

// Sign inspects a request, records the outcome, and returns a receipt if the
// request is clean. A refusal is an answer; an error means that none was reached.
func (r *Receipts) Sign(signing Signing) (signed Signed, err error) {
	if signing.Scanner == nil {
		signing.Scanner, err = r.guard.Scanners.For(signing.Policy)
		if err != nil {
			return Signed{}, err
		}
	}
	body, refusal := r.inspect(signing, &signed)
	claims := receipt.Claims{Context: signing.context(), Session: signing.Session}
	remote := signing.Policy.Egress.Signer != nil
	if remote && refusal == nil {
		refusal = r.askSigner(signing, body, &signed)
		if refusal != nil && !errors.As(refusal, new(receipt.Reason)) {
			refusal = fmt.Errorf("%w: %w", receipt.SignerUnreachable, refusal)
		}
	}
	refused := errors.As(refusal, &signed.Reason)
	switch {
	case refused:
		signed.Body = nil
		if signed.Reason == receipt.Oversized {
			signed.Message = hint.Of(refusal)
		}
	case !remote:
		signed.Receipt, err = r.issue(&claims, signing, body)
		if err != nil {
			return Signed{}, err
		}
	}

	entry := store.Entry{Kind: store.KindReceipt, Agent: signing.Agent, Session: signing.Session}
	entry.Project = signing.Project
	entry.Outcome, entry.Summary = signed.describe(claims, len(body), refusal)
	entry.Detail, err = strictjson.Marshal(signed.detail(claims))
	if err != nil {
		return Signed{}, err
	}
	if err := r.guard.Record(store.Change{Entries: []store.Entry{entry}}); err != nil {
		return Signed{}, err
	}
	return signed, nil
}

// describe words a signing for the journal.
func (s Signed) describe(claims receipt.Claims, size int, refusal error) (outcome, summary string) {
	outcome = "signed"
	summary = fmt.Sprintf("signed a request of %s to %s", display.Count(size, "byte"), claims.Origin)
	switch {
	case s.Reason != "":
		outcome = "refused"
		summary = fmt.Sprintf("no receipt for a request to %s: %v", claims.Origin, refusal)
		if s.Message != "" {
			summary += " (" + s.Message + ")"
		}
	case s.Body != nil:
		outcome = "redacted"
		summary += ", redacted on the network only"
	}
	if claims.Sandbox != "" {
		summary += " for " + claims.Sandbox
	}
	if len(s.Found) > 0 {
		summary += " (" + strings.Join(detectorsOf(s.Found), ", ") + ")"
	}
	return outcome, summary
}

func (s Signed) detail(claims receipt.Claims) receiptDetail {
	return receiptDetail{
		ID:         claims.ID,
		Reason:     s.Reason,
		Origin:     claims.Origin,
		Sandbox:    claims.Sandbox,
		Middleware: claims.Middleware,
		Policy:     claims.Policy,
		Found:      s.Found[:min(len(s.Found), maxFoundListed)],
	}
}

// inspect returns the body that may be signed, or a [receipt.Reason].
func (r *Receipts) inspect(signing Signing, signed *Signed) ([]byte, error) {
	// Its detectors are missing. A project's broken file loses none: any edit ends its trust.
	if signing.Policy.LacksGoodVersion() {
		return nil, receipt.PolicyBroken
	}
	if signing.Method != http.MethodPost {
		return nil, receipt.Uninspectable
	}
	if _, err := receipt.Route(signing.Target); err != nil {
		return nil, err
	}
	query, err := url.QueryUnescape(signing.Target.RawQuery)
	if err != nil {
		return nil, receipt.Uninspectable
	}
	if signed.Found, err = foundIn(signing.Scanner, signing.Target.Path+"?"+query); err != nil {
		return nil, err
	}
	inspector := &r.inspector
	if signing.Sandbox != "" {
		inspector = &r.remoteInspector
	}
	body := signing.Body
	for range maxRedactions {
		found, redacted, err := inspector.Inspect(signing.Scanner, signing.Session, body)
		if err != nil || len(found) == 0 {
			return body, err
		}
		signed.Found = append(signed.Found, found...)
		if !signing.Redact {
			break
		}
		body = redacted
		signed.Body = redacted
	}
	return nil, receipt.NotClean
}

// foundIn returns [receipt.NotClean] unless text, which cannot be redacted, is clean.
func foundIn(scanner *scan.Scanner, text string) (found []receipt.Found, err error) {
	admitted, err := scanner.Admit(scan.Input{Text: text})
	for _, finding := range admitted.Findings {
		found = append(found, receipt.Found{Detector: finding.Detector, Placeholder: finding.Placeholder})
	}
	if err != nil || len(found) > 0 {
		return found, receipt.NotClean
	}
	return nil, nil
}

func (r *Receipts) issue(claims *receipt.Claims, signing Signing, body []byte) (string, error) {
	key, err := r.signingKey()
	if err != nil {
		return "", err
	}
	claims.ID = rand.Text()
	claims.Body = receipt.Digest(body)
	// Rounding up gives even the shortest lifetime its full length.
	claims.Issued = r.guard.Now().Add(time.Second - 1).Unix()
	claims.Expires = claims.Issued + int64(signing.Lifetime.Seconds())
	if signing.ProjectPolicy != nil {
		claims.Project = signing.ProjectPolicy.Digest()
	}
	return receipt.Sign(key, *claims)
}

func detectorsOf(found []receipt.Found) (ids []string) {
	for _, f := range found {
		ids = append(ids, f.Detector)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}
