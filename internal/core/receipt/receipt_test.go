package receipt_test

import (
	"cmp"
	"crypto/ed25519"
	"encoding/hex"
	"errors"
	"net/textproto"
	"net/url"
	"os"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/core/receipt"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// The vectors were made with Node's crypto module, not with this package.
func TestVectors(t *testing.T) {
	t.Parallel()
	var file struct {
		Seed      string           `json:"seed"`
		PublicKey string           `json:"publicKey"`
		Claims    receipt.Claims   `json:"claims"`
		Base      jsontext.Value   `json:"base"`
		Cases     []jsontext.Value `json:"cases"`
	}
	data, err := os.ReadFile("testdata/vectors.json")
	must(t, err)
	must(t, json.Unmarshal(data, &file, json.RejectUnknownMembers(true)))
	seed, badSeed := hex.DecodeString(file.Seed)
	public, badKey := hex.DecodeString(file.PublicKey)
	must(t, errors.Join(badSeed, badKey))
	signed, err := receipt.Sign(ed25519.NewKeyFromSeed(seed), file.Claims)
	must(t, err)
	if len(file.Cases) == 0 {
		t.Fatal("there are no vectors")
	}
	for _, changes := range file.Cases {
		var c struct {
			Name     string          `json:"name"`
			Want     receipt.Reason  `json:"want"`
			Receipts []string        `json:"receipts"`
			Now      int64           `json:"now"`
			Context  receipt.Context `json:"context"`
			Body     string          `json:"body"`
		}
		must(t, json.Unmarshal(file.Base, &c, json.RejectUnknownMembers(true)))
		if c.Receipts[0] != signed {
			t.Fatalf("signed %s, want %s", signed, c.Receipts[0])
		}
		must(t, json.Unmarshal(changes, &c, json.RejectUnknownMembers(true)))
		claims, err := receipt.Open(c.Receipts, receipt.Keys{receipt.KeyID(public): public}, time.Unix(c.Now, 0))
		if got, _ := errors.AsType[receipt.Reason](cmp.Or(err, claims.Covers(c.Context),
			claims.CoversBody([]byte(c.Body)))); got != c.Want {
			t.Errorf("%s: got %q, want %q", c.Name, got, c.Want)
		}
	}
}

func TestRoute(t *testing.T) {
	t.Parallel()
	for path, want := range map[string]receipt.API{
		"/v1/chat/completions":                           receipt.OpenAI,
		"/v1/responses":                                  receipt.OpenAI,
		"/v1/messages?beta=true":                         receipt.Anthropic,
		"/v1beta/models/m:streamGenerateContent?alt=sse": receipt.Google,
		"/v1/files":                                      "",
		"/v1/keys?/responses":                            "",
		"/v1/../admin/responses":                         "",
		"/v1/%2e%2e/admin/responses":                     "",
		"/v1/keys;/responses":                            "",
		"/v1/keys%3f/responses":                          "",
		"/v1//responses":                                 "",
		"/v1/%252e%252e/responses":                       "",
	} {
		target, err := url.Parse("https://example.com" + path)
		must(t, err)
		if got, err := receipt.Route(target); got != want || (err == nil) != (want != "") {
			t.Errorf("%s: got %q, %v; want %q", path, got, err, want)
		}
	}
}

func TestCheckHeader(t *testing.T) {
	t.Parallel()
	plain := []string{"application/json"}
	for _, test := range []struct {
		header textproto.MIMEHeader
		want   error
	}{
		{textproto.MIMEHeader{"Content-Type": plain}, nil},
		{textproto.MIMEHeader{"Content-Type": {"Application/JSON; charset=UTF-8"}}, nil},
		{textproto.MIMEHeader{}, receipt.Uninspectable},
		{textproto.MIMEHeader{"Content-Type": {"application/json; charset=utf-7"}}, receipt.Uninspectable},
		{textproto.MIMEHeader{"Content-Type": {"application/json", "text/plain"}}, receipt.Uninspectable},
		{textproto.MIMEHeader{"Content-Type": plain, "Content-Encoding": {"zstd"}}, receipt.Uninspectable},
		{textproto.MIMEHeader{"Content-Type": plain, "Upgrade": {"websocket"}}, receipt.Uninspectable},
	} {
		if got := receipt.CheckHeader(test.header); !errors.Is(got, test.want) {
			t.Errorf("%v: got %v, want %v", test.header, got, test.want)
		}
	}
}

// Only the very text that was signed opens.
func FuzzOpen(f *testing.F) {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	public := key.Public().(ed25519.PublicKey)
	signed, err := receipt.Sign(key, receipt.Claims{
		Key:     receipt.KeyID(public),
		ID:      "a",
		Issued:  100,
		Expires: 160,
		Body:    receipt.Digest(nil),
	})
	must(f, err)
	f.Add(signed)
	f.Add(signed + "=")
	f.Fuzz(func(t *testing.T, token string) {
		_, err := receipt.Open([]string{token}, receipt.Keys{receipt.KeyID(public): public}, time.Unix(130, 0))
		if _, named := errors.AsType[receipt.Reason](err); named == (token == signed) {
			t.Errorf("got %v", err)
		}
	})
}
