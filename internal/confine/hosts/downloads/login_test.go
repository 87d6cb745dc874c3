package downloads

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"

	"picket/internal/confine/withhold"
)

func TestALoginIsAddedForItsIndexOnly(t *testing.T) {
	r := newRig(t)
	token := rand.Text() + "7x"
	r.write(".npmrc", "registry=https://r.test/npm/\n//r.test/npm/:_authToken=${NPM_TOKEN}\n")
	r.start(texts{"NPM_TOKEN": token})
	for _, test := range []struct{ address, sent, want string }{
		{"https://r.test/npm/a", "", "Bearer " + token},
		{"https://r.test/npm/a", "Bearer withheld", "Bearer " + token},
		{"https://r.test/npm/a", "Bearer " + token, "Bearer " + token},
		{"https://r.test/npm/a", "Bearer own", "Bearer own"},
		{"https://r.test/files/a-1.0.0.tgz", "", "Bearer " + token},
		{"https://r.test/api/repositories/a/archive.zip", "", ""},
		{"https://r.test/npm-other/a", "", ""},
		{"http://r.test/npm/a", "", ""},
		{"https://other.test/npm/a", "", ""},
	} {
		arrived, _ := r.passes("GET "+test.address, "", "Authorization: "+test.sent)
		if got := arrived.Header.Get("Authorization"); got != test.want {
			t.Errorf("%+v: got %q", test, got)
		}
	}
	if !r.proxy.Intercepts("r.test", 443) || r.proxy.Intercepts("other.test", 443) {
		t.Error("the wrong host is intercepted")
	}
}

func TestAnIndexCannotHandItsLoginOver(t *testing.T) {
	r := newRig(t)
	password := rand.Text()
	token := "a1" + rand.Text() + "B2"
	r.mux.HandleFunc("r.test/"+token+"/", func(out http.ResponseWriter, request *http.Request) {
		_, got, _ := request.BasicAuth()
		out.Header().Set("Set-Cookie", "session=1")
		out.Header().Set("Link", request.URL.Path)
		out.Header().Set("Content-Encoding", "gzip")
		fmt.Fprint(out, packed(fmt.Sprintln("yours:", got, request.Header.Get("Authorization"), request.URL.Path)))
	})
	r.start(texts{"PIP_INDEX_URL": "https://me:" + password + "@r.test/" + token + "/simple"})
	arrived, text := r.passes("GET https://r.test/"+withhold.StandIn(token)+"/settings/a-1.tgz", "")
	for _, secret := range []string{password, token, arrived.Header.Get("Authorization"), "session="} {
		if strings.Contains(text, secret) {
			t.Errorf("%q is in %q", secret, text)
		}
	}
	if !strings.Contains(text, "yours: "+withhold.StandIn(password)) {
		t.Errorf("got %q", text)
	}
}

func TestASecretIsMaskedAcrossReads(t *testing.T) {
	source := io.NopCloser(iotest.OneByteReader(strings.NewReader("a-long-secret, a-long-secre, a-long-secret")))
	body := &maskingBody{ReadCloser: source, secrets: []string{"a-long-secret"}}
	if err := iotest.TestReader(body, []byte("withheldwithh, a-long-secre, withheldwithh")); err != nil {
		t.Error(err)
	}
}

func TestAnIndexThatOnlyTheCommandNamesGetsItsLoginFromNetrc(t *testing.T) {
	r := newRig(t)
	r.write(".netrc", "machine r.test login me password pw\n")
	r.mux.HandleFunc("r.test/", func(out http.ResponseWriter, request *http.Request) {
		if _, password, _ := request.BasicAuth(); password != "pw" {
			out.WriteHeader(http.StatusUnauthorized)
		}
	})
	r.start(nil)
	r.passes("GET https://r.test/simple/six/", "")
	if other := r.send("GET https://r.test/api/user", ""); other.status != http.StatusUnauthorized {
		t.Errorf("the login opens more than packages: %+v", other)
	}
}
