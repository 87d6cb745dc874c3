package downloads

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"
)

func TestAHostIsVerifiedAsItsClientWould(t *testing.T) {
	r := newRig(t)
	root := r.command.Env["SSL_CERT_FILE"]
	r.start(texts{"SSL_CERT_FILE": ""})
	result := r.send("GET https://r.test/", "")
	notes := fmt.Sprint(r.proxy.Notes())
	if result.status != http.StatusBadGateway || result.arrived != nil || !strings.Contains(notes, "SSL_CERT_FILE") {
		t.Errorf("a stranger's certificate: %+v, notes %s", result, notes)
	}
	r.start(texts{"PIP_TRUSTED_HOST": "r.test"})
	r.passes("GET https://r.test/", "")

	r.write(".npmrc", "cafile="+root+"\n")
	equipped := r.start(texts{"PIP_TRUSTED_HOST": ""})
	r.passes("GET https://r.test/", "")
	bundle, err := os.ReadFile(equipped.Provided["npm_config_cafile"])
	if err != nil || !strings.Contains(string(bundle), r.network.Root) {
		t.Errorf("npm loses the user's root: %v", err)
	}
}

func TestTheAuthorityIsOneSessionsOnly(t *testing.T) {
	r := newRig(t)
	r.write("root.pem", r.network.Root+"-----BEGIN PRIVATE KEY-----\n-----END PRIVATE KEY-----\n")
	folder := r.start(nil).Shown[0].Path
	files, err := os.ReadDir(folder)
	r.must(err)
	for _, file := range files {
		if text, _ := os.ReadFile(folder + "/" + file.Name()); strings.Contains(string(text), "PRIVATE") {
			t.Errorf("%s holds a key", file.Name())
		}
	}
	earlier := r.client
	r.session.Close()
	if _, err := os.Stat(folder); err == nil {
		t.Error("the files outlast the session")
	}
	r.start(nil)
	if response, err := earlier.Get("https://r.test/"); err == nil {
		response.Body.Close()
		t.Error("one session trusts another's authority")
	}
}

func TestAConnectionThatBringsNoRequestAsks(t *testing.T) {
	r := newRig(t)
	r.start(nil)
	wantQuestion := func(want string) {
		t.Helper()
		r.served.Wait()
		got := ""
		for _, question := range r.take().questions {
			got += question.Upload
		}
		if got != want {
			t.Errorf("got the question %q, want %q", got, want)
		}
	}
	conn, err := r.dial(t.Context(), "tcp", "r.test:443")
	r.must(err)
	conn.Close()
	wantQuestion("")

	conn, err = r.dial(t.Context(), "tcp", "r.test:443")
	r.must(err)
	fmt.Fprint(conn, "SSH-2.0-client\r\n")
	wantQuestion(otherProtocol)
	conn.Close()

	// A client that hangs up without a word is asked about only if its command fails, or it tries again.
	hangUp := func(host string) {
		conn, err := r.dial(t.Context(), "tcp", host+":443")
		r.must(err)
		_, err = conn.Write([]byte{tlsHandshake})
		r.must(err)
		conn.Close()
	}
	hangUp("r.test")
	wantQuestion("")
	r.proxy.AfterFailure(t.Context())
	wantQuestion(ownTLS)
	hangUp("other.test")
	wantQuestion("")
	hangUp("other.test")
	wantQuestion(ownTLS)

	r.allows = true
	conn, err = r.dial(t.Context(), "tcp", "r.test:443")
	r.must(err)
	if tls.Client(conn, &tls.Config{ServerName: "r.test"}).Handshake() == nil {
		t.Fatal("the system trusts the authority")
	}
	conn.Close()
	wantQuestion(ownTLS)
	if notes := fmt.Sprint(r.proxy.Notes()); !strings.Contains(notes, "run the command again") {
		t.Errorf("got the notes %s", notes)
	}
}

func TestAClientsOwnProxyIsNoWayAround(t *testing.T) {
	r := newRig(t)
	r.write(".npmrc", "registry=https://r.test/\nhttps-proxy="+r.network.Proxy+"\n")
	r.start(texts{"all_proxy": ""})
	proxy, err := url.Parse(r.network.Proxy)
	r.must(err)
	r.client.Transport.(*http.Transport).Proxy = http.ProxyURL(proxy)
	r.passes("GET https://r.test/a", "")
	r.passes("GET http://r.test/a", "")
	r.asks("PUT", "PUT https://r.test/a", "")
	r.asks("other.test", "GET http://other.test/a", "")
	if response, err := r.client.Get("https://other.test/"); err == nil {
		response.Body.Close()
		t.Error("a tunnel leads to a host that was declined")
	}
}
