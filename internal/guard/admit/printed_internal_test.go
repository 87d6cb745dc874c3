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

func TestPrintedPasswords(t *testing.T) {
	secret := "k7" + rand.Text()[:6]
	for _, output := range []string{
		"%s\n",
		"%s\nlogin: someone\n",
		"Key         Value\n---         -----\npassword    %s\n",
		"{\n  \"Name\": \"shop\",\n  \"Value\": \"%s\"\n}\n",
		"data:\n  DB_PASSWORD: %s\n  PORT: 5432\n",
	} {
		got := printedPasswords(Text{Text: strings.ReplaceAll(output, "%s", secret)})
		if !slices.Contains(got, secret) || slices.Contains(got, "5432") {
			t.Errorf("%q: got %q, want the secret", output, got)
		}
	}
	for _, output := range []string{"(no output)", "null\n", "[]\n", "not found\n"} {
		if got := printedPasswords(Text{Text: output}); len(got) > 0 {
			t.Errorf("%q: got %q, want nothing", output, got)
		}
	}
}
