package known

import (
	"encoding/base64"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"picket/internal/confine/profile"
)

type texts = map[string]string

// machine is a home with a project in it. Files and variables may start with ~.
type machine struct {
	t       *testing.T
	profile *profile.Profile
	env     texts
}

func newMachine(t *testing.T, files, env texts) *machine {
	t.Helper()
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	p := &profile.Profile{Home: home, Project: home + "/project", IndexDir: t.TempDir()}
	p.Writable = []string{p.Project, home + "/.cache"}
	m := &machine{t: t, profile: p, env: texts{"HOME": home, "PATH": home + "/bin"}}
	for name, value := range env {
		m.env[name] = strings.ReplaceAll(value, "~", home)
	}
	for path, text := range files {
		m.write(path, text)
	}
	return m
}

func (m *machine) write(path, text string) {
	m.t.Helper()
	path = filepath.Join(m.profile.Home, path)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		m.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		m.t.Fatal(err)
	}
}

func (m *machine) hosts() *Hosts { return For(m.profile, m.env) }

// logins returns the Authorization of each index on a test host, by its address.
func (m *machine) logins() texts {
	found := texts{}
	for _, index := range m.hosts().Settings().Indexes {
		if strings.HasSuffix(index.URL.Hostname(), ".test") {
			found[index.URL.String()] = index.Login.Get("Authorization")
		}
	}
	return found
}

func basic(login string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(login)) }

