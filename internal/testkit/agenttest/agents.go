package agenttest

import (
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Isolated reports whether this process has a network of its own, with only loopback in it.
func Isolated() bool {
	interfaces, err := net.Interfaces()
	return err == nil && len(interfaces) == 1 && os.Getenv(isolatedVariable) != ""
}

const isolatedVariable = "PITEST_ISOLATED"

// Isolate returns a command line that runs this program again, with a network,
// a /run and a /tmp of its own. Codex leaves an empty .git and the like in /tmp.
func (w *World) Isolate(args ...string) []string {
	w.t.Helper()
	argv := []string{
		w.Need("bwrap", "install bubblewrap"), "--unshare-net", "--die-with-parent", "--setenv", isolatedVariable, "1",
		"--dev-bind", "/", "/", "--tmpfs", "/run", "--tmpfs", "/tmp",
	}
	h, err := findHost()
	w.must(err)
	self, err := os.Executable()
	w.must(err)
	toolchain, err := exec.Command("go", "env", "GOROOT", "GOCACHE", "GOMODCACHE").Output()
	w.must(err)
	// Any of what a world is made from may itself lie in /tmp.
	sources := strings.Split(strings.TrimSpace(string(toolchain)), "\n")
	sources = append(sources, h.checkout, h.tools, h.pool, self, filepath.Join(w.Bin, "node"))
	for _, path := range sources {
		path, err := filepath.EvalSymlinks(path)
		w.must(err)
		argv = append(argv, "--bind", path, path)
	}
	return slices.Concat(argv, []string{self}, args)
}

// Tool returns a program of a pinned tool; the pattern starts in its node_modules.
func (w *World) Tool(name, pattern string) string {
	w.t.Helper()
	pattern = filepath.Join(w.modules, "..", "..", name, "node_modules", pattern)
	matches, _ := filepath.Glob(pattern)
	if len(matches) > 0 {
		pattern = matches[0]
	}
	return w.Need(pattern, "run make tools")
}

// addAgent refuses where an agent could reach its vendor, or a server of the user's.
func (w *World) addAgent(program, path string) {
	w.t.Helper()
	if !Isolated() {
		w.t.Fatalf("%s may run only in a network namespace of its own", program)
	}
	w.must(os.Symlink(path, filepath.Join(w.Bin, program)))
	w.Env["SHELL"] = "/bin/bash"
	w.Env["PICKET_WIRE"] = "off" // or it would hide what the hooks let through
}

// AddClaudeCode puts the real claude on PATH, talking to the scripted model.
func (w *World) AddClaudeCode() {
	w.t.Helper()
	w.addAgent("claude", w.Tool("claude-code", "@anthropic-ai/claude-code-linux-*64/claude"))
	w.Env["ANTHROPIC_BASE_URL"] = w.Model.URL
	w.Env["ANTHROPIC_API_KEY"] = "no-key"
	w.Env["ANTHROPIC_MODEL"] = "claude-sonnet-4-5"
	w.Env["CLAUDE_CODE_TMPDIR"] = w.Temp
	w.Env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
	w.Env["DISABLE_TELEMETRY"] = "1"
	w.Env["DISABLE_AUTOUPDATER"] = "1"
}

// AddCodex puts the real codex on PATH, talking to the scripted model. Only a
// model that Codex knows by name is offered apply_patch. With none, Codex takes its default, which uses code mode.
func (w *World) AddCodex(model string) {
	w.t.Helper()
	w.addAgent("codex", w.Tool("codex", "@openai/codex-linux-*64/vendor/*/bin/codex"))
	w.t.Cleanup(w.endCodexServers)
	w.Env["SCRIPTED_KEY"] = "no-key"
	if model != "" {
		model = fmt.Sprintf("model = %q\n", model)
	}
	w.WriteFile(filepath.Join(w.Home, ".codex", "config.toml"), model+fmt.Sprintf(`model_provider = "scripted"
sandbox_mode = "workspace-write"
check_for_update_on_startup = false
analytics.enabled = false
features = { plugins = false, apps = false }
model_providers.scripted = { name = "scripted", base_url = %q, wire_api = "responses", env_key = "SCRIPTED_KEY" }
`, w.Model.URL))
}

// AddGemini puts the real gemini on PATH, talking to the scripted model, in a project that the person trusts.
func (w *World) AddGemini() {
	w.t.Helper()
	w.addAgent("gemini", w.Tool("gemini-cli", "@google/gemini-cli/bundle/gemini.js"))
	w.Env["GOOGLE_GEMINI_BASE_URL"] = w.Model.URL
	w.Env["GEMINI_API_KEY"] = "no-key"
	w.Env["GEMINI_MODEL"] = "gemini-2.5-flash" // or another model is asked first which to use
	w.Env["GEMINI_CLI_NO_RELAUNCH"] = "true"
	w.WriteFile(filepath.Join(w.Home, ".gemini", "trustedFolders.json"), JSON(Object{w.Project: "TRUST_FOLDER"}))
	w.ConfigureGemini(Object{})
}

// ConfigureGemini writes the user's settings: those that keep Gemini CLI offline, and more.
func (w *World) ConfigureGemini(more Object) (path string) {
	w.t.Helper()
	settings := Object{
		"security":  Object{"auth": Object{"selectedType": "gemini-api-key"}},
		"privacy":   Object{"usageStatisticsEnabled": false},
		"telemetry": Object{"enabled": false},
		"general":   Object{"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
		"model":     Object{"disableLoopDetection": true},
	}
	maps.Copy(settings, more)
	return w.WriteFile(filepath.Join(w.Home, ".gemini", "settings.json"), "// for the tests\n"+JSON(settings)+"\n")
}
