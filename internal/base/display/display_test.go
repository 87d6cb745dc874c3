package display_test

import (
	"testing"
	"time"

	"picket/internal/base/display"
)

func TestText(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ got, want string }{
		"ordinary text": {display.Line("café 日本語 🙂 <b>"), "café 日本語 🙂 <b>"},
		"escape":        {display.Line("\x1b[2Ja"), "<U+001B>[2Ja"},
		"line breaks":   {display.Line("a\r\nb\u2028c\u0085"), "a<U+000D><U+000A>b<U+2028>c<U+0085>"},
		"delete and C1": {display.Line("\x7f\u009b"), "<U+007F><U+009B>"},
		"bidirectional": {display.Line("a\u202eb\u2066"), "a<U+202E>b<U+2066>"},
		"invisible": {display.Line("\u200b\u00a0\u2800\u3164\ufe0f\U000e0041"),
			"<U+200B><U+00A0><U+2800><U+3164><U+FE0F><U+E0041>"},
		"invalid UTF-8":         {display.Line("a\x9b"), "a<U+FFFD>"},
		"block":                 {display.Block("a\nTool: b\r", "| "), "a\n| Tool: b<U+000D>"},
		"at both limits":        {display.Clip("é\né", 3, 2), "é\né"},
		"too many characters":   {display.Clip("ééé", 2, 1), "éé… (clipped: 3 characters in all)"},
		"too many lines":        {display.Clip("a\nb\nc", 100, 2), "a\nb… (clipped: 5 characters in all)"},
		"short enough":          {display.Shorten("ééé", 3) + display.ShortenStart("ééé", 3), "éééééé"},
		"shortened":             {display.Shorten("éaéb", 3), "éa…"},
		"shortened at start":    {display.ShortenStart("aébé", 3), "…bé"},
		"no room":               {display.Shorten("ab", 0) + display.ShortenStart("ab", -1), ""},
		"less than a second":    {display.Duration(250 * time.Millisecond), "250ms"},
		"tens of seconds":       {display.Duration(30 * time.Second), "30s"},
		"rounded minutes":       {display.Duration(10*time.Minute - time.Millisecond), "10m"},
		"hours":                 {display.Duration(2 * time.Hour), "2h"},
		"hours and minutes":     {display.Duration(90 * time.Minute), "1h30m"},
		"one":                   {display.Count(1, "entry"), "1 entry"},
		"none":                  {display.Count(0, "rule"), "0 rules"},
		"plural of a noun in y": {display.Count(2, "entry"), "2 entries"},
	} {
		if test.got != test.want {
			t.Errorf("%s: got %q, want %q", name, test.got, test.want)
		}
	}
}
