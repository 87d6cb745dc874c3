package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"picket/internal/testkit/agenttest"
)

// installPicketPack makes a package that depends on pi/, and returns its extension.
func (w world) installPicketPack() string {
	w.tb.Helper()
	folder := filepath.Join(w.Root, "pack")
	w.WriteFile(folder+"/pack.js", w.ReadFile(w.fixture("pack.js")))
	w.must(os.Mkdir(folder+"/node_modules", 0o700))
	w.must(os.Symlink(w.Checkout+"/pi", folder+"/node_modules/picket"))
	return w.WriteFile(folder+"/index.js", w.ReadFile(w.fixture("picket-pack.js")))
}

// governorPack writes a pack for pi-governor's client, with rules in JavaScript.
func (w world) governorPack(id, rules string) string {
	const source = `import { registerRules } from %q;
		export default (pi) => void registerRules(pi, { id: %q, rules: [%s] });`
	return w.WriteFile(w.Root+"/"+id+".js", fmt.Sprintf(source, w.fixture("governor-client.js"), id, rules))
}

// wantPackHosted goes through the rules in testdata/pack.js.
func (w world) wantPackHosted(pi *agenttest.Session) {
	w.tb.Helper()
	w.wantIn(pi.Slash("/pack"), "hosted")
	w.blocked(pi, mark("wipe", "wiped"), "Do not retry", "The pack forbids wiping.")
	w.blocked(pi, mark("deploy", "production"), "Do not retry")
	w.runs(pi, mark("deploy", "staging"))
	for _, fault := range []string{"promise", "throw", "edit"} {
		w.blocked(pi, agenttest.Call{Tool: "deploy", Args: object{"marker": fault, "fault": fault}}, "Do not retry")
	}
	notify := agenttest.Call{Tool: "notify", Args: object{"marker": "notified", "to": "the team"}}
	dialog := w.approve(pi, notify, "Allow once")
	w.wantIn(dialog.Shown, "Send it (notify)\n\nTool: notify\nA note for the team", "marker: notified")
	w.runs(pi, mark("notify", "notified-in-window"))
	status := pi.Slash("/governor")
	w.wantIn(status, "Pack release: 7 rules", "when: present", "match no live tool", "(no_such_tool)")
	w.wantIn(status, "Defaults: mcp hints", "governor.json: absent")
	w.wantNotIn(status, "marker.includes")

	pi.Slash("/reload-extensions")
	w.blocked(pi, mark("deploy", "production"), "Do not retry")
	w.runs(pi, mark("deploy", "staging-after-reload"))

	w.wantIn(pi.Slash(`/pack [{"tool":"deploy","verdict":"never"}]`), "hosted")
	w.blocked(pi, mark("deploy", "replaced"), "Do not retry")
	w.wantIn(pi.Slash("/governor"), "Pack release: 1 rule")
	w.wantNotIn(pi.Slash("/governor"), "7 rules")
	w.runs(pi, mark("wipe", "wiped"))
}

func TestGovernorPackIsHostedInEitherLoadOrder(t *testing.T) {
	onEachVersion(t, func(_ *testing.T, w world, version string) {
		pack := w.fixture("governor-pack.js")
		tools := w.fixture("tools.js")
		launch := agenttest.Guarded("-e", tools, "-e", pack)
		if version == agenttest.Oldest {
			w.MustRun("picket", "init", "pi", "--yes") // so that the pack loads before its host
			launch = agenttest.Plain("-e", tools, "-e", pack)
		}
		pi := w.RPC(launch)
		w.wantPackHosted(pi)
		switchOff(pi, true)
		w.blocked(pi, mark("deploy", "unhosted"), "pack release has no host")
	})
}

func TestPicketClient(t *testing.T) {
	onEachVersion(t, func(_ *testing.T, w world, _ string) {
		namesake := w.governorPack("release", `{ tool: "inspect", verdict: "never" }, { tool: "ls", verdict: "never" }`)
		pi := w.RPC(agenttest.Guarded("-e", w.fixture("tools.js"), "-e", namesake, "-e", w.installPicketPack()))
		w.wantPackHosted(pi)
		for rule, want := range map[string]string{
			`{"tool":"wipe","verdict":"never","colour":"red"}`: `unknown field "colour"`,
			`{"tool":"wipe","verdict":"never","title":"Wipe"}`: `"title" is only for the verdict "ask"`,
			`{"tool":"wipe","verdict":"ask","reason":"No."}`:   `"reason" is only for the verdict "never"`,
			`{"tool":"wipe","verdict":"deny"}`:                 `"verdict" must be`,
			`{"tool":"wipe","verdict":"ask","args":{"a":[]}}`:  `"args" must be`,
			`{"verdict":"ask"}`:                                `"tool" must be`,
		} {
			w.wantIn(pi.Slash("/pack ["+rule+"]"), want)
		}
		w.blocked(pi, mark("deploy", "still-ruled"), "Do not retry")
		w.wantIn(pi.Slash("/pack dispose"), "no-host")
		w.runs(pi, mark("deploy", "disposed"))
		w.blocked(pi, mark("inspect", "same-id-other-owner"), "Picket blocked")
	})
}

func TestPicketClientWithoutAHost(t *testing.T) {
	w := newWorld(t, agenttest.Config{NoPicket: true})
	pi := w.RPC(agenttest.Plain("-e", w.fixture("tools.js"), "-e", w.installPicketPack()))
	w.wantIn(pi.Slash("/pack"), "no-host")
	w.blocked(pi, mark("wipe", "wiped"), `The pack "release" blocked`)
	w.blocked(pi, mark("deploy", "production"), `The pack "release" blocked`)
	w.runs(pi, mark("deploy", "staging"))
	w.runs(pi, mark("notify", "let-through"))
}

func TestRegistryOfAnotherVersionStopsEveryCall(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	future := w.WriteFile(w.Root+"/future.js",
		`export default () => { globalThis[Symbol.for("pi-governor/registry")] = { apiVersion: 2 }; };`)
	w.MustRun("picket", "init", "pi", "--yes")
	w.Model.Play(agenttest.Use(touch("unjudged")))
	w.wantIn(w.Print(agenttest.Plain("-e", future), "go").Stderr, "did not load", "registry of version 2")
	w.wantNotMade("unjudged")
}

func TestAGovernorThatRemainsIsPointedOut(t *testing.T) {
	onEachVersion(t, func(_ *testing.T, w world, _ string) {
		governor := w.WriteFile(w.Root+"/governor.js",
			`export default (pi) => pi.registerCommand("governor", { handler() {} });`)
		w.wantIn(w.Print(agenttest.Guarded("-e", governor), "go").Stderr, "pi-governor", "pi remove")
	})
}
