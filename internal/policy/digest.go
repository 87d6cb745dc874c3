package policy

import (
	"fmt"

	"picket/internal/core/receipt"
)

// Digest identifies what the policy finds in content. Receipts are bound to it.
func (p *Policy) Digest() string {
	a := &p.Admission
	text := fmt.Appendf(nil, "%q %q %q %q %q", a.Sets(), p.Disabled, a.detectors, a.allowValues, a.allowPatterns)
	return receipt.Digest(text)
}
