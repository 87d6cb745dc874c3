package egress

import (
	"errors"
	"net/http"
	"net/url"
	"slices"

	"picket/internal/base/hint"
	"picket/internal/core/receipt"
	"picket/internal/egress/signer"
	"picket/internal/policy"
)

// relay passes a request on to the egress of the policy's server, which verifies
// it. So the agent needs neither the token nor the server's certificate.
func (h *Handler) relay(
	w http.ResponseWriter, r *http.Request, server *policy.Signer, provider *policy.Provider, target *url.URL,
) error {
	transport, token, err := h.signer.Connect(server)
	if err != nil {
		return refuseUnread(w, r, errors.Join(receipt.KeyUnreadable, err))
	}
	body, err := ReadBody(w, r)
	if err != nil {
		return Refuse(w, err)
	}
	header := forwarded(r.Header, provider)
	if header.Get(receipt.Header) == "" {
		body = nil // it was never scanned, and the server can refuse without it
	}
	header.Set("Authorization", "Bearer "+token)
	return h.forward(w, r, outbound{transport: transport, target: target, header: header, key: token}, body)
}

// checkSigner asks the policy's server whether it will serve this machine.
func (h *Handler) checkSigner(egress *policy.Egress) error {
	var identity signer.Identity
	if err := h.signer.Do(egress.Signer, http.MethodGet, "/v1/token", nil, &identity); err != nil {
		return err
	}
	if egress.Direct() && !identity.OpenShell {
		return hint.Errorf("the signer at %s is no OpenShell middleware", egress.Signer.URL).
			With("add [openshell] to its policy")
	}
	for _, provider := range egress.Providers {
		if !egress.Direct() && !slices.Contains(identity.Providers, provider.Name) {
			return hint.Errorf("the signer at %s has no provider %q", egress.Signer.URL, provider.Name).
				With("add a [[provider]] of that name to its policy")
		}
	}
	return nil
}
