package receipt

import "picket/internal/base/hint"

// Limits bound the memory that one body takes. The zero value sets none.
type Limits struct {
	Findings int
	// Nested is for the bytes of JSON within a string, which count again at each layer.
	Nested int
}

// An allowance is what one body has used of the limits.
type allowance struct {
	Limits
	findings, nested int
	refusal          error // wraps [Oversized]
}

func (a *allowance) addFindings(count int) {
	a.findings += count
	if a.Findings > 0 && a.findings > a.Findings {
		a.refusal = hint.Errorf("%w", Oversized).With("The body has more than %d findings.", a.Findings)
	}
}

// addNested takes a negative size when a layer has been read.
func (a *allowance) addNested(size int) {
	a.nested += size
	if a.Nested > 0 && a.nested > a.Nested {
		a.refusal = hint.Errorf("%w", Oversized).With("A string holds more than %d MiB of JSON.", a.Nested>>20)
	}
}
