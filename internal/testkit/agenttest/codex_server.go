package agenttest

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// endCodexServers ends the shared server that Codex's terminal leaves running, and its updater.
// They run from a copy of Codex in this world's home, and in this test's own network.
func (w *World) endCodexServers() {
	ownNetwork, _ := os.Readlink("/proc/self/ns/net") // an agent runs only on Linux
	processes, _ := filepath.Glob("/proc/[0-9]*")     // the pattern is valid
	for _, process := range processes {
		program, _ := os.Readlink(process + "/exe") // it may have ended
		network, _ := os.Readlink(process + "/ns/net")
		if network != ownNetwork || !strings.HasPrefix(program, w.Home+"/.codex/packages/") {
			continue
		}
		if pid, err := strconv.Atoi(filepath.Base(process)); err == nil {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
}
