package scan

import (
	"fmt"
	"regexp"
	"strings"
)

// A Marker is text that is no secret, but that something on the way to the model
// will not let pass. It is found as it is, and with any of its bytes percent-encoded.
type Marker struct{ ID, Text string }

func (m Marker) detectors() []*custom {
	var pattern strings.Builder
	for _, b := range []byte(m.Text) {
		fmt.Fprintf(&pattern, `(?:\x%02x|%%(?i:%02[1]x))`, b)
	}
	own := identity{id: m.ID, rank: rankCustom}
	// Apart, each has a literal that spares most lines the expression.
	return []*custom{
		{identity: own, re: regexp.MustCompile(regexp.QuoteMeta(m.Text)), literal: m.Text},
		{identity: own, re: regexp.MustCompile(pattern.String()), literal: "%"},
	}
}
