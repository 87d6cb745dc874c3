package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"picket/internal/testkit/agenttest"
)

// wantOnlyThroughEgress checks that the model has had that many requests, and none of them straight from Pi.
func (k keyed) wantOnlyThroughEgress(want int) {
	k.tb.Helper()
	if got := len(k.Model.Requests()); got != want || int(k.arrived.Load()) != want {
		k.tb.Errorf("got %d requests, %d of them through the egress, want %d", got, k.arrived.Load(), want)
	}
}

// policies returns the world's policy, and a copy that does not load and lacks the word "provider".
func (k keyed) policies() (good, mistyped string) {
	good = k.ReadFile(filepath.Join(k.PicketHome, "picket.toml"))
	return good, strings.ReplaceAll(good, "[[provider]]", "[[provder]]")
}

func TestPolicyThatNeverLoadedSendsNothingToItsProviders(t *testing.T) {
	onEachVersion(t, func(t *testing.T, w world, _ string) {
		k := withEgress(w)
		good, mistyped := k.policies()
		k.SetPolicy(mistyped)
		if outcome := k.Print(agenttest.Guarded(), "Hello."); outcome.Status == 0 {
			t.Errorf("got %v, want a failure", outcome)
		}
		pi := k.RPC(agenttest.Guarded("-e", k.fixture("egress.js")))
		k.wantIn(pi.Slash("/aside"), "not sent")
		k.wantIn(pi.Slash("/picket"), "Egress: not working, so no request")

		switchOff(pi, true)
		k.wantIn(lastReply(pi, "While off."), "Picket did not send the request", "does not load")
		k.wantIn(pi.Slash("/picket"), "Egress: not working, so no request")
		k.wantOnlyThroughEgress(0)

		// No prompt comes between the repair and the request.
		k.SetPolicy(good)
		k.wantIn(pi.Slash("/aside"), agenttest.Done)
		k.wantOnlyThroughEgress(1)
	})
}

func TestLastGoodPolicyKeepsTheEgressAfterARestart(t *testing.T) {
	onEachVersion(t, func(_ *testing.T, w world, _ string) {
		k := withEgress(w)
		_, mistyped := k.policies()
		k.MustRun("picket", "serve", "--detach")
		k.MustRun("picket", "stop")
		k.SetPolicy(mistyped)
		// Pi has no key, so it can choose the model only if the provider is pointed while it starts.
		models := filepath.Join(k.AgentDir, "models.json")
		k.WriteFile(models, strings.ReplaceAll(k.ReadFile(models), `"apiKey":"no-key",`, ""))

		pi := k.RPC(agenttest.Guarded())
		k.answers(pi, "Hello.")
		switchOff(pi, true)
		k.answers(pi, "While off.")
		k.wantIn(pi.Slash("/picket"), "2 signed so far")
		k.wantOnlyThroughEgress(2)
	})
}

func TestProviderThatABrokenEditAddsGetsNoRequest(t *testing.T) {
	k := withEgress(newWorld(t, agenttest.Config{}))
	good, mistyped := k.policies()
	k.SetPolicy("# No provider yet.\n")
	k.MustRun("picket", "serve", "--detach")
	k.SetPolicy(mistyped)
	pi := k.RPC(agenttest.Guarded())
	k.wantIn(lastReply(pi, "Hello."), "Picket did not send the request", "does not load")
	k.wantIn(pi.Slash("/picket"), "Egress: not working, so no request")
	k.wantOnlyThroughEgress(0)

	k.SetPolicy(good)
	k.answers(pi, "Mended.")
	k.wantOnlyThroughEgress(1)
}
