package egress_test

import (
	"strings"
	"testing"

	"picket/internal/core/receipt"
	"picket/internal/testkit/scantest"
)

func TestSecretBetweenColourCodesIsNotSigned(t *testing.T) {
	r := newReceiptRig(t, "")
	secret := scantest.Token("github-token")
	body := `{"input":"\u001b[31m` + secret[:4] + `\u001b[0m` + secret[4:] + `"}`
	if signed := r.sign(body, false); signed.Reason != receipt.NotClean {
		t.Errorf("got %+v, want a refusal", signed)
	}
	signed := r.sign(body, true)
	if !strings.Contains(string(signed.Body), `"[SECRET:github-token:`) {
		t.Errorf("got the body %s, want a placeholder in it", signed.Body)
	}
	r.wantVerified(r.presented(signed.Receipt, string(signed.Body)), nil)
}
