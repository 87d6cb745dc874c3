package e2e

import (
	"crypto/tls"
	"net"
	"net/http"
	"strings"
	"testing"

	"picket/internal/testkit/agenttest"
	"picket/internal/testkit/nettest"
)

const mavenSettings = `<settings>
<mirrors><mirror><id>work</id><mirrorOf>*</mirrorOf><url>https://mirror.test/maven/get</url></mirror></mirrors>
<servers><server><id>work</id><username>dev</username><password>PASSWORD</password></server></servers>
</settings>`

const cargoSettings = `[source.crates-io]
replace-with = "work"
[registries.work]
index = "sparse+https://mirror.test/cargo/get/"
credential-provider = "cargo:token"
`

// The mirror's name is in the name server, and that of its files in the hosts file. pip's index is on this machine.
func TestClientsInstallFromAPrivateMirrorAndPublishNothing(t *testing.T) {
	t.Parallel()
	nettest.Enter(t, nettest.Config{
		LookUp: func(string) []string { return []string{"10.0.0.1"} },
		Hosts:  "10.0.0.2 files.test\n127.0.0.1 mirror.test.local\n",
		Routes: []string{"10.0.0.0/24"},
	})
	c := newCompany(t, world{agenttest.NewWorld(t, agenttest.Config{}), t})
	listener, err := net.Listen("tcp4", ":443")
	c.must(err)
	server := &http.Server{Handler: c}
	t.Cleanup(func() { server.Close() })
	go server.Serve(tls.NewListener(listener, c.network.TLS)) //nolint:errcheck // it ends with the test

	settings := map[string]string{
		"~/.npmrc": "registry=https://mirror.test/npm/get/\n//mirror.test/npm/get/:_authToken=PASSWORD\n" +
			"cafile=" + c.Env["SSL_CERT_FILE"] + "\n",
		"~/.config/pip/pip.conf":    "[global]\nindex-url = https://dev:PASSWORD@mirror.test.local/public/simple\n",
		"~/.config/uv/uv.toml":      "[[index]]\nurl = 'https://mirror.test/public/simple'\ndefault = true\n",
		"~/.config/go/env":          "GOPROXY=https://mirror.test/go/get\n",
		"~/.netrc":                  "machine mirror.test login dev password PASSWORD\n",
		"~/.cargo/config.toml":      cargoSettings,
		"~/.cargo/credentials.toml": "[registries.work]\ntoken = 'PASSWORD'\n",
		"~/.m2/settings.xml":        mavenSettings,
	}
	look := "env > seen\n"
	for path, text := range settings {
		settings[path] = strings.ReplaceAll(text, "PASSWORD", c.index.password)
		look += "cat " + path + " >> seen\n"
	}
	c.writeFiles(settings)
	c.WriteFile("look.sh", look)
	c.WriteFile("publish.sh", "cd npm && npm publish --//mirror.test/npm/get/:_authToken=a-strangers\n")
	c.WriteFile("ownroots.sh", "curl --cacert ~/company.pem --capath /none https://files.test/\n")

	told := c.installs(withEachClient, "sh look.sh", "sh publish.sh", "sh ownroots.sh")
	c.wantIn(c.ReadFile("seen"), "registry=https://mirror.test/")
	c.wantNotIn(c.ReadFile("seen"), c.index.password)
	c.wantIn(told, "send a PUT request to /npm/get/web", "without Picket's certificate", "picket allow host files.test")
	c.wantNotIn(told, "without the logins")
	if c.published.Load() > 0 {
		t.Error("a package was published")
	}
}
