package guard

import (
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"picket/internal/core/receipt"
	"picket/internal/core/scan"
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
func (g *Guard) SignFor(name string, request Remote, body []byte) (Signed, error) {
	user := g.UserPolicy()
	scanner, err := g.serverScanner(user)
	if err != nil {
		return Signed{}, err
	}
	passage := Passage{Method: request.Method, Sandbox: name, Middleware: OwnEgress, Policy: user}
	if gateway := user.Egress.Server.OpenShell; strings.HasPrefix(request.URL, "/") {
		_, passage.Target, err = user.Egress.Resolve(request.URL)
	} else if passage.Target, err = policy.Direct(request.URL); gateway != nil {
		passage.Middleware = gateway.Name
		// OpenShell would refuse it with no reason, and the person not know to compact.
		if len(body) > policy.OpenShellMaxBody {
			err = receipt.Oversized
		}
	} else {
		err = receipt.ProviderUnknown
	}
	if reason, refused := errors.AsType[receipt.Reason](err); refused {
		return Signed{Reason: reason}, nil
	}
	return g.Sign(Signing{
		Passage: passage, Body: body, Lifetime: user.Egress.Lifetime(), Redact: request.Redact,
		Agent: journalName(scanner, request.Agent), Session: journalName(scanner, request.Session), Scanner: scanner,
	})
}

// serverScanner refuses to scan by a policy whose detectors are missing.
func (g *Guard) serverScanner(user *policy.Policy) (*scan.Scanner, error) {
	if user.LacksGoodVersion() {
		return nil, receipt.PolicyBroken
	}
	return user.Scanner(g.placeholderKey)
}

// askSigner has the policy's server sign a body that is clean here. So the
// session's known values and its project's detectors hold, and stay on this machine.
func (g *Guard) askSigner(signing Signing, body []byte, signed *Signed) error {
	server, address := signing.Policy.Egress.Signer, signing.Target.String()
	if !server.OpenShell {
		address = strings.TrimPrefix(address, server.URL+policy.ServerEgress)
	}
	query := url.Values{"url": {address}, "agent": {signing.Agent}, "session": {signing.Session}, "redact": {strconv.FormatBool(signing.Redact)}}
	var answer Signed
	if err := g.receipts.signer.Do(server, http.MethodPost, "/v1/sign?"+query.Encode(), body, &answer); err != nil {
		return err
	}
	if signed.Found = append(signed.Found, answer.Found...); answer.Reason != "" {
		return answer.Reason
	}
	if answer.Receipt == "" {
		return receipt.Missing
	}
	if signed.Receipt = answer.Receipt; answer.Body != nil {
		signed.Body = answer.Body
	}
	return nil
}
