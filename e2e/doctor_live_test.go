package e2e

import (
	"path/filepath"
	"testing"

	"picket/internal/testkit/agenttest"
)

func TestDoctorLive(t *testing.T) {
	onEachVersion(t, func(t *testing.T, w world, version string) {
		k := withEgress(w)
		k.wantIn(k.MustRun("picket", "doctor", "--live", "--print"), "1. no receipt", "5. compaction")
		if k.Exists(k.socket()) || k.arrived.Load() > 0 {
			t.Error("--print ran something")
		}
		k.Model.Play(agenttest.Say("ok"), agenttest.Use(agenttest.Write("picket-live.txt", "ok")))
		k.wantIn(k.MustRun("picket", "doctor", "--live"), "ok   egress", "ok   live: no receipt",
			"ok   live: denied prompt", "ok   live: redaction", "ok   live: write", "ok   live: compaction")
		if version != agenttest.Newest {
			return
		}
		fails := func(causes ...string) {
			t.Helper()
			outcome := k.Run("picket", "doctor", "--live")
			k.wantIn(outcome.String(), append(causes, "exit status 1")...)
			k.wantNotIn(outcome.String(), k.key)
		}
		k.WriteFile(k.keyFile, k.key+"-revoked")
		fails("fail live: redaction", "401", "wrong key")
		k.SetPolicy("disable = ['example-ssn']\n" + k.ReadFile(filepath.Join(k.PicketHome, "picket.toml")))
		fails("fail live: denied prompt", "was in a request")
	})
}
