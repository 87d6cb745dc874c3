package downloads

import (
	"os"
	"strings"
	"testing"
)

func TestTheNextCommandTrustsWhatTheUsersFilesHoldThen(t *testing.T) {
	r := newRig(t)
	home := r.command.Profile.Home
	env := texts{"NODE_EXTRA_CA_CERTS": "extra.pem", "JAVA_HOME": home + "/java"}
	root := strings.TrimSpace(r.network.Root)
	for _, text := range []string{"", root, ""} {
		r.write("root.pem", text)
		r.write("project/extra.pem", text)
		provided := r.start(env).Provided
		for _, variable := range []string{"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"} {
			bundle, err := os.ReadFile(provided[variable])
			r.must(err)
			if got, want := strings.Contains(string(bundle), root), text != ""; got != want {
				t.Errorf("%s holds the user's root: %v, want %v", variable, got, want)
			}
		}
	}

	before := r.start(env).Provided["MAVEN_OPTS"]
	if again := r.start(env).Provided["MAVEN_OPTS"]; again != before {
		t.Errorf("nothing has changed, but %q became %q", before, again)
	}
	r.write("java/lib/security/cacerts", "")
	if after := r.start(env).Provided["MAVEN_OPTS"]; after == before {
		t.Errorf("Java's roots have changed, but it still gets %q", after)
	}
}
