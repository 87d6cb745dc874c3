package linux

import "picket/internal/confine/backend"

// Backends returns the back ends, the best first.
func Backends() []backend.Backend { return []backend.Backend{&bubblewrap{}, &landlockBackend{}} }
