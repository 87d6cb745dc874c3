package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"picket/internal/testkit/agenttest"
)

// BenchmarkHandOff times whole processes in turn, from inside a confined command of the real Pi. Each
// program is an empty Go program, so what its start takes beyond that is added. The target is 4 times at most.
// gh is judged, recorded and given a second sandbox; a listed program gets none; gh --version stays inside.
func BenchmarkHandOff(b *testing.B) {
	w := benchWorld(b)
	w.needBubblewrap()
	w.SetPolicy(alwaysConfined + "outside = ['gh', 'listed']")
	w.WriteFile(w.Home+"/.config/gh/hosts.yml", "")
	w.buildStopwatch("empty", "gh", "listed")
	w.WriteFile("job.sh", "exec "+w.Bin+"/watch empty 'gh run list' listed 'gh --version'")
	result := w.RPC(agenttest.Guarded()).Try(agenttest.Bash("sh job.sh"))

	var empty, sandboxed, listed, direct float64
	_, err := fmt.Sscan(result, &empty, &sandboxed, &listed, &direct)
	recorded := strings.Count(w.MustRun("picket", "log", "--json"), `"sandbox":"hand-off"`)
	if err != nil || recorded == 0 {
		b.Fatalf("got %d hand-offs in the journal, and the result %q", recorded, result)
	}
	b.ReportMetric(empty, "empty-ms")
	b.ReportMetric((sandboxed-empty)/empty, "added/empty")
	b.ReportMetric((listed-empty)/empty, "listed-added/empty")
	b.ReportMetric((direct-empty)/empty, "shim-added/empty")
}

// BenchmarkGitTransport compares git ls-remote with the same git started by its path, which hands nothing off.
// A script stands in for ssh, and serves the project's own repository.
func BenchmarkGitTransport(b *testing.B) {
	w := benchWorld(b)
	w.needBubblewrap()
	w.SetPolicy(alwaysConfined)
	w.buildStopwatch("empty")
	git, err := exec.LookPath("git")
	w.must(err)
	ssh := w.WriteFile(w.Bin+"/stand-in", "exec "+git+" upload-pack "+w.Project)
	w.MustRun("git", "init", "-q")
	w.MustRun("git", "remote", "add", "origin", "box.test:own.git")
	w.MustRun("git", "config", "core.sshCommand", "sh "+ssh)
	w.MustRun("git", "config", "ssh.variant", "simple")
	w.WriteFile("job.sh", "exec "+w.Bin+"/watch empty '"+git+" ls-remote origin' 'git ls-remote origin'")
	result := w.RPC(agenttest.Guarded()).Try(agenttest.Bash("sh job.sh"))

	var empty, direct, handedOff float64
	if _, err := fmt.Sscan(result, &empty, &direct, &handedOff); err != nil {
		b.Fatalf("got the result %q", result)
	}
	b.ReportMetric(direct, "direct-ms")
	b.ReportMetric((handedOff-direct)/empty, "added/empty")
}

// buildStopwatch installs it as watch, and an empty Go program under each of the names.
func (w world) buildStopwatch(empties ...string) {
	sources := map[string]string{"watch": w.fixture("stopwatch.go")}
	for _, name := range empties {
		sources[name] = w.WriteFile(w.Temp+"/empty.go", "package main\n\nfunc main() {}\n")
	}
	for name, file := range sources {
		output, err := exec.Command("go", "build", "-o", filepath.Join(w.Bin, name), file).CombinedOutput()
		if err != nil {
			w.tb.Fatalf("%v: %s", err, output)
		}
	}
}