func TestIndexesAndLoginsComeFromTheUsersSettings(t *testing.T) {
	for name, test := range map[string]struct{ files, env, want texts }{
		"npmrc": {
			files: texts{".npmrc": "\ufeffregistry = https://a.test/npm/main ; ours\r\n" +
				"//a.test/npm/:_authToken=${T}\r\n" +
				"@acme:registry=\"https://b.test:8443/\"\n//b.test:8443/:username=me\n//b.test:8443/:_password=cHc=\n" +
				"//c.test/:_auth=bWU6cHc=\n;registry=https://old.test/\n"},
			env: texts{"T": "tok"},
			want: texts{
				"https://a.test/npm/main/": "Bearer tok", "https://a.test/npm/": "Bearer tok",
				"https://b.test:8443/": basic("me:pw"), "https://c.test/": basic("me:pw"),
			},
		},
		"npm's variables": {
			files: texts{".npmrc": "registry=https://a.test/\n"},
			env:   texts{"NPM_CONFIG_REGISTRY": "http://me:pw@b.test"},
			want:  texts{"http://b.test/": basic("me:pw")},
		},
		"pip.conf and netrc": {
			files: texts{
				".config/pip/pip.conf": "[global]\nindex_url: https://a.test/simple\nextra-index-url =\n" +
					"  https://me:p%40w@b.test/simple\n  https://c.test/simple\ntimeout = 3\n",
				".netrc": "machine c.test login me password pw\ndefault login any password one\n",
			},
			want: texts{
				"https://a.test/simple/": "", "https://b.test/simple/": basic("me:p@w"),
				"https://c.test/simple/": basic("me:pw"),
			},
		},
		"uv": {
			files: texts{".config/uv/uv.toml": "[[index]]\nname = 'at-work'\nurl = 'https://a.test/simple'\n" +
				"[pip]\nindex-url = 'https://b.test/simple'\n"},
			env: texts{
				"UV_INDEX_AT_WORK_USERNAME": "me", "UV_INDEX_AT_WORK_PASSWORD": "pw", "UV_INDEX": "x=https://c.test/s",
			},
			want: texts{
				"https://a.test/simple/": basic("me:pw"), "https://b.test/simple/": "", "https://c.test/s/": "",
			},
		},
		"go": {
			files: texts{".config/go/env": "GOPROXY=https://me:pw@a.test/go|b.test,direct\nGOSUMDB=c.test+key\n"},
			want:  texts{"https://a.test/go/": basic("me:pw"), "https://b.test/": "", "https://c.test/": ""},
		},
		"cargo": {
			files: texts{
				".cargo/config.toml": "[registries.at-work]\nindex = 'sparse+https://a.test/i/'\n" +
					"[source.mirror]\nregistry = 'sparse+https://b.test/'\n",
				".cargo/credentials.toml": "[registries.at-work]\ntoken = 'Bearer tok'\n",
			},
			env:  texts{"CARGO_REGISTRIES_C_INDEX": "sparse+https://c.test/", "CARGO_REGISTRIES_C_TOKEN": "own"},
			want: texts{"https://a.test/i/": "Bearer tok", "https://b.test/": "", "https://c.test/": "own"},
		},
		"Maven": {
			files: texts{".m2/settings.xml": "<?xml version='1.0' encoding='ISO-8859-1'?><settings><!-- \xe9 -->" +
				"<mirrors><mirror><id>a</id><url> https://a.test/m2 </url></mirror>" +
				"<mirror><url>https://no.test</url><blocked>true</blocked></mirror></mirrors>" +
				"<servers><server><id>a</id><username>me</username><password>${env.P}</password></server></servers>" +
				"<profiles><profile><repositories><repository><id>b</id><url>https://b.test</url></repository>" +
				"</repositories></profile></profiles></settings>"},
			env:  texts{"P": "pw"},
			want: texts{"https://a.test/m2/": basic("me:pw"), "https://b.test/": ""},
		},
		"none of a project's or a cache's": {
			files: texts{
				"project/.npmrc": "registry=https://a.test/\n", "project/uv.toml": "index-url = 'https://a.test/'\n",
				".cache/pip.conf": "[global]\nindex-url = https://a.test/\n",
			},
			env: texts{
				"NPM_CONFIG_USERCONFIG": "~/project/.npmrc", "UV_CONFIG_FILE": "~/project/uv.toml",
				"PIP_CONFIG_FILE": "~/.cache/pip.conf",
			},
			want: texts{},
		},
	} {
		if got := newMachine(t, test.files, test.env).logins(); !maps.Equal(got, test.want) {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}

func TestAHostIsKnownAtItsPortOnly(t *testing.T) {
	env := texts{"GOPROXY": "https://Mirror.test:8443,http://me:pw@127.0.0.1:3000"}
	h := newMachine(t, nil, env).hosts()
	if !h.Has("mirror.test", 8443) || !h.Has("mirror.test", 0) || !h.Has("localhost", 3000) {
		t.Error("an index is not known")
	}
	if h.Has("mirror.test", 443) || h.Has("a.mirror.test", 8443) || h.Has("github.com", 22) {
		t.Error("another host or port is known")
	}
	if h.HasLogin("mirror.test") || !h.HasLogin("localhost") {
		t.Error("the login is taken for another host's")
	}
}

// npmThatCounts stands in for a client, to show when one is run.
const npmThatCounts = "#!/bin/sh\necho run >> \"$HOME/runs\"\necho '{\"registry\": \"https://me:pw@default.test/\"}'\n"

func TestAClientIsAskedOnceAndOnlyWhenNeeded(t *testing.T) {
	m := newMachine(t, texts{"bin/npm": npmThatCounts, "runs": ""}, texts{"GOPROXY": "https://go.test"})
	want := func(host string, isKnown bool, runs int) {
		t.Helper()
		got := m.hosts().Has(host, 443)
		log, _ := os.ReadFile(m.profile.Home + "/runs")
		if got != isKnown || strings.Count(string(log), "run") != runs {
			t.Errorf("%s: known %v after %q, want %v after %d runs", host, got, log, isKnown, runs)
		}
	}
	want("go.test", true, 0)
	want("default.test", true, 1)
	want("other.test", false, 1)
	m.write(".npmrc", "registry=https://other.test/\n")
	want("other.test", true, 1)
	want("default.test", false, 1)
	m.write(".npmrc", "")
	m.write("bin/npm", strings.Replace(npmThatCounts, "default", "newer", 1))
	want("newer.test", true, 2)

	for _, file := range filesBelow(t, m.profile.IndexDir) {
		if text, _ := os.ReadFile(file); strings.Contains(string(text), "me:pw") {
			t.Errorf("a login is stored: %s", text)
		}
	}
}

func TestNoClientThatMayBePlantedIsRun(t *testing.T) {
	files := texts{"project/bin/npm": npmThatCounts, ".cache/bin/npm": npmThatCounts}
	m := newMachine(t, files, texts{"PATH": "~/project/bin:~/.cache/bin"})
	isKnown := m.hosts().Has("default.test", 443)
	if _, err := os.Stat(m.profile.Home + "/runs"); isKnown || err == nil {
		t.Error("it ran")
	}
}

func TestEachRealClientNamesItsDefaultAndLeavesNothing(t *testing.T) {
	for _, program := range []string{"npm", "python3", "go", "cargo", "mvn"} {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") == "" {
			t.Skip(err)
		}
	}
	own, _ := os.UserHomeDir()
	m := newMachine(t, nil, texts{"PATH": os.Getenv("PATH"), "RUSTUP_HOME": own + "/.rustup"})
	h := m.hosts()
	h.AskClients()
	for _, kind := range []Kind{NPM, Python, Go, Cargo, Maven} {
		if !slices.ContainsFunc(h.Indexes(), func(index Index) bool { return index.Kind == kind }) {
			t.Errorf("no index of kind %s among %v", kind, h.Indexes())
		}
	}
	if left := filesBelow(t, m.profile.Home); left != nil {
		t.Errorf("left in the home folder: %v", left)
	}
	for _, file := range filesBelow(t, m.profile.IndexDir) {
		if filepath.Dir(file) != h.user.folder() {
			t.Errorf("left: %s", file)
		}
	}
}

func filesBelow(t *testing.T, folder string) (files []string) {
	t.Helper()
	err := filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}
