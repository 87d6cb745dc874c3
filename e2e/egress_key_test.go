package e2e

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"picket/internal/testkit/agenttest"
)

func TestKeyFromTheEnvironmentStaysWithServe(t *testing.T) {
	k := withEgress(newWorld(t, agenttest.Config{}))
	k.must(os.Remove(k.keyFile))
	k.configure("", "key_env = 'MODEL_LOGIN'")
	k.Env["MODEL_LOGIN"] = k.key
	k.wantIn(k.Run("picket", "doctor").Stdout, "only under `picket serve`")
	k.MustRun("picket", "stop")

	var log strings.Builder
	daemon := k.Command(t.Context(), "picket", "serve")
	daemon.Stdout = &log
	daemon.Stderr = &log
	k.must(daemon.Start())
	k.WaitFor("the egress", func() bool { return !k.egressIsDown() })
	k.wantIn(k.Run("picket", "doctor").Stdout, "still finds a key in MODEL_LOGIN")

	// A daemon that started on demand in its place would not have the key.
	k.upgrade()

	// Pi has no key of its own, and would send even loopback requests to its proxy.
	models := filepath.Join(k.AgentDir, "models.json")
	k.WriteFile(models, strings.ReplaceAll(k.ReadFile(models), `"apiKey":"no-key",`, ""))
	k.Env["HTTP_PROXY"] = serve(k.world, func(http.ResponseWriter, *http.Request) {
		t.Error("the proxy got a request")
	})
	pi := k.RPC(agenttest.Guarded())
	k.wantIn(pi.Try(agenttest.Bash("env; cat /proc/$PPID/environ")), "PICKET_HOME")
	k.wantNotIn(k.lastRequest(), "MODEL_LOGIN")
	pi.Close()
	k.MustRun("picket", "stop")
	k.must(daemon.Wait())
	places := k.traces(pi)
	places["the daemon's log"] = log.String()
	k.wantCanaries(canaries{"key": k.key}, places, true)
}

func TestKeyStaysFromPiWhileThePolicyIsBroken(t *testing.T) {
	k := withEgress(newWorld(t, agenttest.Config{}))
	k.configure("listen = half written", "key_env = 'MODEL_LOGIN'")
	k.Env["MODEL_LOGIN"] = k.key
	seen := k.Temp + "/seen"
	witness := k.WriteFile(k.Temp+"/witness.ts", fmt.Sprintf(`import { writeFileSync } from "node:fs";
export default (pi) => pi.on("session_shutdown", () => writeFileSync(%q, JSON.stringify(process.env)));`, seen))
	environment := func(launch agenttest.Launch) string {
		k.must(os.RemoveAll(seen))
		k.Print(launch, "Hello.")
		return k.ReadFile(seen)
	}
	k.wantIn(environment(agenttest.Plain("-e", witness)), k.key)
	k.wantNotIn(environment(agenttest.Guarded("-e", witness)), k.key)
	k.MustRun("picket", "init", "pi", "--yes")
	k.wantNotIn(environment(agenttest.Plain("-e", witness)), k.key)

	// The last good version does not name the variable.
	k.SetPolicy("# No provider yet.\n")
	k.wantIn(environment(agenttest.Plain("-e", witness)), k.key)
	k.configure("listen = half written", "key_env = 'MODEL_LOGIN'")
	k.wantNotIn(environment(agenttest.Plain("-e", witness)), k.key)
}

func TestKeysAreKnownValues(t *testing.T) {
	k := withEgress(newWorld(t, agenttest.Config{}))
	// Neither key has a form that a detector knows, and the spare one is never used.
	spare := strings.ToLower(rand.Text())
	spareFile := k.WriteFile(filepath.Join(k.Home, "keys", "spare"), spare)
	k.WriteFile(k.keyFile, k.key[len("sk-"):])
	// The sandbox would hide the spare key's file.
	k.configure(k.providerTable("mistral", spareFile)+"\n"+unconfined, "key_command = 'printf sk-; cat ~/keys/model'")
	k.WriteFile("show.sh", "cat ~/keys/spare; printf ' sk-'; cat ~/keys/model\n")
	pi := k.RPC(agenttest.Guarded())
	if seen := pi.Try(agenttest.Bash("sh show.sh")); strings.Count(seen, "[SECRET:known-value:") != 2 {
		t.Errorf("the model saw %q, want two known values", seen)
	}
	k.must(os.RemoveAll(filepath.Dir(spareFile)))
	k.wantCanaries(canaries{"key": k.key[len("sk-"):], "spare key": spare}, k.traces(pi), true)
}
