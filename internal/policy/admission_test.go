package policy_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"picket/internal/base/home"
	"picket/internal/core/scan"
	"picket/internal/policy"
	"picket/internal/testkit/scantest"
)

// loadAdmission loads a user's file and an untrusted project's.
func loadAdmission(t *testing.T, user, project string) (*policy.Policy, *scan.Scanner) {
	t.Helper()
	dir := t.TempDir()
	where := policy.Where{Dirs: home.Dirs{User: dir, Config: dir, State: dir}, Project: t.TempDir()}
	where.Cwd = where.Project
	files := map[string]string{where.Dirs.Policy(): user, filepath.Join(where.Project, "picket.toml"): project}
	for path, text := range files {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	p := policy.Load(where)
	scanner, err := p.Scanner([]byte("key"))
	if err != nil {
		t.Fatal(err)
	}
	return p, scanner
}

func detectorsIn(t *testing.T, s *scan.Scanner, text string) (ids []string) {
	t.Helper()
	findings, err := s.Scan(text)
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range findings {
		ids = append(ids, f.Detector)
	}
	return ids
}

func TestAdmissionLayers(t *testing.T) {
	npm := scantest.Token("npm-token")
	text := npm + " ann@example.com TKT-1"
	const ticket = "[[detector]]\nid = 'ticket'\npattern = 'TKT-\\d'\n"
	for _, c := range []struct {
		name, user, project string
		found               []string
		strict              bool
		ignored             int
	}{
		{name: "default", found: []string{"npm-token"}},
		{name: "none", user: "admission.detectors = []"},
		{
			name: "chosen", user: "admission.detectors = ['example']\n" + ticket,
			found: []string{"example-email", "ticket"},
		},
		{name: "allowed", user: "admission.allow = ['" + npm + "']"},
		{name: "allowed by pattern", user: "admission.allow_patterns = ['npm_.*']"},
		{name: "disabled", user: "disable = ['npm-token']"},
		{
			name: "a project cannot disable", project: "disable = ['npm-token']",
			found: []string{"npm-token"}, ignored: 1,
		},
		{
			name:    "a project tightens",
			project: "[admission]\ndetectors = ['secrets', 'personal']\nstream = false\nimages = 'refuse'",
			found:   []string{"npm-token", "email"}, strict: true,
		},
		{
			name: "a project cannot loosen or speak", user: "[admission]\nstream = false\nimages = 'refuse'",
			project: "[admission]\ndetectors = []\nstream = true\nimages = 'pass'\n" +
				"allow = ['" + npm + "']\nallow_patterns = ['.*']\n" + ticket,
			found: []string{"npm-token"}, strict: true, ignored: 6,
		},
	} {
		p, scanner := loadAdmission(t, c.user, c.project)
		ignored := 0
		for _, file := range p.Files {
			ignored += len(file.Ignored)
		}
		found := detectorsIn(t, scanner, text)
		asStrict := p.Admission.HoldMessages == c.strict && p.Admission.RefuseImages == c.strict
		asWanted := slices.Equal(found, c.found) && ignored == c.ignored && asStrict
		if p.LacksGoodVersion() || !asWanted {
			t.Errorf("%s: found %v with %+v from %+v", c.name, found, p.Admission, p.Files)
		}
		if again, _ := p.Scanner([]byte("key")); again != scanner {
			t.Errorf("%s: the scanner was built twice", c.name)
		}
	}
}

func TestAdmissionMistakes(t *testing.T) {
	for text, want := range map[string]string{
		"[[detector]]\npattern = 'x'":                              `:1:3: the detector's id`,
		"[[detector]]\nid = 'jwt'\npattern = 'x'":                  `:2:1: there is already a detector "jwt"`,
		"[[detector]]\nid = 'a'":                                   `:1:3: the pattern matches empty text`,
		"[[detector]]\nid = 'a'\npattern = '(?=x)'":                `:3:1: the pattern does not compile`,
		"[[detector]]\nid = 'a'\npattern = 'x'\noutcome = 'dney'":  `:4:1: the outcome cannot be "dney"`,
		"[[detector]]\nid = 'a'\npattern = 'x'\nplaceholder = 'X'": `:4:1: the placeholder`,
		"[admission]\ndetectors = ['secret']":                      `there is no set of detectors "secret"`,
		"[admission]\nallow_patterns = ['(']":                      `missing closing )`,
		"[admission]\nimages = 'refused'":                          `:2:1: images cannot be "refused"`,
	} {
		p, _ := loadAdmission(t, text, "")
		if !slices.ContainsFunc(p.Files, func(f policy.File) bool { return strings.Contains(f.Problem, want) }) {
			t.Errorf("%q: got %+v, want a problem with %q", text, p.Files, want)
		}
	}
}

// patternless returns a value that only knowing it can find.
func patternless() string { return "v1" + strings.TrimPrefix(scantest.Token("pulumi-token"), "pul-") }

func TestKnownValuesOfDotenvFiles(t *testing.T) {
	_, base := loadAdmission(t, "", "")
	value := patternless() + "$ABC"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("API_KEY=" + value + "\r\n")
	for _, c := range []struct {
		name, text string
		known      bool
	}{
		{".env", "API_KEY=" + value, true},
		{".env.local", "\ufeffexport API_KEY = \"" + value + "\" # live \r\nA=1\r\n", true},
		{"prod.env", "set -a\nmy-name=\"open\nAPI_KEY='" + value + "'\nAPI_KEY=\n", true},
		{".env", "PRIVATE_KEY=\"first\n" + value + "\n\"\n", true},
		{".env", utf16, true},
		{".dev.vars", "API_KEY=" + value, true},
		{".env-prod", "export A=b API_KEY=" + value + " C=d", true},
		{"services/api/.env", "CONFIG='{\n\"token\":\n\"" + value + "\"}'", true},
		{"node_modules/x/.env", "API_KEY=" + value, false},
		{".dev.vars.example", "API_KEY=" + value, false},
		{".env_sample", "API_KEY=" + value, false},
		{".env", "BUILD=" + value, false},
		{".env.example", "API_KEY=" + value, false},
		{"env.go", "API_KEY=" + value, false},
	} {
		project := t.TempDir()
		if err := home.WriteFile(filepath.Join(project, c.name), []byte(c.text), 0o600); err != nil {
			t.Fatal(err)
		}
		scanner := policy.WatchKnown(project, t.TempDir(), nil).Scanner(base)
		if admitted, _, _ := scanner.Redact(value); strings.HasSuffix(admitted, "]") != c.known {
			t.Errorf("%s with %q: got %q, want known: %v", c.name, c.text, admitted, c.known)
		}
	}
}

func TestOrdinaryWordsOfAProjectAreNotKnown(t *testing.T) {
	_, base := loadAdmission(t, "", "")
	random := patternless()
	project := filepath.Join(t.TempDir(), "acme-shop-2024-web")
	env := map[string]string{"USER": "marianne.k1987", "HOME": "/home/staff_2019_eu/m", "DB_PASSWORD": "marianne.k1987"}
	for _, folder := range []string{"services/billing-api-v2", random} {
		if err := os.MkdirAll(filepath.Join(project, folder), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		value, beside string
		known         bool
	}{
		{"acme-shop-2024-web", "", false},
		{"acme-shop-2024", "", false},
		{"marianne.k1987", "", false},
		{"staff_2019_eu", "", false},
		{"billing-api-v2", "", false},
		{"orders_dev_2024", "POSTGRES_USER=orders_dev_2024", false},
		{"orders_dev_2024", "URL=postgres://app:orders_dev_2024@db/orders_dev_2024?ssl=1", false},
		{"orders_dev_2024", "COPY=orders_dev_2024", true},
		{"acme-shop-2024-web!", "", true},
		{random, "DB_USER=" + random, true},
	} {
		text := "DB_PASSWORD=" + c.value + "\n" + c.beside
		if err := os.WriteFile(filepath.Join(project, ".env"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		scanner := policy.WatchKnown(project, project, env).Scanner(base)
		if found := detectorsIn(t, scanner, c.value); (found != nil) != c.known {
			t.Errorf("%q: found %v, want known: %v", text, found, c.known)
		}
	}
}

func TestKnownValuesFollowEdits(t *testing.T) {
	_, base := loadAdmission(t, "", "")
	cwd := t.TempDir()
	values := []string{patternless(), patternless(), patternless()}
	known := policy.WatchKnown(t.TempDir(), cwd, map[string]string{"CI_TOKEN": values[0]})
	for n := 1; n <= len(values); n++ {
		if n > 1 {
			if err := os.WriteFile(filepath.Join(cwd, ".env"), []byte("SECRET="+values[n-1]), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		scanner := known.Scanner(base)
		found := detectorsIn(t, scanner, strings.Join(values, " "))
		if len(found) != n || known.Scanner(base) != scanner {
			t.Errorf("with %d values known: found %v, or the scanner was built twice", n, found)
		}
	}
	if err := os.Symlink(".env.loop", filepath.Join(cwd, ".env.loop")); err != nil {
		t.Fatal(err)
	}
	if known.Scanner(base); len(known.Unread()) != 1 {
		t.Errorf("got %v, want the unreadable file", known.Unread())
	}
}
