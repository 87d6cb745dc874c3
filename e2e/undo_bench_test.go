package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"picket/internal/testkit/agenttest"
)

// BenchmarkLargeProject is the daemon's memory once Pi has waited for the first
// checkpoint of 100,000 files, and has shown its progress.
func BenchmarkLargeProject(b *testing.B) {
	w := benchWorld(b)
	for folder := range 5000 {
		path := w.Path(fmt.Sprintf("p%d/q%d", folder/50, folder%50))
		w.must(os.MkdirAll(path, 0o755))
		for file := range 20 {
			w.must(os.WriteFile(fmt.Sprint(path, "/file", file), fmt.Append(nil, folder, file), 0o644))
		}
	}
	pi := w.RPC(agenttest.Guarded())
	pi.Try(agenttest.Bash("rm -r p99"))
	b.ReportMetric(w.daemonMB(resident), "MB-resident")
	if !strings.Contains(agenttest.JSON(pi.Events()), "saving the project") {
		b.Error("Pi showed no progress")
	}
	w.MustRun("picket", "undo", "--yes")
	w.wantFile("p99/q49/file19", "4999 19")
}
