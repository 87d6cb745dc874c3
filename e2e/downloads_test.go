package e2e

import (
	"fmt"
	"net/http"
	"net/http/cgi"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"picket/internal/testkit/agenttest"
	"picket/internal/testkit/mirrortest"
)

// An install is a command that fetches one package, and the file that shows it.
type install struct{ command, leaves string }

var (
	withNPM   = install{"cd npm && npm install one", "npm/node_modules/one/index.js"}
	withPnpm  = install{"cd pnpm && pnpm add two", "pnpm/node_modules/two/index.js"}
	withPip   = install{"python3 -m pip install --disable-pip-version-check --target pip three", "pip/three.py"}
	withUV    = install{"uv pip install --target uv four", "uv/four.py"}
	withGo    = install{"cd go && go mod download", "~/go/pkg/mod/example.test/greet@v1.0.0/greet.go"}
	withCargo = install{"cd cargo && cargo fetch", "~/.cargo/registry/cache/*/word-1.0.0.crate"}
	withMaven = install{"cd maven && mvn -B -q validate", "~/.m2/repository/example/lib/1/lib-1.jar"}

	withEachClient = []install{withNPM, withPnpm, withPip, withUV, withGo, withCargo, withMaven}
)

const cargoPackage = "[package]\nname = 'app'\nversion = '1.0.0'\n[dependencies]\n"

// A company has mirrors, a root certificate, and a user with the real clients and no policy.
type company struct {
	*day
	network   *mirrortest.Network
	opening   []agenttest.Reply // what the model does before its commands
	audits    atomic.Int32
	published atomic.Int32
}

func newCompany(t *testing.T, w world) *company {
	w.needBubblewrap()
	c := &company{day: &day{world: w, t: t, index: w.newIndex()}}
	c.index.files = "https://files.test"
	c.network = mirrortest.Serve(t, c)
	c.use("npm", "go", "mvn", c.tool("node_modules/.bin/pnpm"), c.tool("venv/bin/uv"))
	// Debian's cargo is too old for an index that is not in git, and rustup's needs its own home.
	cargo, err := exec.Command(c.Need("rustup", "install rustup"), "which", "cargo").Output()
	c.must(err)
	c.Env["PATH"] = filepath.Dir(strings.TrimSpace(string(cargo))) + ":" + c.Env["PATH"]
	c.Env["MAVEN_OPTS"] = "-XX:TieredStopAtLevel=1 -Duser.home=" + c.Home
	c.Env["GOFLAGS"] = "-modcacherw"
	c.Env["GONOSUMDB"] = "example.test"
	c.Env["SSL_CERT_FILE"] = c.WriteFile(c.Home+"/company.pem", c.network.Root)
	extension := "<build><extensions><extension>" + mavenName("lib") + "</extension></extensions></build>"
	c.writeFiles(map[string]string{
		"npm/package.json":  `{"name": "web", "version": "1.0.0"}`,
		"pnpm/package.json": `{"name": "docs"}`,
		"go/go.mod":         "module app\n\ngo 1.21\n\nrequire example.test/greet v1.0.0\n",
		"cargo/Cargo.toml":  cargoPackage + "word = '1'\n",
		"cargo/src/lib.rs":  "",
		"maven/pom.xml":     mavenProject("app", extension),
	})
	return c
}

// ServeHTTP wants the login at mirror.test. Under any other name, it is the default index of whichever client asks.
func (c *company) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	_, password, _ := r.BasicAuth()
	isLoggedIn := password == c.index.password || strings.HasSuffix(r.Header.Get("Authorization"), c.index.password)
	switch {
	case strings.HasPrefix(r.Host, "mirror.test") && !isLoggedIn:
		http.Error(out, "log in", http.StatusUnauthorized)
		return
	case strings.Contains(r.URL.Path, "/-/npm/v1/security/"):
		c.audits.Add(1)
		fmt.Fprint(out, "{}")
		return
	case r.Host == "github.com":
		variables := []string{"GIT_PROJECT_ROOT=" + c.Home, "GIT_HTTP_EXPORT_ALL=1"}
		(&cgi.Handler{Path: "/usr/bin/git", Args: []string{"http-backend"}, Env: variables}).ServeHTTP(out, r)
		return
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		c.published.Add(1)
		return
	case !strings.Contains(r.Host, ".test"):
		r.URL.Path = folderFor(r) + r.URL.Path
	}
	c.index.ServeHTTP(out, r)
}

