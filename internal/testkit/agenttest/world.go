package agenttest

import (
	"cmp"
	"errors"
	"flag"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"
)

// The pinned Pi versions.
const (
	Oldest = "1.4.0"
	Newest = "1.11.0"
)

// Versions lists the pinned Pi versions.
func Versions() []string { return []string{Oldest, Newest} }

// Patience bounds every wait. It is long because only a failing test reaches it.
const Patience = 2 * time.Minute

// The scripted model's names in Pi. Each format is a provider of its own.
const (
	modelID        = "scripted"
	providerPrefix = "scripted-"
)

// T is the part of [testing.TB] that a world needs, so that a program can
// supply it too. Fatalf and Skipf must not return.
type T interface {
	Helper()
	Cleanup(func())
	Fatalf(format string, args ...any)
	Skipf(format string, args ...any)
}

// Config describes a world.
type Config struct {
	Version string // of Pi; empty means [Newest]
	Format  Format // of the default model; empty means [OpenAIChat]
	// NoPicket leaves the picket binary out, for a control run.
	NoPicket bool
	// Ordinary has an ordinary user own the world and run its commands, even if root runs the test.
	Ordinary bool
}

// A World is a throw-away machine with Pi, picket and a scripted model.
type World struct {
	// Root holds the folders below, and nothing else that a run could write.
	Root       string
	Home       string
	Project    string // a git work tree, and every command's working folder
	Temp       string // TMPDIR
	Bin        string // first on PATH: node, pi and picket
	AgentDir   string // Pi's settings and sessions
	PicketHome string // PICKET_HOME
	// Checkout is the root of Picket's source.
	Checkout string
	// Tools is where make tools has installed.
	Tools string
	// Env is the whole environment of the commands that start from now on.
	Env   map[string]string
	Model *Provider

	t          T
	modules    string // the node_modules that holds Pi
	mcpServers Object
	asNobody   bool
}

// NewWorld builds a world. At clean-up it ends Pi and the daemon, and goes.
func NewWorld(t T, config Config) *World {
	t.Helper()
	if short := flag.Lookup("test.short"); short != nil && short.Value.String() == "true" {
		t.Skipf("-short leaves out the tests that drive Pi")
	}
	w := &World{t: t, mcpServers: Object{}}
	h, err := findHost()
	w.must(err)
	if config.Ordinary && os.Geteuid() == 0 {
		w.asNobody = true
		h.pool = w.poolOfNobody(h)
	}
	w.Checkout = h.checkout
	w.Tools = h.tools
	w.modules = filepath.Join(h.tools, "pi-"+cmp.Or(config.Version, Newest), "node_modules")
	programs := map[string]string{
		"node": w.Need(filepath.Join(h.tools, "bin", "node"), "run make tools"),
		"pi":   w.Need(filepath.Join(w.modules, ".bin", "pi"), "run make tools"),
	}

	w.makeFolders(h)
	for name, target := range programs {
		w.must(os.Symlink(target, filepath.Join(w.Bin, name)))
	}
	w.Model = NewProvider()
	t.Cleanup(w.Model.Close)
	w.configurePi(cmp.Or(config.Format, OpenAIChat))
	w.MustRun("git", "init", "--quiet", "--initial-branch=main")

	if !config.NoPicket {
		binary, err := buildPicket()
		w.must(err)
		w.must(os.Link(binary, filepath.Join(w.Bin, "picket")))
		if w.asNobody {
			binary = "picket" // root's pool is closed to that user
		}
		t.Cleanup(func() { w.MustRun(binary, "stop") })
	}
	return w
}

// Need finds a program that the machine may lack.
func (w *World) Need(program, repair string) string {
	w.t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		w.lacks(err, repair)
	}
	return path
}

func (w *World) lacks(err error, repair string) {
	w.t.Helper()
	if os.Getenv("CI") != "" {
		w.t.Fatalf("%v; %s", err, repair)
	}
	w.t.Skipf("%v; %s", err, repair)
}

