package filter

import (
	"fmt"
	"strings"
	"testing"
)

func TestAHostIsJudgedInOneSpelling(t *testing.T) {
	for text, want := range map[string]string{
		"Good.EXAMPLE.":          "good.example",
		"app.localhost":          "localhost",
		"localhost.evil.example": "localhost.evil.example",
		"::ffff:192.0.2.1":       "192.0.2.1",
		"fe80::1%eth0":           "fe80::1",
		"two..dots":              "",
		"a\x1b[2J.example":       "",
		"good.example@evil":      "",
		strings.Repeat("a", 254): "",
	} {
		if got := normalHost(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestAnAddressThatIsUsedAgainStandsForItsNewName(t *testing.T) {
	var n names
	first := n.addressOf("first.example")
	for i := range standIns - 2 {
		if n.addressOf(fmt.Sprint(i, ".example")) == ownProxy().Addr() {
			t.Fatal("a name has the proxy's address")
		}
	}
	if got := n.hostAt(first); got != "first.example" {
		t.Fatalf("got %q before the addresses ran out", got)
	}
	n.addressOf("last.example")
	if got := n.hostAt(first); got != "last.example" {
		t.Errorf("got %q", got)
	}
	if n.addressOf("first.example") == first {
		t.Error("two names have one address")
	}
}