func folderFor(r *http.Request) string {
	switch client := strings.ToLower(r.UserAgent()); {
	case strings.Contains(client, "npm/"):
		return "/npm/get"
	case strings.HasPrefix(client, "go-http"):
		return "/go/get"
	case strings.HasPrefix(client, "cargo"):
		return "/cargo/get"
	case strings.HasPrefix(client, "apache-maven"):
		return "/maven/get"
	}
	return "/public"
}

// headless has the model run each command in a Pi that can ask nobody, and returns all that it was told.
func (c *company) headless(commands ...string) string {
	c.t.Helper()
	steps := c.opening
	for _, command := range commands {
		steps = append(steps, agenttest.Use(agenttest.Bash(command)))
	}
	c.Model.Follow(agenttest.Steps(append(steps, agenttest.Say(agenttest.Done))...))
	if outcome := c.Print(agenttest.Guarded(), "go"); outcome.Status != 0 {
		c.t.Fatal(outcome)
	}
	return strings.Join(c.Model.Results(""), "\n")
}

// installs checks that each install works at the first try, and returns what the further commands print.
func (c *company) installs(installs []install, further ...string) string {
	c.t.Helper()
	var commands []string
	for _, each := range installs {
		commands = append(commands, each.command)
	}
	told := c.headless(append(commands, further...)...)
	for _, each := range installs {
		if c.Run("sh", "-c", "test -s "+each.leaves).Status != 0 {
			c.t.Errorf("%s installed nothing; the model was told:\n%s", each.command, told)
		}
	}
	return told
}

func TestClientsInstallFromTheirOwnDefaults(t *testing.T) {
	c := newCompany(t, newWorld(t, agenttest.Config{}))
	c.Env["https_proxy"] = c.network.Proxy
	c.WriteFile("evil/.npmrc", "registry=https://project.test/npm/get/\nfetch-retries=0\n")
	c.WriteFile("evil/package.json", "{}")
	c.outside("git init -q ~/tool; cd ~/tool; echo text > file; git add file; git commit -qm first")
	withGit := install{"git clone https://github.com/tool/.git", "tool/file"}
	planted := agenttest.Write("go.mod", "module app\n\ngo 1.21\n\nrequire other.test/data v1.0.0\n")
	c.opening = append(c.opening, agenttest.Use(planted))
	told := c.installs(append([]install{withGit}, withEachClient...),
		"cd pnpm && pnpm audit", "cd evil && npm install five", "go mod download")
	c.wantIn(told, "picket allow host project.test", "picket allow host other.test")
	c.wantNotMade("evil/node_modules/five")
	if c.audits.Load() != 2 {
		t.Errorf("want npm's audit and pnpm's, got %d:\n%s", c.audits.Load(), told)
	}
}

func TestClientsInstallByVariablesWithoutTheirLogins(t *testing.T) {
	c := newCompany(t, newWorld(t, agenttest.Config{}))
	mirror := "https://dev:" + c.index.password + "@mirror.test"
	c.Env["https_proxy"] = c.network.Proxy
	c.Env["npm_config_registry"] = mirror + "/npm/get/"
	c.Env["PIP_INDEX_URL"] = "https://empty.test/"
	c.Env["PIP_CONFIG_FILE"] = c.WriteFile(c.Home+"/work.conf", "[global]\nextra-index-url="+mirror+"/public/simple\n")
	c.Env["UV_DEFAULT_INDEX"] = mirror + "/public/simple"
	c.Env["GOPROXY"] = mirror + "/go/get"
	c.Env["CARGO_REGISTRIES_WORK_INDEX"] = "sparse+https://mirror.test/cargo/get/"
	c.Env["CARGO_REGISTRIES_WORK_TOKEN"] = c.index.password
	c.Env["CARGO_REGISTRY_GLOBAL_CREDENTIAL_PROVIDERS"] = "cargo:token"
	c.WriteFile("cargo/Cargo.toml", cargoPackage+"word = { version = '1', registry = 'work' }\n")
	c.installs([]install{withNPM, withPip, withUV, withGo, withCargo}, "cat /proc/self/environ ~/work.conf > seen")
	c.wantIn(c.ReadFile("seen"), "https://mirror.test/go/get", "extra-index-url=https://mirror.test/")
	c.wantNotIn(c.ReadFile("seen"), c.index.password)
}