func (w *World) makeFolders(h host) {
	w.t.Helper()
	root, claim, err := h.claimFolder()
	w.must(err)
	w.t.Cleanup(func() { w.must(errors.Join(os.RemoveAll(root), claim.Close())) })
	w.must(os.RemoveAll(root))

	w.Root = root
	w.Home = filepath.Join(root, "home")
	w.Project = filepath.Join(w.Home, "project")
	w.AgentDir = filepath.Join(w.Home, ".pi", "agent")
	w.PicketHome = filepath.Join(root, "picket")
	w.Temp = filepath.Join(root, "tmp")
	w.Bin = filepath.Join(root, "bin")
	runtime := filepath.Join(root, "run")
	jitiCache := filepath.Join(h.pool, "jiti")
	for _, folder := range []string{w.Project, w.AgentDir, w.PicketHome, w.Temp, w.Bin, runtime, jitiCache} {
		w.must(os.MkdirAll(folder, 0o700))
		w.handOver(folder)
	}
	w.must(os.Symlink(jitiCache, filepath.Join(w.Temp, "jiti")))

	w.Env = map[string]string{
		"HOME":                  w.Home,
		"PATH":                  w.Bin + ":/usr/bin:/bin",
		"TMPDIR":                w.Temp,
		"XDG_RUNTIME_DIR":       runtime,
		"PICKET_HOME":           w.PicketHome,
		"LANG":                  "C.UTF-8",
		"SHELL":                 "/bin/sh",
		"GIT_CONFIG_NOSYSTEM":   "1",
		"NODE_COMPILE_CACHE":    filepath.Join(h.pool, "node"),
		"PI_OFFLINE":            "1",
		"PI_SKIP_VERSION_CHECK": "1",
	}
	w.WriteFile(filepath.Join(w.Home, ".gitconfig"), "[user]\nname = Test\nemail = test@example.invalid\n")
}

func (w *World) configurePi(defaultFormat Format) {
	w.t.Helper()
	providers := Object{}
	for _, format := range Formats() {
		providers[providerPrefix+string(format)] = Object{
			"api": format, "baseUrl": w.Model.URL, "apiKey": "no-key",
			"models": []Object{{
				"id": modelID, "reasoning": true, "input": []string{"text", "image"},
				"contextWindow": 1_000_000, "maxTokens": 32_000,
			}},
		}
	}
	w.WriteFile(filepath.Join(w.AgentDir, "models.json"), JSON(Object{"providers": providers}))
	w.WriteFile(filepath.Join(w.AgentDir, "settings.json"), JSON(Object{
		"defaultProvider":     providerPrefix + string(defaultFormat),
		"defaultModel":        modelID,
		"defaultProjectTrust": "always",
		"cacheWarming":        "off",
		"quietStartup":        true,
		"retry":               Object{"enabled": false},
	}))
}

// SetSetting sets one key in Pi's user settings.
func (w *World) SetSetting(key string, value any) {
	w.t.Helper()
	path := filepath.Join(w.AgentDir, "settings.json")
	var settings Object
	w.must(json.Unmarshal([]byte(w.ReadFile(path)), &settings))
	settings[key] = value
	w.WriteFile(path, JSON(settings))
}

// SetPolicy writes the user's picket.toml.
func (w *World) SetPolicy(text string) {
	w.t.Helper()
	w.WriteFile(filepath.Join(w.PicketHome, "picket.toml"), text)
}

// Path resolves a relative path against the project.
func (w *World) Path(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(w.Project, path)
}

// WriteFile writes a file, and the folders above it, and returns its full path.
func (w *World) WriteFile(path, content string) string {
	w.t.Helper()
	path = w.Path(path)
	w.must(os.MkdirAll(filepath.Dir(path), 0o700))
	w.must(os.WriteFile(path, []byte(content), 0o600))
	w.handOver(path)
	return path
}

// ReadFile returns the content of a file that must exist.
func (w *World) ReadFile(path string) string {
	w.t.Helper()
	data, err := os.ReadFile(w.Path(path))
	w.must(err)
	return string(data)
}

// Exists reports whether there is anything at the path.
func (w *World) Exists(path string) bool {
	w.t.Helper()
	_, err := os.Lstat(w.Path(path))
	if errors.Is(err, fs.ErrNotExist) {
		return false
	}
	w.must(err)
	return true
}

// WaitFor returns once the condition holds. What names it in the failure.
func (w *World) WaitFor(what string, holds func() bool) {
	w.t.Helper()
	if !poll(holds) {
		w.t.Fatalf("waited %v for %s", Patience, what)
	}
}

func poll(holds func() bool) bool {
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func (w *World) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatalf("%v", err)
	}
}
