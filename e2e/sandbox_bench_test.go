package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"picket/internal/pitest"
)

// BenchmarkConfinedCommand compares a bash call in the real Pi, from its decision
// to its result, with bare bubblewrap in the same namespaces. The target is 3 times at most.
func BenchmarkConfinedCommand(b *testing.B) {
	const rounds = 200
	for _, size := range []struct{ folders, files int }{{0, 0}, {1000, 100}, {10_000, 10}} {
		b.Run(fmt.Sprintf("files=%d/folders=%d", size.folders*size.files, size.folders), func(b *testing.B) {
			w := benchWorld(b)
			w.needBubblewrap()
			w.SetPolicy(alwaysConfined)
			for _, name := range []string{"project/.env", ".ssh/id_ed25519", ".ssh/config", ".aws/credentials"} {
				w.WriteFile(w.Home+"/"+name, "text")
			}
			for i := range size.folders * size.files {
				folder := i / size.files
				w.WriteFile(fmt.Sprintf("src/%d/%d/%d.c", folder/100, folder%100, i), "")
			}
			w.Env["STOPWATCH_EXTENSION"] = strings.TrimSpace(w.MustRun("picket", "extension"))
			pi := w.RPC(pitest.Plain("-e", w.fixture("sandbox-stopwatch.js")))
			shown := pi.Slash(fmt.Sprint("/stopwatch ", rounds))
			if confined := strings.Count(w.MustRun("picket", "log", "--json"), `"sandbox":"workspace"`); confined < rounds {
				b.Fatalf("got %d confined calls in the journal, want %d: %v", confined, rounds, pi.Events())
			}
			var ms struct {
				Bare     float64 `json:"bare"`
				Confined float64 `json:"confined"`
			}
			w.must(json.Unmarshal([]byte(shown), &ms))
			b.ReportMetric(ms.Bare, "bare-ms")
			b.ReportMetric(ms.Confined, "confined-ms")
			b.ReportMetric(ms.Confined/ms.Bare, "x-bare")
		})
	}
}
