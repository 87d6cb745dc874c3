package admit

import (
	"crypto/rand"
	"slices"
	"strings"
	"testing"
)

func TestPrintedValues(t *testing.T) {
	secret := "k7" + rand.Text()
	for _, output := range []string{
		"%s\n",
		"%s\nlogin: someone at work\n",
		"Key         Value\n---         -----\npassword    %s\n",
		"{\n  \"Name\": \"production/database\",\n  \"Value\": \"%s\"\n}\n",
		`{"SecretString": "{\"password\":\"%s\"}"}`,
		"DB_PASSWORD=\"%s\"\nREGION=europe-west-one\n",
		"│ STRIPE_KEY │ %s │\n│ PORT │ 80 │\n",
	} {
		got := printedValues(Text{Text: strings.ReplaceAll(output, "%s", secret)})
		if !slices.Contains(got, secret) {
			t.Errorf("%q: got %q, want the secret among them", output, got)
		}
	}
	const phrase = "correct horse battery staple"
	if got := printedValues(Text{Text: phrase + "\n"}); !slices.Contains(got, phrase) {
		t.Errorf("got %q, want the passphrase", got)
	}
	for _, text := range []Text{
		{Text: "Error: work/db is not in the password store.\n"},
		{Text: secret, Partial: true},
	} {
		if got := printedValues(text); len(got) > 0 {
			t.Errorf("%q: got %q, want nothing", text.Text, got)
		}
	}
}
