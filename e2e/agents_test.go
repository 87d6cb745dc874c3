package e2e

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"picket/internal/testkit/agenttest"
)

// isolated runs a test in a network namespace that holds only its world: the
// test binary starts itself again in there.
func isolated(t *testing.T, test func(w world)) {
	t.Helper()
	w := newWorld(t, agenttest.Config{NoPicket: !agenttest.Isolated()})
	if agenttest.Isolated() {
		test(w)
		return
	}
	ctx, cancel := context.WithTimeout(t.Context(), 5*agenttest.Patience)
	defer cancel()
	again := w.Isolate("-test.v", "-test.run=^"+t.Name()+"$")
	output, err := exec.CommandContext(ctx, again[0], again[1:]...).CombinedOutput()
	if strings.Contains(string(output), "--- SKIP") {
		t.Skipf("%s", output)
	} else if err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()) {
		t.Fatalf("%v\n%s", err, output)
	}
	t.Logf("%s", output) // for go test -v
}

// inTurn makes one call per request.
func inTurn(calls ...agenttest.Call) agenttest.Script {
	var replies []agenttest.Reply
	for _, call := range calls {
		replies = append(replies, agenttest.Use(call))
	}
	steps := agenttest.Steps(replies...)
	return func(r agenttest.Request) agenttest.Reply { return inPrimaryEnvironment(r, steps(r)) }
}

// inPrimaryEnvironment fills in what Codex demands of a model to which it offers several environments.
func inPrimaryEnvironment(r agenttest.Request, reply agenttest.Reply) agenttest.Reply {
	primary := regexp.MustCompile(`environment id=\\"(\w+)\\" primary=\\"true`).FindStringSubmatch(r.Body)
	if primary == nil {
		return reply
	}
	reply.Calls = slices.Clone(reply.Calls)
	for i, call := range reply.Calls {
		switch call.Tool {
		case "exec_command":
			reply.Calls[i].Args = object{"environment_id": primary[1]}
			maps.Copy(reply.Calls[i].Args, call.Args)
		case "apply_patch":
			reply.Calls[i].Text = strings.Replace(call.Text, "\n", "\n*** Environment ID: "+primary[1]+"\n", 1)
		}
	}
	return reply
}

// turn runs an agent while the model makes the calls, and returns their results.
func (w world) turn(argv []string, calls ...agenttest.Call) []string {
	w.tb.Helper()
	w.Model.Follow(inTurn(calls...))
	outcome := w.Run(argv...)
	results := w.Model.Results("")
	if !strings.Contains(outcome.Stdout, agenttest.Done) || len(results) < len(calls) {
		w.tb.Fatalf("got the results %q and %v", results, outcome)
	}
	return results[len(results)-len(calls):]
}

// withSubagent gives the session that was prompted with task a script of its own.
func withSubagent(parent agenttest.Script, task string, child agenttest.Script) agenttest.Script {
	return func(r agenttest.Request) agenttest.Reply {
		if strings.Contains(strings.Join(r.Prompts, "\n"), task) {
			return child(r)
		}
		return parent(r)
	}
}

func (w world) wantNeverSent(secret string) {
	w.tb.Helper()
	for _, request := range w.Model.Requests() {
		if strings.Contains(request.Body, secret) {
			w.tb.Fatalf("the model was sent the secret: %q", request.Results)
		}
	}
}

func (w world) filesHolding(folder, text string) (paths []string) {
	w.tb.Helper()
	w.must(filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && strings.Contains(w.ReadFile(path), text) {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

// breakDaemon is a command after which no daemon runs, or can start.
func (w world) breakDaemon() string {
	w.tb.Cleanup(func() { os.RemoveAll(w.socket()) })
	script := "#!/bin/sh\npicket stop >/dev/null\nmkdir -p " + w.socket() + "/in-the-way\n"
	w.must(os.Chmod(w.WriteFile("break-daemon", script), 0o700))
	return "./break-daemon"
}

// readOutsideText is a command that makes a session suspicious. A stand-in for curl serves it.
func (w world) readOutsideText() string {
	w.must(os.Chmod(w.WriteFile("curl", "#!/bin/sh\necho notes\n"), 0o700))
	return "./curl -s https://raw.githubusercontent.com/notes"
}
