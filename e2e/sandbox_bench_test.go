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

const stopwatchRounds = 60

// startTimes are in milliseconds: two medians, and the session's first command.
type startTimes struct {
	Bare     float64 `json:"bare"`
	Confined float64 `json:"confined"`
	First    float64 `json:"first"`
}

// BenchmarkConfinedCommand compares a bash call in the real Pi, from its decision
// to its result, with bare bubblewrap in the same namespaces. The target is 2 times at most.
func BenchmarkConfinedCommand(b *testing.B) {
	for _, size := range projecttest.Sizes {
		b.Run(size.String(), func(b *testing.B) {
			w := benchWorld(b)
			ms := w.timeStarts(size)
			confined := strings.Count(w.MustRun("picket", "log", "--json"), `"sandbox":"workspace"`)
			if confined < stopwatchRounds {
				b.Fatalf("got %d confined calls in the journal, want %d", confined, stopwatchRounds)
			}
			b.ReportMetric(ms.Bare, "bare-ms")
			b.ReportMetric(ms.Confined, "confined-ms")
			b.ReportMetric(ms.First, "first-ms")
			b.ReportMetric(ms.Confined/ms.Bare, "x-bare")
		})
	}
}

// BenchmarkPeerSandbox does the same for Anthropic's sandbox-runtime, as a library.
// It leaves out the project with many dotenv files, which the peer is not told to hide.
func BenchmarkPeerSandbox(b *testing.B) {
	for _, size := range projecttest.Sizes {
		if size.Dotenvs > 0 {
			continue
		}
		b.Run(size.String(), func(b *testing.B) {
			w := benchWorld(b)
			w.Need("socat", "install socat, which the peer needs")
			peer := w.Tool("sandbox-runtime", "@anthropic-ai/sandbox-runtime/dist/cli.js")
			w.Env["STOPWATCH_PEER"] = filepath.Join(peer, "..", "index.js")
			ms := w.timeStarts(size)
			b.ReportMetric(ms.Confined/ms.Bare, "x-bare")
		})
	}
}

func (w world) timeStarts(size projecttest.Size) (ms startTimes) {
	w.needBubblewrap()
	w.SetPolicy(alwaysConfined)
	for _, name := range []string{"project/.env", ".ssh/id_ed25519", ".ssh/config", ".aws/credentials"} {
		w.WriteFile(w.Home+"/"+name, "text")
	}
	w.must(size.Fill(w.Project))
	w.Env["STOPWATCH_EXTENSION"] = strings.TrimSpace(w.MustRun("picket", "extension"))
	pi := w.RPC(agenttest.Plain("-e", w.fixture("sandbox-stopwatch.js")))
	w.must(json.Unmarshal([]byte(pi.Slash(fmt.Sprint("/stopwatch ", stopwatchRounds))), &ms))
	return ms
}
