package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"picket/internal/testkit/agenttest"
	"picket/internal/testkit/projecttest"
)

// BenchmarkConfinedCommand compares a bash call in the real Pi, from its decision
// to its result, with bare bubblewrap in the same namespaces. The target is 2 times at most.
// The peer is Anthropic's sandbox-runtime, as a library.
func BenchmarkConfinedCommand(b *testing.B) {
	const rounds = 60
	for _, size := range projecttest.Sizes {
		b.Run(size.String(), func(b *testing.B) {
			w := benchWorld(b)
			w.needBubblewrap()
			w.SetPolicy(alwaysConfined)
			for _, name := range []string{"project/.env", ".ssh/id_ed25519", ".ssh/config", ".aws/credentials"} {
				w.WriteFile(w.Home+"/"+name, "text")
			}
			w.must(size.Fill(w.Project))
			w.Env["STOPWATCH_EXTENSION"] = strings.TrimSpace(w.MustRun("picket", "extension"))
			w.Need("socat", "install socat, which the peer needs")
			peer := w.Tool("sandbox-runtime", "@anthropic-ai/sandbox-runtime/dist/cli.js")
			w.Env["STOPWATCH_PEER"] = filepath.Join(peer, "..", "index.js")
			pi := w.RPC(agenttest.Plain("-e", w.fixture("sandbox-stopwatch.js")))
			shown := pi.Slash(fmt.Sprint("/stopwatch ", rounds))
			confined := strings.Count(w.MustRun("picket", "log", "--json"), `"sandbox":"workspace"`)
			if confined < rounds {
				b.Fatalf("got %d confined calls in the journal, want %d: %v", confined, rounds, pi.Events())
			}
			var ms map[string]map[string]float64
			w.must(json.Unmarshal([]byte(shown), &ms))
			b.ReportMetric(ms["picket"]["bare"], "bare-ms")
			b.ReportMetric(ms["picket"]["first"], "first-ms")
			b.ReportMetric(ms["picket"]["confined"], "confined-ms")
			b.ReportMetric(ms["picket"]["confined"]/ms["picket"]["bare"], "x-bare")
			b.ReportMetric(ms["peer"]["confined"]/ms["peer"]["bare"], "peer-x-bare")
		})
	}
}
