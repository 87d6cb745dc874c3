package codex

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"picket/internal/agent"
	"picket/internal/agent/hook"
	"picket/internal/base/home"
	"picket/internal/policy"
)

// Codex reads environments.toml once, as it starts, and no flag stands in for it. A variable can name an
// executor, but then Codex has no local environment: no MCP server starts, and a typed command ends Codex.
// So a launch lays the file down, and its executor takes it away again.

const (
	// launchVariable holds the line that marks the file of one launch.
	launchVariable = "PICKET_CODEX_LAUNCH"
	launchMark     = "# This copy is for one `picket codex`, which removes it: "
	// readPatience is how long another launch's Codex has to read its file.
	readPatience = 10 * time.Second
)

var _ agent.LaunchConfiner = Adapter{}

// ConfineLaunch implements [agent.LaunchConfiner]. Where the person has an executor already, that one stays.
func (a Adapter) ConfineLaunch(where policy.Where, args []string, machine agent.Machine) ([]string, error) {
	folder := a.Folder(where)
	path := filepath.Join(folder, environmentsFile)
	present := hook.ReadSettings(path)
	hasLastingFile := present != "" && !strings.Contains(present, launchMark)
	if hasLastingFile && isOwnExecutor(present) {
		return withoutAddDir(where.Cwd, args)
	}
	hasExecutor := hasLastingFile || os.Getenv("CODEX_EXEC_SERVER_URL") != ""
	if hasExecutor || !mayHaveFullAccess(where, folder, args) || !machine.Confines() {
		return args, nil
	}
	args, err := withoutAddDir(where.Cwd, args)
	if err != nil {
		return nil, err
	}
	mark := launchMark + rand.Text()
	if err := layLaunchFile(path, mark); err != nil {
		return nil, fmt.Errorf("cannot give Codex the executor that confines its commands: %w", err)
	}
	return args, os.Setenv(launchVariable, mark)
}

// mayHaveFullAccess need not know which source wins, since the executor leaves a command in any sandbox of Codex's.
func mayHaveFullAccess(where policy.Where, folder string, args []string) bool {
	grants := func(text string) bool { return strings.Contains(text, fullAccess) }
	if sandboxIn(args) == fullAccess || slices.ContainsFunc(settingOptions(args), grants) {
		return true
	}
	files := append(profileFiles(folder, args), "/etc/codex/config.toml", filepath.Join(folder, "config.toml"))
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

// layLaunchFile takes its turn after any other launch.
func layLaunchFile(path, mark string) error {
	text, err := executorText()
	if err != nil {
		return err
	}
	folder, err := home.LockFolder(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer folder.Close()
	for isUnread(path) {
		time.Sleep(20 * time.Millisecond)
	}
	if err := home.WriteFile(path, []byte(text+mark+"\n"), 0o600); err != nil {
		return err
	}
	return startSweeper(path, mark)
}

func isUnread(path string) bool {
	info, err := os.Stat(path)
	return err == nil && time.Since(info.ModTime()).Abs() < readPatience
}

// startSweeper is for a Codex that ends without starting its executor, as with --help.
func startSweeper(path, mark string) error {
	const script = `(while grep -qsF "$2" "$1"; do kill -0 "$3" || rm -f "$1" || exit; sleep .2; done) &`
	sweeper := exec.Command("/bin/sh", "-c", script, "sh", path, mark, strconv.Itoa(os.Getpid()))
	sweeper.Dir = "/"
	sweeper.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return sweeper.Run()
}

// RemoveLaunchFile is for an executor that has started, which shows that its Codex has read the file.
func RemoveLaunchFile(dirs home.Dirs) {
	mark := os.Getenv(launchVariable)
	path := filepath.Join(Adapter{}.Folder(policy.Where{Dirs: dirs}), environmentsFile)
	if mark != "" && strings.Contains(hook.ReadSettings(path), mark) {
		_ = os.Remove(path) // or else the sweeper does
	}
}

// usesOwnExecutor reports whether init or the launcher has made Picket the session's executor.
func usesOwnExecutor(x hook.Exchange, folder string) bool {
	return x.Env[launchVariable] != "" || isOwnExecutor(hook.ReadSettings(filepath.Join(folder, environmentsFile)))
}
