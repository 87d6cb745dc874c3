package scan_test

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"picket/internal/core/scan"
)

func TestEscapedPlaceholders(t *testing.T) {
	const plain = "[SECRET:assigned-secret:a50ab0]"
	each := func(format string) string {
		var spelled strings.Builder
		for _, c := range plain {
			fmt.Fprintf(&spelled, format, c)
		}
		return spelled.String()
	}
	s := newScanner(t, scan.Config{Sets: []string{"secrets", "example"}})
	for _, text := range []string{
		regexp.QuoteMeta(plain), regexp.QuoteMeta(regexp.QuoteMeta(plain)),
		url.QueryEscape(plain), url.QueryEscape(url.QueryEscape(plain)),
		each(`\%c`), each(`'%c'`), each(`[%c]`), each(`\x%02x`), each(`\\x%02X`), each(`\u%04x`), each(`\U%08x`),
		each(`\u{%x}`), each(`\x{%x}`), each(`\%o`), each(`\%03o`), each(`\0%03o`), each(`\o%03o`), each(`%%%02x`),
		each(`&#%d;`), each(`&#x%x;`),
		`sed -i 's/x/[[]SECRET:assigned-secret:a50ab0[]]/' f`,
		`'[SEC''RET:assigned'-"secret":a50'ab0]'`,
		`$'\x5bSECRET\x3aassigned\55secret\u003aa50ab0\x5d'`,
		"cat <<EOF\n[SECRET:assig\\\nned-secret:a50ab0]\nEOF",
		`"[SECRET:" + f"assigned-secret:".concat("a50ab0]")`,
		`printf '[SECRET:%s:%s]' assigned-secret a50ab0`,
		`&lbrack;SECRET&colon;assigned-secret&colon;a50ab0&rbrack;`,
		plain + ` \[SECRET:assigned-secret:a50ab0\]`,
	} {
		if got := s.EscapedPlaceholders(text); !slices.Contains(got, plain) {
			t.Errorf("%s: got %q", text, got)
		}
	}
	for _, text := range []string{`\[EMAIL\]`, `'[EM''AIL]'`, `"[" + "EMAIL]"`, `\u005bEMAIL\x5d`} {
		if got := s.EscapedPlaceholders(text); !slices.Equal(got, []string{"[EMAIL]"}) {
			t.Errorf("%s: got %q", text, got)
		}
	}
	for _, text := range []string{
		plain, "[EMAIL]", `env["EMAIL"]`, "grep -rn SECRET .", `grep '\[SECRET:' a50ab0.log`,
		`rg '\[SECRET:assigned-secret:[0-9a-f]{6}\]'`, `100% \`, `\u{ffffffff}%`,
	} {
		if got := s.EscapedPlaceholders(text); got != nil {
			t.Errorf("%s: got %q, want none", text, got)
		}
	}
}
