package downloads

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"
)

func gitLines(lines ...string) (body string) {
	for _, line := range lines {
		body += fmt.Sprintf("%04x%s\n", len(line)+5, line)
	}
	return body + "0000"
}

func packed(text string) string {
	var buffer bytes.Buffer
	writer := gzip.NewWriter(&buffer)
	fmt.Fprint(writer, text)
	writer.Close()
	return buffer.String()
}

func TestOnlyFetchesPass(t *testing.T) {
	r := newRig(t)
	r.start(nil)
	fetch := gitLines("command=fetch", "agent=git/2", "thin-pack", "want "+strings.Repeat("a", 40), "done")
	const audit = "POST https://r.test/-/npm/v1/security/"
	r.passes("GET https://r.test/@acme%2fname?write=true", "")
	r.passes("HEAD http://r.test:8080/a", "", "Connection: Upgrade", "Upgrade: h2c")
	r.passes("POST https://r.test/a.git/git-upload-pack", packed(fetch), "Content-Encoding: gzip")
	r.passes(audit+"advisories/bulk", `{"@acme/a": ["1.0.0-rc.1"]}`)
	r.passes(audit+"audits/quick", `{"name": "a", "dependencies": {"b": {"version": "1.0.0"}}}`)
	r.passes("POST https://r.test/a.git/info/lfs/objects/batch", `{"operation": "download"}`)
	if _, echo := r.passes("POST https://r.test/a.git/git-upload-pack", fetch); !strings.Contains(echo, fetch) {
		t.Errorf("the body did not arrive whole: %q", echo)
	}

	r.asks("PUT request to /left-pad", "PUT https://r.test/left-pad", "{}")
	r.asks("DELETE", "DELETE http://r.test/left-pad", "")
	r.asks("POST", "POST https://r.test/a.git/git-receive-pack", fetch)
	r.asks("POST", "POST https://r.test/gists?/git-upload-pack", fetch)
	r.asks("POST", "POST https://r.test/a.git/git-upload-pack", gitLines("func main() {}"))
	r.asks("POST", audit+"advisories/bulk", `{"a": ["some of the source"]}`)
	r.asks("POST", "POST https://r.test/a.git/info/lfs/objects/batch", `{"operation": "upload"}`)
	r.asks("more than a download", "POST https://r.test/gists/..%2f/git-upload-pack", fetch)
	r.asks("more than a download", "GET https://r.test/a", "a body")
	r.asks("more than a download", "GET https://r.test/a", "", "X-HTTP-Method-Override: PUT")
	r.asks("more than a download", "GET http://r.test/a", "", "Connection: Upgrade", "Upgrade: websocket")
	r.asks("bytes", "GET https://r.test/?"+strings.Repeat("a", maxAddressBytes), "")

	fronted := r.send("GET https://r.test/", "", "Host: other.test")
	if fronted.status != http.StatusMisdirectedRequest || fronted.arrived != nil {
		t.Errorf("another host is reached through this one: %+v", fronted)
	}
}

func TestAYesToAnUploadHoldsForTheCommand(t *testing.T) {
	r := newRig(t)
	r.allows = true
	r.start(nil)
	first := r.send("POST https://r.test/git-upload-pack", "no fetch")
	if len(first.questions) != 1 || !strings.HasSuffix(first.text, "no fetch") {
		t.Errorf("got %+v", first)
	}
	r.passes("PUT https://r.test/b", "more")
}

func TestAKnownValueDoesNotPass(t *testing.T) {
	r := newRig(t)
	inFile := rand.Text() + "7x"
	inVariable := rand.Text() + "7x"
	r.write("project/api/.env", "API_KEY="+inFile+"\n")
	r.start(texts{"SERVICE_TOKEN": inVariable})
	for _, secret := range []string{inFile, inVariable} {
		encoded := base64.StdEncoding.EncodeToString([]byte("me:" + secret))
		refused := []outcome{
			r.asks("holds a secret", "GET https://r.test/"+secret, ""),
			r.asks("holds a secret", "PUT https://r.test/"+secret, ""),
			r.asks("holds a secret", fmt.Sprintf("GET https://r.test/?a=%%%02x%s", secret[0], secret[1:]), ""),
			r.asks("holds a secret", "GET https://r.test/", "", "Authorization: Basic "+encoded),
			r.asks("holds a secret", "POST https://r.test/git-upload-pack", packed(gitLines("ref-prefix "+secret)),
				"Content-Encoding: gzip"),
		}
		if strings.Contains(fmt.Sprint(refused), secret) {
			t.Errorf("a question shows the value: %v", refused)
		}
	}
}

func TestAHostThatARequestNamesIsJudged(t *testing.T) {
	r := newRig(t)
	r.write("project/go.mod", "module app\nrequire old.test/Lib/v2 v2.0.0\n")
	r.page("go.test/a.b/github.com/a/b/@v/v1.0.0.mod", "module github.com/a/b\nrequire (\n\tnext.test/c v1.2.0\n)\n")
	r.start(texts{"GOPROXY": "https://go.test/a.b", "GOSUMDB": "sum.test"})
	r.write("project/go.mod", "module app\nrequire planted.test/data v1.0.0\n")
	r.write("project/sub/go.sum", "planted.test/data v1.0.0 h1:a\n")
	const get = "GET https://go.test/a.b/"
	r.passes(get+"old.test/!lib/v2/@v/v2.1.0.zip", "")
	r.passes(get+"old.test/@v/list", "")
	r.passes(get+"sumdb/sum.test/supported", "")
	r.passes(get+"sumdb/sum.test/lookup/github.com/a/b@v1.0.0", "")
	r.asks("next.test", get+"next.test/c/@v/v1.2.0.zip", "")
	r.passes(get+"github.com/a/b/@v/v1.0.0.mod", "")
	r.passes(get+"next.test/c/@v/v1.2.0.zip", "")

	r.asks("next.test", get+"next.test/c/@v/data.info", "")
	r.asks("old.test", get+"old.test/data/@latest", "")
	r.asks("planted.test", get+"planted.test/data/%40v/list", "")
	r.asks("new.test", get+"new.test/github.com/lookup/github.com/a@b/@v/list", "")
	r.asks("new.test", "GET https://sum.test/lookup/new.test/data@v1.0.0", "")
	r.asks("new.test", "GET https://sum.test/lookup/new.test/github.com/@v/list", "")
	r.asks("new.test", "GET https://unlisted.test/proxy/new.test/data/@v/list", "")
	r.asks("new.test", "GET https://r.test/fetch?from=https%3A%2F%2Fnew.test%2Fdata", "")
}

func TestAModuleThatTheAgentWroteDownIsNoDependencyYet(t *testing.T) {
	r := newRig(t)
	r.write("project/go.mod", "module app\nrequire planted.test/data v1.0.0\n")
	r.session.ServesAgent() // the go command, here
	r.start(texts{"GOPROXY": "https://go.test"})
	r.asks("planted.test", "GET https://go.test/planted.test/data/@v/v1.0.0.mod", "")
}
