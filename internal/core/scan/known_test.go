package scan_test

import (
	"encoding/base64"
	"encoding/hex"
	"net/url"
	"slices"
	"strings"
	"testing"

	"picket/internal/core/scan"
)

func TestKnownValues(t *testing.T) {
	random := randomText(seeded(), 16)
	for _, c := range []struct {
		name, value string
		want        []string
	}{
		{"API_TOKEN", random, []string{random}},
		{"\ufeffdb_password", " " + random + "\r", []string{random}},
		{"openai_key", random, []string{random}},
		{"GITHUB_PAT", random, []string{random}},
		{"AWS_SECRET_ACCESS_KEY", "/" + random + "/x", []string{"/" + random + "/x"}},
		{"DATABASE_URL", "postgres://app:" + random + "%21@db/shop", []string{random + "!"}},
		{"API_TOKEN", random[:11], nil},
		{"BUILD_ID", random, nil},
		{"SSH_AUTH_SOCK", "/tmp/ssh-" + random + "/agent.1", nil},
		{"PWD", "/tmp/" + random, nil},
		{"PWD", "/" + random, nil},
		{"GOOGLE_APPLICATION_CREDENTIALS", "keys/app-1.json", nil},
		{"S3_KEY", "uploads/2024/report.pdf", nil},
		{"JWT_TOKEN_EXPIRY", "86400000000000", nil},
		{"SECRET", "change this in production", nil},
		{"SECRET", "development-only", nil},
		{"SECRET", "${OTHER_SECRET_2}", nil},
		{"AUTH", "https://id.test/oauth2/v1", nil},
		{"DATABASE_URL", "postgres://postgres:postgres@db/shop", nil},
	} {
		if got := scan.KnownValues(map[string]string{c.name: c.value}); !slices.Equal(got, c.want) {
			t.Errorf("%s=%s: got %q, want %q", c.name, c.value, got, c.want)
		}
	}
}

func TestKnownValuesAreFoundEncoded(t *testing.T) {
	r := seeded()
	base := newScanner(t, scan.Config{})
	for _, value := range []string{randomText(r, 12), randomText(r, 9) + `/?> "é~~~`} {
		s := base.WithKnown([]string{value})
		for pad := range 8 {
			for _, form := range []string{
				value, jsonEscaped(value), url.QueryEscape(value), url.PathEscape(value),
				hex.EncodeToString([]byte(value)), strings.ToUpper(hex.EncodeToString([]byte(value))),
				base64.StdEncoding.EncodeToString([]byte(value)), base64.StdEncoding.EncodeToString([]byte(value + "\n")),
			} {
				checkMarked(t, s, strings.Repeat("x", pad)+"«"+form+"»")
			}
			for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
				text := encoding.EncodeToString([]byte(strings.Repeat("x", pad) + value + " and more"))
				if _, findings := redact(t, s, text); len(findings) != 1 || !findings[0].Known || findings[0].End-findings[0].Start < len(value)*4/3-2 {
					t.Errorf("base64 after %d bytes: got %v", pad, findings)
				}
			}
		}
		checkMarked(t, s, value[1:]+" "+value[:len(value)-1])
		checkMarked(t, base, value)
	}
}

func TestKnownValueInWrappedBase64(t *testing.T) {
	value := randomText(seeded(), 140)
	encoded := base64.StdEncoding.EncodeToString([]byte(value + "\n"))
	text := encoded[:76] + "\n" + encoded[76:152] + "\n" + encoded[152:] + "\n"
	admitted, findings := redact(t, newScanner(t, scan.Config{}).WithKnown([]string{value}), text)
	for _, f := range findings {
		admitted = strings.Replace(admitted, f.Placeholder, "", 1)
	}
	if left := strings.ReplaceAll(admitted, "\n", ""); len(left) > 2 {
		t.Errorf("%q is left", left)
	}
}
