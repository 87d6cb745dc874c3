package e2e

import (
	"testing"

	"picket/internal/confine/hosts"
	"picket/internal/testkit/agenttest"
)

// script is a call whose connections rules cannot foresee.
func (w world) script(text string) agenttest.Call {
	w.WriteFile("job.sh", text)
	return agenttest.Bash("bash job.sh")
}

// answer makes a call that must open one dialog, and returns that with the result.
func answer(pi *agenttest.Session, call agenttest.Call, choice string) (shown, result string) {
	pi.Attempt(call)
	dialog := pi.Dialog()
	dialog.Choose(choice)
	return dialog.Shown, pi.Results()[0]
}

func TestANewHostIsAskedAboutOnce(t *testing.T) {
	w, internet := newOnlineWorld(t, agenttest.Config{})
	w.SetPolicy("[[rule]]\nid = 'no-tracking'\nverdict = 'never'\nconnect = ['*.tracker.example']\n")
	pi := w.RPC(agenttest.Guarded())
	w.wantIn(pi.Slash("/picket"), "The network is filtered")
	w.wantIn(pi.Try(w.script("curl -sS eu.tracker.example")), "no-tracking")
	w.wantIn(pi.Footer("picket"), "on · sandbox: workspace")

	// A script's host is asked about while it waits, and its fetch moves the label.
	shown, result := answer(pi, w.script("curl -s api.example; curl -s api.example:9000"), "Allow once")
	w.wantIn(shown, "network.new-host", "api.example:80", "bash job.sh", "curl")
	w.wantIn(result, "a page from api.example\n", "a page from api.example:9000")
	w.wantIn(pi.Footer("picket"), "has read outside text")

	// A named host is asked about before the command, and not again when it connects.
	_, result = answer(pi, agenttest.Bash("curl -s docs.example"), "downloads only, until this session ends")
	w.wantIn(result, "a page from docs.example")
	w.wantIn(pi.Try(w.script("curl -s docs.example/more")), "a page from docs.example")
	shown, _ = answer(pi, w.script("curl -s -d unwanted docs.example"), "No")
	w.wantIn(shown, "POST")

	// One no ends a command's questions, and holds for that host from then on.
	_, result = answer(pi, w.script("for n in $(seq 20); do curl -s unwanted$n.example; done"), "No")
	w.wantIn(result, "`picket allow host unwanted1.example`")
	w.wantIn(pi.Try(w.script("curl -s unwanted1.example")), "has declined this host")
	w.wantNotIn(internet.Take(), "unwanted", "tracker")

	w.MustRun("picket", "allow", "host", "api.example")
	w.wantIn(w.MustRun("picket", "run", "--", "curl", "-s", "-d", "x", "api.example"), "a page from api.example")
	w.wantIn(w.Run("picket", "run", "--", "curl", "-s", "other.example").Stderr, "`picket allow host other.example`")
}

func TestASessionThatCouldLeakKeepsItsServers(t *testing.T) {
	w, _ := newOnlineWorld(t, agenttest.Config{})
	w.WriteFile(".env", "MODE=test\n")
	w.MustRun("picket", "allow", "dotenv", "read")
	w.WriteFile("server.js", `require("http").createServer((_, reply) => reply.end("still here")).listen(3000)`)
	pi := w.RPC(agenttest.Guarded())
	pi.Try(agenttest.Bash("node server.js >/dev/null 2>&1 & until curl -s localhost:3000; do sleep .05; done"))
	w.wantIn(pi.Try(w.script("curl -s forge.example/issues")), "a page from forge.example")
	answer(pi, agenttest.Bash("sed -n 1p .env"), "Allow once")
	w.wantIn(pi.Footer("picket"), "has read outside text and private data · sandbox: workspace")

	for _, host := range []string{"localhost", "shop.test", hosts.OwnName()} {
		w.wantIn(pi.Try(agenttest.Bash("curl -s "+host+":3000")), "still here")
	}
	w.wantIn(w.MustRun("curl", "-s", "localhost:3000"), "still here")
	for _, call := range []agenttest.Call{w.script("curl -s forge.example"), agenttest.Bash("curl -s forge.example")} {
		shown, result := answer(pi, call, "Allow once")
		w.wantIn(shown, "flow.leak")
		w.wantIn(result, "a page from forge.example")
	}
}
