package state

import "picket/internal/core/receipt"

var (
	// WireLedgers goes by a digest of the session and its thread.
	WireLedgers = Table[receipt.Ledger]{prefix: "wire/", life: sessionLife}
	// WireUpstreams goes by a digest of the session and its route. It has the base URL that the agent was started with.
	WireUpstreams = Table[string]{prefix: "upstream/", life: sessionLife}
)
