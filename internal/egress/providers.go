package egress

import (
	"picket/internal/base/hint"
	"picket/internal/policy"
)

// Provider is one whose requests need a receipt, as an agent must know it.
type Provider struct {
	Name    string `json:"name"`
	BaseURL string `json:"baseUrl"`
	KeyEnv  string `json:"keyEnv,omitempty"` // a variable that the agent must not keep
	OwnKey  bool   `json:"ownKey,omitzero"`  // the agent keeps its key, which is OpenShell's placeholder
}

// Providers lists the providers of a policy from [guard.Guard.UserPolicy].
func Providers(current *policy.Policy) ([]Provider, error) {
	if current.LacksGoodVersion() {
		return nil, hint.Errorf("your picket.toml does not load and has no last good version, so no provider is known").
			With("mend the file")
	}
	providers := []Provider{}
	for _, provider := range current.Egress.Providers {
		providers = append(providers, Provider{
			Name:    provider.Name,
			BaseURL: current.Egress.BaseURL(&provider),
			KeyEnv:  provider.KeyEnv,
			OwnKey:  current.Egress.Direct(),
		})
	}
	return providers, nil
}
