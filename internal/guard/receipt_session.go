package guard

import (
	"errors"

	"picket/internal/base/hint"
	"picket/internal/core/receipt"
	"picket/internal/core/scan"
	"picket/internal/policy"
)

// Provider is one whose requests need a receipt, as an agent must know it.
type Provider struct {
	Name    string `json:"name"`
	BaseURL string `json:"baseUrl"`
	KeyEnv  string `json:"keyEnv,omitempty"` // a variable that the agent must not keep
	OwnKey  bool   `json:"ownKey,omitzero"`  // the agent keeps the key that it has, which is OpenShell's placeholder
}

// Providers lists the providers of a policy from [Guard.UserPolicy].
func Providers(current *policy.Policy) ([]Provider, error) {
	if current.LacksGoodVersion() {
		return nil, hint.Errorf("your picket.toml does not load and has no last good version, so no provider is known").
			With("mend the file")
	}
	providers := []Provider{}
	for _, provider := range current.Egress.Providers {
		providers = append(providers, Provider{provider.Name, current.Egress.BaseURL(&provider), provider.KeyEnv, current.Egress.Direct()})
	}
	return providers, nil
}

// KeyVariables lists the variables that hold providers' keys, even while the policy is broken.
func (g *Guard) KeyVariables() []string {
	return policy.KeyVariables(policy.Where{Dirs: g.Dirs, UserFile: g.UserFile})
}

// HoldKey makes a provider's key a known value in every session. No rule can stop
// a script that prints it, and it may have no form that a detector knows.
func (g *Guard) HoldKey(provider, key string) {
	g.receipts.holding.Lock()
	defer g.receipts.holding.Unlock()
	if g.receipts.held == nil {
		g.receipts.held = map[string][]string{}
	}
	g.receipts.held[provider] = scan.KnownValues(map[string]string{"API_KEY": key})
}

func (g *Guard) heldKeys() (keys []string) {
	g.receipts.holding.Lock()
	defer g.receipts.holding.Unlock()
	for _, values := range g.receipts.held {
		keys = append(keys, values...)
	}
	return keys
}

// ModelRequest is a request as an agent is about to send it.
type ModelRequest struct {
	Method string `json:"method"`
	URL    string `json:"url"`
	Redact bool   `json:"redact,omitzero"` // see [Signing]
}

// Sign asks for a receipt for a request to the egress, under the session's
// detectors and known values.
func (s *Session) Sign(request ModelRequest, body []byte) (Signed, error) {
	user := s.guard.UserPolicy()
	target, err := user.Egress.Target(request.URL)
	if user.LacksGoodVersion() {
		err = receipt.PolicyBroken
	}
	if reason, refused := errors.AsType[receipt.Reason](err); refused {
		return Signed{Reason: reason}, nil
	}
	scanner, err := s.Scanner()
	if err != nil {
		return Signed{}, err
	}
	signed, err := s.guard.Sign(Signing{
		Passage: Passage{Method: request.Method, Target: target, Middleware: OwnEgress, Policy: user},
		Body:    body, Lifetime: user.Egress.Lifetime(), Redact: request.Redact,
		Agent: s.agent, Session: s.id, Project: s.project, Scanner: scanner, ProjectPolicy: s.policy.Current(),
	})
	if err == nil && signed.Body != nil {
		err = s.markIssued(signed.Found)
	}
	return signed, err
}

// egressGap says what the egress leaves open under a policy.
func egressGap(current *policy.Policy) string {
	const unguarded = "A Pi started without the extension (pi -ne, or a failed reload)"
	if len(current.Egress.Providers) == 0 {
		return unguarded + ". With a [[provider]], it would have no key."
	}
	if current.Egress.Direct() {
		return unguarded + ", unless OpenShell calls the middleware, which cannot be seen from here."
	}
	return unguarded + ", if it holds a key of its own or uses a provider that has no [[provider]]."
}
