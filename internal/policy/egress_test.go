package policy_test

import (
	"path/filepath"
	"strings"
	"testing"

	"picket/internal/base/home"
	"picket/internal/policy"
)

func loadEgress(t *testing.T, user, project string) *policy.Policy {
	t.Helper()
	root := t.TempDir()
	where := policy.Where{
		Dirs:    home.Dirs{User: root, Config: filepath.Join(root, "config"), State: filepath.Join(root, "state")},
		Project: filepath.Join(root, "project"),
	}
	files := map[string]string{where.Dirs.Policy(): user, filepath.Join(where.Project, "picket.toml"): project}
	for path, text := range files {
		if err := home.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if pins, err := policy.Pin(where); err != nil || pins.Save() != nil {
		t.Fatalf("cannot trust the project: %v", err)
	}
	return policy.Load(where)
}

const oneProvider = "[[provider]]\nname = 'p'\nupstream = 'https://example.com/api/v1/'\nkey_file = '~/key'\n"

func TestEgressKeysAreChecked(t *testing.T) {
	t.Parallel()
	changed := func(old, text string) string { return strings.Replace(oneProvider, old, text, 1) }
	for text, want := range map[string]string{
		"[egress]\nlisten = '8788'":                     ":2:1: listen is not",
		"[egress]\nlisten = '127.0.0.1:0'":              ":2:1: listen is not",
		"[egress]\nurl = 'localhost:1'":                 ":2:1: url is not a base URL",
		"[egress]\nreceipt_lifetime = '1h'":             ":2:1: receipt_lifetime is out of range",
		oneProvider + oneProvider:                       ":6:1: there is already a provider",
		oneProvider + "key_env = 'K'":                   "exactly one source",
		oneProvider + "key_header = 'a b'":              ":5:1: key_header is not",
		oneProvider + "headers = ['a b']":               "not the name of a header",
		changed("key_file = '~/key'", ""):               "exactly one source",
		changed("'p'", "'a/b'"):                         ":2:1: the provider has no name",
		changed("'p'", "'..'"):                          ":2:1: the provider has no name",
		changed("v1/", "v1?key=hunter2"):                ":3:1: upstream is not a base URL",
		changed("//", "//me:hunter2@"):                  ":3:1: upstream is not a base URL",
		changed("https://example.com", "ftp://example"): ":3:1: upstream is not a base URL",
	} {
		got := loadEgress(t, text, "").Files[0].Problem
		if !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestEvenATrustedProjectNamesNoProvider(t *testing.T) {
	t.Parallel()
	p := loadEgress(t, "", "[egress]\nurl = 'http://example.com'\n"+oneProvider)
	if len(p.Egress.Providers) > 0 || p.Egress.URL() != "http://127.0.0.1:8788" || len(p.Files[1].Ignored) != 2 {
		t.Errorf("got %+v, and %+v", p.Egress, p.Files[1])
	}
}

func TestKeyVariablesAreFoundInABrokenFileToo(t *testing.T) {
	t.Parallel()
	const provider = "[[provider]]\nname = 'p'\nupstream = 'https://example.com'\n"
	for text, want := range map[string]string{
		provider + "key_env = 'A' # key_env = 'B'":           "A",
		provider + "key_file = 'f'":                          "",
		provider + "key_env = 'A'\n[[rule]]\nverdct = 'ask'": "A",
		provider + "key_env = 'A'\r\n[[rule\r\n":             "A",
		provider + "Key_Env = “A”":                           "A",
		provider + "key_env = A":                             "A",
		provider + "key_env =\nname = 'q'":                   "",
		provider + "  # key_env = 'A'\n[[rule":               "",
		"provider = [{key_env = 'A'}, {'key_env' = 'B'}":     "A B",
	} {
		where := policy.Where{UserFile: filepath.Join(t.TempDir(), "picket.toml")}
		if err := home.WriteFile(where.UserFile, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(policy.KeyVariables(where), " "); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestResolve(t *testing.T) {
	t.Parallel()
	p := loadEgress(t, oneProvider, "")
	for uri, want := range map[string]string{
		"/p/chat/completions":                        "https://example.com/api/v1/chat/completions",
		"/p/v1/messages?beta=true":                   "https://example.com/api/v1/messages?beta=true",
		"/p/m:generateContent?key=a&alt=sse&%6Bey=b": "https://example.com/api/v1/m:generateContent?alt=sse",
		"/p/@example.org/responses":                  "https://example.com/api/v1/@example.org/responses",
		"/pp/responses":                              "provider_unknown",
		"/p/%zz":                                     "route_unknown",
	} {
		got := ""
		if _, target, err := p.Egress.Resolve(uri); err != nil {
			got = err.Error()
		} else {
			got = target.String()
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", uri, got, want)
		}
	}
}
