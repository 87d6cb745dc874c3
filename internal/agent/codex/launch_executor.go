package codex

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/pelletier/go-toml/v2"

	"picket/internal/agent"
	"picket/internal/agent/hook"
	"picket/internal/agent/setup"
	"picket/internal/base/home"
	"picket/internal/policy"
)

const (
	// executorVariable names an executor where there is no environments.toml. Codex takes only a WebSocket.
	executorVariable = "CODEX_EXEC_SERVER_URL"
	// ownExecutorPath is followed by a secret, without which nobody is served.
	ownExecutorPath = "/picket-executor-"

	// inExecutor follows the key of an MCP server, and has that executor start it.
	inExecutor = `.environment_id="remote"`

	systemConfig = "/etc/codex/config.toml"

	// PathVariable gives that path to the executor, and ListenerFD is where it finds its socket.
	PathVariable = "PICKET_EXECUTOR_PATH"
	ListenerFD   = 3
)

var _ agent.LaunchConfiner = Adapter{}

// ConfineLaunch implements [agent.LaunchConfiner]. Where the person has an executor already, that one stays.
func (a Adapter) ConfineLaunch(where policy.Where, args []string, machine agent.Machine) ([]string, error) {
	folder := a.Folder(where)
	hasExecutor := os.Getenv(executorVariable) != "" || hook.ReadSettings(filepath.Join(folder, environmentsFile)) != ""
	if hasExecutor || !mayHaveFullAccess(where, folder, args) || !machine.Confines() {
		return args, nil
	}
	address, err := startExecutor(machine.Env)
	if err != nil {
		return nil, fmt.Errorf("cannot start the executor that confines Codex's commands: %w", err)
	}
	position, err := placeForSettings(agent.Options(args))
	if err != nil {
		return nil, err
	}
	args = slices.Concat(args[:position], serverSettings(where, folder, args), args[position:])
	return args, os.Setenv(executorVariable, address)
}

// serverSettings have the executor start each MCP server that is a program. With an executor from a
// variable, Codex has no local environment for them. They run unconfined, as they would there.
func serverSettings(where policy.Where, folder string, args []string) (flags []string) {
	cwd := setup.Absolute(where.Cwd, cmp.Or(hook.SingleValues(args, "-C", "--cd")...))
	var texts []string
	for _, path := range settingsFiles(where, folder, args) {
		texts = append(texts, hook.ReadSettings(path))
	}
	programs := map[string]string{} // the folder of each
	for _, text := range append(texts, hook.SingleValues(args, "-c", "--config")...) {
		var config struct {
			Servers map[string]struct {
				Command string `toml:"command"`
				Cwd     string `toml:"cwd"`
			} `toml:"mcp_servers"`
		}
		_ = toml.Unmarshal([]byte(text), &config) // what cannot be read names no server
		for name, server := range config.Servers {
			if server.Command != "" {
				programs[name] = setup.Absolute(cwd, server.Cwd)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(programs)) {
		key := "mcp_servers." + name
		flags = append(flags, "-c", key+inExecutor, "-c", key+".cwd="+quote(programs[name]))
	}
	return flags
}

// settingsFiles lists those that Codex reads, the weakest first.
func settingsFiles(where policy.Where, folder string, args []string) []string {
	files := append([]string{systemConfig, filepath.Join(folder, "config.toml")}, profileFiles(folder, args)...)
	user, _ := readConfig(folder) // Codex does not start with a file that cannot be read
	for _, project := range slices.Compact([]string{where.Project, where.Cwd}) {
		trust := cmp.Or(user.Projects[project].Trust, user.Projects[home.MainTree(where.Project)].Trust)
		if trust == "trusted" {
			files = append(files, filepath.Join(project, ".codex", "config.toml"))
		}
	}
	return files
}

// mayHaveFullAccess need not know which source wins, since the executor leaves a command in any sandbox of Codex's.
func mayHaveFullAccess(where policy.Where, folder string, args []string) bool {
	grants := func(text string) bool { return strings.Contains(text, fullAccess) }
	if sandboxIn(args) == fullAccess || slices.ContainsFunc(settingOptions(args), grants) {
		return true
	}
	files := append(profileFiles(folder, args), systemConfig, filepath.Join(folder, "config.toml"))
	for _, start := range append(hook.SingleValues(args, "-C", "--cd"), where.Cwd) {
		start, _ = filepath.Abs(start) // the working folder is known
		for ; start != filepath.Dir(start); start = filepath.Dir(start) {
			files = append(files, filepath.Join(start, ".codex", "config.toml"))
		}
	}
	return slices.ContainsFunc(files, func(path string) bool {
		read := readModes(hook.ReadSettings(path))
		return grants(read.Sandbox) || grants(read.Permissions)
	})
}

// startExecutor opens the socket itself, so that Codex need not wait for the executor to be ready.
func startExecutor(env []string) (address string, err error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return "", err
	}
	defer listener.Close()
	socket, err := listener.File()
	if err != nil {
		return "", err
	}
	defer socket.Close()
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	path := ownExecutorPath + rand.Text()
	executor := exec.Command(self, "codex-executor")
	executor.Env = append(slices.Clip(env), PathVariable+"="+path)
	executor.ExtraFiles = []*os.File{socket}
	executor.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // Ctrl-C is for Codex alone
	return "ws://" + listener.Addr().String() + path, executor.Start()
}

// usesOwnExecutor reports whether init or the launcher has made Picket the session's executor.
func usesOwnExecutor(x hook.Exchange, folder string) bool {
	if file := hook.ReadSettings(filepath.Join(folder, environmentsFile)); file != "" {
		return isOwnExecutor(file)
	}
	return strings.Contains(x.Env[executorVariable], ownExecutorPath)
}
