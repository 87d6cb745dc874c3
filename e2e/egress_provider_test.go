package e2e

import (
	"strings"
	"testing"

	"picket/internal/testkit/agenttest"
)

func TestProviderIsFollowedThroughEditsAndReloads(t *testing.T) {
	onEachVersion(t, func(t *testing.T, w world, _ string) {
		k := withEgress(w)
		k.SetPolicy("")
		pi := k.RPC(agenttest.Guarded("-e", k.fixture("egress.js")))
		wantThrough := func(want int32) {
			t.Helper()
			k.answers(pi, "Hello.")
			if k.arrived.Load() != want {
				t.Errorf("got %d requests through the egress, want %d", k.arrived.Load(), want)
			}
		}
		wantThrough(0)
		k.wantIn(pi.Slash("/picket"), "Egress: not in use")
		k.configure("", "key_command = 'cat ~/keys/model'")
		wantThrough(1)
		pi.Slash("/again")
		wantThrough(2)
		pi.Do(object{"type": "new_session"})
		wantThrough(3)
		k.wantIn(k.outcomes("receipt")+".", "signed signed signed .")
		pi.Slash("/aside 1000000") // too long for one part
		if got := strings.Count(k.lastRequest(), "An aside."); got != 1_000_000 {
			t.Errorf("got %d lines of a long request", got)
		}
		k.SetPolicy("")
		wantThrough(4)
	})
}

func TestProviderThatAnExtensionRegistersIsPointedToo(t *testing.T) {
	onEachVersion(t, func(t *testing.T, w world, _ string) {
		k := withEgress(w)
		k.configure(k.providerTable("own", k.keyFile), "key_file = '~/keys/model'")
		model := object{
			"id": "m", "name": "m", "input": []string{"text"}, "contextWindow": 100_000, "maxTokens": 1000,
			"cost": object{"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0},
		}
		config := object{
			"api": agenttest.OpenAIChat, "baseUrl": k.Model.URL, "apiKey": "own", "models": []object{model},
		}
		source := `export default (pi) => pi.registerProvider("own", ` + agenttest.JSON(config) + `);`
		extension := k.WriteFile(k.Root+"/own.js", source)
		outcome := k.Print(agenttest.Guarded("-e", extension, "--model", "own/m"), "Hello.")
		if outcome.Status != 0 || k.arrived.Load() != 1 {
			t.Errorf("got %d requests through the egress: %v", k.arrived.Load(), outcome)
		}
	})
}

func TestProviderThatPiLacksIsReported(t *testing.T) {
	k := withEgress(newWorld(t, agenttest.Config{}))
	k.configure(k.providerTable("OpenAI", k.keyFile), "key_file = '~/keys/model'")
	warnings := k.Print(agenttest.Guarded(), "Hello.").Stderr
	k.wantIn(warnings, `Pi has no provider "OpenAI"`)
	k.wantNotIn(warnings, "scripted")
	k.wantIn(k.MustRun("picket", "doctor"), `warn egress: Pi has no provider "OpenAI"`, `write "openai"`)
}
