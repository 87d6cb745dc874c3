package policy_test

import (
	"strings"
	"testing"
)

const (
	aServer  = "[server]\nlisten = ':8443'\ncert_file = 'c'\nkey_file = 'k'\n"
	aGateway = "[openshell]\ngateway_id = 'g'\ngateway_key_file = 'g.pem'\n"
	aSigner  = "[signer]\nurl = 'https://example.com'\ntoken_file = 't'\n"
)

func TestServerAndSignerKeysAreChecked(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		strings.Replace(aServer, ":8443", "8443", 1):        ":2:1: listen is not",
		"[server]\nlisten = ':1'":                           "no certificate",
		aServer + "rate = 0":                                ":5:1: rate is out of range",
		aServer + "max_held_mib = 63":                       ":5:1: max_held_mib is out of range",
		aServer + "max_request_mib = 65":                    ":5:1: max_request_mib is out of range",
		aServer + "drain = 'soon'":                          ":5:1: ",
		aGateway:                                            "needs a [server]",
		aServer + "[openshell]":                             "needs gateway_id",
		aServer + aGateway + "name = 'openshell/x'":         ":8:1: this cannot be the name",
		aServer + aGateway + "name = 'picket-egress'":       ":8:1: this cannot be the name",
		strings.Replace(aSigner, "https", "http", 1):        ":2:1: url is not the HTTPS address",
		strings.Replace(aSigner, "token_file = 't'", "", 1): "no token_file",
		aSigner + "verifier = 'none'":                       ":4:1: verifier cannot be",
		aSigner + "proxy = 'http://me:pw@example.com'":      ":4:1: proxy is not",
		aSigner + aServer:                                   "signs for itself",
		aSigner + oneProvider:                               "the server knows the upstream",
		aSigner + "verifier = 'openshell'\n" + oneProvider:  "is not kept here",
	} {
		if got := loadEgress(t, text, "").Files[0].Problem; !strings.Contains(got, want) {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestEvenATrustedProjectNamesNoServer(t *testing.T) {
	t.Parallel()
	p := loadEgress(t, "", aServer+aGateway+aSigner)
	if p.Egress.Signer != nil || p.Egress.Server.Listen != "" || len(p.Files[1].Ignored) != 3 {
		t.Errorf("got %+v, and %+v", p.Egress, p.Files[1])
	}
}
