package egress

import (
	"errors"

	"picket/internal/core/receipt"
	"picket/internal/guard"
)

// ModelRequest is a request as an agent is about to send it.
type ModelRequest struct {
	Method string `json:"method"`
	URL    string `json:"url"`
	Redact bool   `json:"redact,omitzero"` // see [Signing]
}

// SignSession asks for a receipt for a request to the egress, under the session's
// detectors and known values.
func (r *Receipts) SignSession(s *guard.Session, request ModelRequest, body []byte) (Signed, error) {
	user := r.guard.UserPolicy()
	target, err := user.Egress.Target(request.URL)
	if user.LacksGoodVersion() {
		err = receipt.PolicyBroken
	}
	if reason, refused := errors.AsType[receipt.Reason](err); refused {
		return Signed{Reason: reason}, nil
	}
	scanner, err := s.Admission().Scanner()
	if err != nil {
		return Signed{}, err
	}
	signed, err := r.Sign(Signing{
		Passage:       Passage{Method: request.Method, Target: target, Middleware: OwnEgress, Policy: user},
		Body:          body,
		Lifetime:      user.Egress.Lifetime(),
		Redact:        request.Redact,
		Agent:         s.Agent(),
		Session:       s.ID(),
		Project:       s.Project(),
		Scanner:       scanner,
		ProjectPolicy: s.Policy(),
	})
	if err == nil && signed.Body != nil {
		err = s.Admission().MarkIssued(signed.Found)
	}
	return signed, err
}
