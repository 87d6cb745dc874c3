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
		{"DB", "Server=db;User Id=sa;Password=" + random[:12] + "& x;Encrypt=true", []string{random[:12] + "& x"}},
		{"DB", "Password=" + random + ";Server=db", []string{random}},
		{"DB", "Driver={ODBC 18};PWD={" + random[:12] + ";x};", []string{random[:12] + ";x"}},
		{"DB", `Server=db; Password = "` + random[:12] + `;x"`, []string{random[:12] + ";x"}},
		{"DB", "host=db password=" + random + " sslmode=require", []string{random}},
		{"DB", "cache:6380,password=" + random + ",ssl=True", []string{random}},
		{"DB", "jdbc:mysql://db/shop?user=app&password=" + random + "%21&ssl=true", []string{random + "!"}},
		{"DB", "jdbc:sqlserver://db:1433;password=" + random, []string{random}},
		{"DB", "jdbc:postgresql://app:" + random + "@a,b/shop", []string{random}},
		{"DB", "jdbc:oracle:thin:app/" + random + "@db:1521/shop", []string{random}},
		{"DB", "app:" + random + "@tcp(db:3306)/shop", []string{random}},
		{"JAVA_OPTS", "-Xmx1g -Ddb.password=" + random + " -server", []string{random}},
		{
			"CONFIG", `{"db": [{"password": "` + random + `\u0021", "build": "b` + random + `"}]}`,
			[]string{random + "!"},
		},
		{"CONFIG", `{"db": "Server=db;Password=` + random + `"}`, []string{random}},
		{"CONFIG", `{'password': '` + random + `'}`, []string{random}},
		{"API_KEYS", `{"ann": "` + random + `", "note": "rotated-2024-03"}`, []string{random}},
		{"API_KEYS", `["a", "` + random + `"]`, []string{random}},
		{"API_KEYS", random[:12] + ", " + random, []string{random[:12] + ", " + random, random[:12], random}},
		{"API_TOKEN", "Bearer " + random, []string{"Bearer " + random, random}},
		{"DB_PASSWORD", "${DB_PASSWORD:-" + random + "}", []string{random}},
		{"DB_PASSWORD", "${A:-${B-" + random + "}}", []string{random}},
		{"DB", "postgres://app:${P:-" + random + "}@db/shop", []string{random}},
		{"", `: "${DB_PASSWORD:=` + random + `}"`, []string{random}},
		{"", "export A=b DB_PASSWORD=" + random + " C=d", []string{random}},
		{"", `DB="Server=db;Password=` + random + `" # live`, []string{random}},
		{"DB", "mongodb://db/shop?authMechanism=SCRAM-SHA-256&appName=" + random, nil},
		{"PUBLIC_KEYS", "a," + random, nil},
		{"BUILD", "${BUILD_ID:-" + random + "}", nil},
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
		slices.Sort(c.want)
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
				base64.StdEncoding.EncodeToString([]byte(value)),
				base64.StdEncoding.EncodeToString([]byte(value + "\n")),
			} {
				checkMarked(t, s, strings.Repeat("x", pad)+"«"+form+"»")
			}
			for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
				text := encoding.EncodeToString([]byte(strings.Repeat("x", pad) + value + " and more"))
				_, findings := redact(t, s, text)
				shortest := len(value)*4/3 - 2
				if len(findings) != 1 || !findings[0].Known || findings[0].End-findings[0].Start < shortest {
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
