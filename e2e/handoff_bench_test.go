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
	source := w.WriteFile(w.Temp+"/empty.go", "package main\n\nfunc main() {}\n")
	sources := map[string]string{"empty": source, "gh": source, "listed": source, "watch": w.fixture("stopwatch.go")}
	for name, file := range sources {
		output, err := exec.Command("go", "build", "-o", filepath.Join(w.Bin, name), file).CombinedOutput()
		if err != nil {
			b.Fatalf("%v: %s", err, output)
		}
	}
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
