package egress

import (
	"sync/atomic"

	"picket/internal/core/receipt"
	"picket/internal/egress/signer"
	"picket/internal/guard"
	"picket/internal/guard/admit"
)

// Receipts signs model requests and verifies them, and records both through a guard.
// A restart or another replica would judge no receipt otherwise for lack of its memory.
type Receipts struct {
	guard           *guard.Guard
	inspector       receipt.Inspector
	remoteInspector receipt.Inspector // for other machines
	signer          signer.Client
	spent           atomic.Int64
	anonymous       perMinute // refusals without a genuine receipt
}

// NewReceipts is called once for a guard, so that its limits hold for all listeners together.
func NewReceipts(g *guard.Guard) *Receipts {
	limits := receipt.Limits{Findings: admit.MaxRemoteFindings, Nested: 16 << 20}
	return &Receipts{guard: g, remoteInspector: receipt.Inspector{Limits: limits}}
}

// Guard is the one that records.
func (r *Receipts) Guard() *guard.Guard { return r.guard }
