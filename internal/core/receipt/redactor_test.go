package receipt_test

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"picket/internal/base/strictjson"
	"picket/internal/core/receipt"
	"picket/internal/core/scan"
	"picket/internal/testkit/scantest"
)

// A dialogue is one conversation, and the daemon that redacts it.
type dialogue struct {
	*testing.T
	redactor *receipt.Redactor
	scanner  *scan.Scanner
	stored   []byte
}

func newDialogue(t *testing.T) *dialogue {
	t.Parallel()
	return &dialogue{T: t, redactor: &receipt.Redactor{}, scanner: newScanner(t), stored: []byte("{}")}
}

func (d *dialogue) restart() {
	d.redactor = &receipt.Redactor{}
	d.scanner = newScanner(d)
}

func (d *dialogue) redact(body string) receipt.Redacted {
	d.Helper()
	var ledger receipt.Ledger
	must(d.T, strictjson.Unmarshal(d.stored, &ledger))
	digest := func(parts ...[]byte) string { return fmt.Sprintf("%x", sha256.Sum256(bytes.Join(parts, nil))) }
	conversation := receipt.Conversation{ID: "c", Scanner: d.scanner, Ledger: &ledger, Digest: digest}
	redacted, err := d.redactor.Redact(conversation, []byte(body))
	must(d.T, err)
	if redacted.LedgerChanged {
		d.stored, err = strictjson.Marshal(ledger)
		must(d.T, err)
	}
	return redacted
}

func messages(all ...string) string { return `{ "messages" : [` + strings.Join(all, " , ") + `] }` }

func said(text string) string { return `{"role":"user","content":"` + text + `"}` }

func thought(signature string) string {
	block := `{"type":"thinking","thinking":"so","signature":"` + signature + `"}`
	return `{"content":[` + block + `,{"type":"text","text":"a"}]}`
}

func TestOnlyTheStringWithAFindingIsRewrittenAndReportedOnce(t *testing.T) {
	d := newDialogue(t)
	token := scantest.Token("github-token")
	hidden, _, err := d.scanner.Redact(token)
	must(t, err)
	history := []string{said(`caf\u00e9 \/`), said("use " + token)}
	for turn := range 4 {
		if turn == 2 {
			d.restart()
		}
		body := messages(history...)
		redacted := d.redact(body)
		if string(redacted.Body) != strings.ReplaceAll(body, token, hidden) || (len(redacted.New) == 1) != (turn == 0) {
			t.Errorf("turn %d: got %s and %v", turn, redacted.Body, redacted.New)
		}
		history = append([]string{said("first")}, append(history, thought("c2ln"))...)
	}
	if bytes.Contains(d.stored, []byte(token[4:12])) {
		t.Errorf("the ledger holds the token: %s", d.stored)
	}
}

func TestAValueThatBecomesKnownSpoilsOnlyTheReasoningThatSawIt(t *testing.T) {
	d := newDialogue(t)
	value := rand.Text()
	history := []string{said("hello"), thought("before"), said("it is " + value), thought("between")}
	if redacted := d.redact(messages(history...)); redacted.Body != nil {
		t.Fatalf("got %s", redacted.Body)
	}
	d.scanner = d.scanner.WithKnown([]string{value})
	d.redact(messages(history...))
	body := messages(append(history, said("more"), thought("after"))...)
	sent := string(d.redact(body).Body)
	keepsOthers := strings.Contains(sent, "before") && strings.Contains(sent, "after")
	if strings.Contains(sent, value) || strings.Contains(sent, "between") || !keepsOthers {
		t.Errorf("got %s", sent)
	}
	d.restart() // which knows the value no more
	if again := string(d.redact(body).Body); again != sent {
		t.Errorf("got %s, and before that %s", again, sent)
	}
}

func TestTheModelKeepsWhatItMadeUp(t *testing.T) {
	d := newDialogue(t)
	token := scantest.Token("github-token")
	calls := []string{
		messages(`{"content":[{"type":"tool_use","input":{"command":"login ` + token + `"}}]}`),
		`{"input":[{"type":"function_call","arguments":"{\"cmd\":\"login ` + token + `\"}"}]}`,
	}
	for _, body := range calls {
		if sent := d.redact(body).Body; sent != nil {
			t.Errorf("got %s", sent)
		}
	}
	d.scanner = d.scanner.WithKnown([]string{token})
	for _, body := range calls {
		if sent := d.redact(body).Body; sent == nil || bytes.Contains(sent, []byte(token)) {
			t.Errorf("got %s for a known value", sent)
		}
	}
}

func TestADeniedFindingIsRefusedOnEveryTurn(t *testing.T) {
	d := newDialogue(t)
	for range 2 {
		if denied := d.redact(messages(said("FORBIDDEN-1"))).Denied; denied == nil || denied.Detector != "forbidden" {
			t.Errorf("got %v", denied)
		}
	}
}
