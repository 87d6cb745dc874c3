package egress

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"picket/internal/base/hint"
	"picket/internal/core/receipt"
	"picket/internal/core/scan"
	"picket/internal/guard/admit"
	"picket/internal/policy"
)

// Remote is a request that another machine wants a receipt for.
type Remote struct {
	// URL is /PROVIDER/... for this server's egress, or the provider's own
	// address for its OpenShell middleware.
	ModelRequest
	Agent, Session string
}

// SignFor signs under this server's detectors. The receipt holds only for the
// named sandbox or person.
func (r *Receipts) SignFor(name string, request Remote, body []byte) (Signed, error) {
	user := r.guard.UserPolicy()
	scanner, err := r.ServerScanner(user)
	if err != nil {
		return Signed{}, err
	}
	passage := Passage{Method: request.Method, Sandbox: name, Middleware: OwnEgress, Policy: user}
	gateway := user.Egress.Server.OpenShell
	switch {
	case strings.HasPrefix(request.URL, "/"):
		_, passage.Target, err = user.Egress.Resolve(request.URL)
	case gateway == nil:
		err = receipt.ProviderUnknown
	case len(body) > policy.OpenShellMaxBody:
		// OpenShell would refuse it with no reason, and the person not know to compact.
		message := fmt.Sprintf("OpenShell shows a middleware at most %d MiB.", policy.OpenShellMaxBody>>20)
		return Signed{Reason: receipt.Oversized, Message: message}, nil
	default:
		if scanner, err = r.guard.Scanners.ForOpenShell(user); err != nil {
			return Signed{}, err
		}
		passage.Middleware = gateway.Name
		passage.Target, err = policy.Direct(request.URL)
	}
	if reason, ok := errors.AsType[receipt.Reason](err); ok {
		return Signed{Reason: reason}, nil
	}
	return r.Sign(Signing{
		Passage:  passage,
		Body:     body,
		Lifetime: user.Egress.Lifetime(),
		Redact:   request.Redact,
		Agent:    admit.Name(scanner, request.Agent),
		Session:  admit.Name(scanner, request.Session),
		Scanner:  scanner,
	})
}

// ServerScanner refuses to scan by a policy whose detectors are missing.
func (r *Receipts) ServerScanner(user *policy.Policy) (*scan.Scanner, error) {
	if user.LacksGoodVersion() {
		return nil, receipt.PolicyBroken
	}
	return r.guard.Scanners.For(user)
}

// askSigner has the policy's server sign a body that is clean here. So the
// session's known values and its project's detectors hold, and stay on this machine.
func (r *Receipts) askSigner(signing Signing, body []byte, signed *Signed) error {
	server := signing.Policy.Egress.Signer
	address := signing.Target.String()
	if !server.OpenShell {
		address = strings.TrimPrefix(address, server.URL+policy.ServerEgress)
	}
	query := url.Values{
		"url":     {address},
		"agent":   {signing.Agent},
		"session": {signing.Session},
		"redact":  {strconv.FormatBool(signing.Redact)},
	}
	var answer Signed
	if err := r.signer.Do(server, http.MethodPost, "/v1/sign?"+query.Encode(), body, &answer); err != nil {
		return err
	}
	signed.Found = append(signed.Found, answer.Found...)
	if answer.Reason != "" {
		return &hint.Error{Err: answer.Reason, Hint: answer.Message}
	}
	if answer.Receipt == "" {
		return receipt.Missing
	}
	signed.Receipt = answer.Receipt
	if answer.Body != nil {
		signed.Body = answer.Body
	}
	return nil
}
