package daemon

import (
	"cmp"

	"picket/internal/base/hint"
	"picket/internal/base/strictjson"
	"picket/internal/core/receipt"
	"picket/internal/egress"
	"picket/internal/policy"
)

// Providers says where an agent must send its model requests.
type Providers struct {
	List     []egress.Provider `json:"list,omitzero"`     // nil if no version of the policy has loaded
	LastGood bool              `json:"lastGood,omitzero"` // the file does not load, and may name more than List
	KeyEnvs  []string          `json:"keyEnvs,omitempty"` // in a file that does not load: what the agent must not keep
	Problem  string            `json:"problem,omitempty"` // why the egress is not working
}

func (s *server) providers() Providers {
	current := s.guard.UserPolicy()
	list, broken := egress.Providers(current)
	providers := Providers{List: list, LastGood: current.UserFile().State == policy.Stale}
	if current.FailsToLoad() {
		providers.KeyEnvs = policy.KeyVariables(s.guard.UserFiles())
	}
	if err := cmp.Or(broken, s.egress.Follow()); err != nil {
		providers.Problem = hint.Text(err)
	}
	return providers
}

// KeysParams asks the daemon to read every provider's key, which only it can
// tell. The answer names those of the variables that hold one of them.
type KeysParams struct {
	Env map[string]string `json:"env"`
}

func (s *server) checkKeys(params KeysParams) ([]string, error) {
	if err := s.egress.Follow(); err != nil {
		return nil, err
	}
	return s.egress.CheckKeys(params.Env)
}

// SignParams asks for a receipt. The body is the first Keep bytes of the last one
// on this connection, followed by Add, so that a history is sent only once.
type SignParams struct {
	egress.ModelRequest `json:",inline"`
	Keep                int    `json:"keep,omitzero"`
	Add                 []byte `json:"add,omitempty"`
	More                bool   `json:"more,omitzero"` // the body goes on in the next operation
}

// SignResult answers [SignParams].
type SignResult struct {
	egress.Signed `json:",inline"`
	Refusal       string `json:"refusal,omitempty"` // the 403 body for the reason
	Resend        bool   `json:"resend,omitzero"`   // there are not that many bytes to keep
}

func (c *connection) sign(params SignParams) (result SignResult, err error) {
	if params.Keep < 0 || params.Keep > len(c.body) {
		return SignResult{Resend: true}, nil
	}
	if params.Keep+len(params.Add) > strictjson.MaxSize {
		c.body = nil
		return SignResult{
			Signed:  egress.Signed{Reason: receipt.Oversized},
			Refusal: string(receipt.Oversized.Body()),
		}, nil
	}
	c.body = append(c.body[:params.Keep], params.Add...)
	if params.More {
		return result, nil
	}
	// Without this, the agent would send its conversation to whoever has the port.
	if err := c.server.egress.Follow(); err != nil {
		return result, err
	}
	result.Signed, err = c.server.receipts.SignSession(c.session, params.ModelRequest, c.body)
	if result.Reason != "" {
		result.Refusal = string(result.Reason.Body())
	}
	return result, err
}
