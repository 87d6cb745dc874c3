package scan_test

import (
	"fmt"
	"strings"
	"testing"

	"picket/internal/core/scan"
)

// Walking down from each of these values would spend the work budget.
func TestValuesThatHoldASecretsNameStartNoWalkOfTheirOwn(t *testing.T) {
	const rows = 3000
	s, r := newScanner(t, scan.Config{}), seeded()
	for header, before := range map[string]string{"id,password": "7,", "passwords:": ""} {
		var text strings.Builder
		fmt.Fprintln(&text, header)
		for range rows {
			fmt.Fprintf(&text, "%sXk3%s9Pwd\n", before, randomText(r, 30))
		}
		if findings, err := s.Scan(text.String()); len(findings) != rows || err != nil {
			t.Errorf("%s: got %d findings, %v, want %d", header, len(findings), err, rows)
		}
	}
}
