package e2e

import (
	"fmt"
	"net"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/base/home"
	"picket/internal/serve/daemon"
	"picket/internal/store"
	"picket/internal/testkit/agenttest"
)

type object = agenttest.Object

// A world is the harness's, with the checks that these tests share.
type world struct {
	*agenttest.World
	tb testing.TB
}

func newWorld(t *testing.T, config agenttest.Config) world {
	t.Helper()
	t.Parallel()
	return world{agenttest.NewWorld(t, config), t}
}

func onEachVersion(t *testing.T, test func(t *testing.T, w world, version string)) {
	t.Parallel()
	for _, version := range agenttest.Versions() {
		t.Run(version, func(t *testing.T) { test(t, newWorld(t, agenttest.Config{Version: version}), version) })
	}
}

// markerPolicy decides a shell command by the name of the marker that it makes.
const markerPolicy = `
[[rule]]
id = "forbidden-markers"
verdict = "never"
tool = "bash"
when = 'args.command.contains("forbidden")'
reason = "Use the other door."

[[rule]]
id = "risky-markers"
verdict = "ask"
tool = "bash"
when = 'args.command.contains("risky")'
title = "Take a risk"
`

func touch(marker string) agenttest.Call { return agenttest.Bash("touch " + marker) }

// mark is a call of a test tool, of an MCP server or an extension, that makes the marker.
func mark(tool, marker string) agenttest.Call {
	return agenttest.Call{Tool: tool, Args: object{"marker": marker}}
}

// fixture is the path of a file in testdata.
func (w world) fixture(name string) string { return filepath.Join(w.Checkout, "e2e", "testdata", name) }

func (w world) must(err error) {
	w.tb.Helper()
	if err != nil {
		w.tb.Fatal(err)
	}
}

func (w world) wantMade(markers ...string) {
	w.tb.Helper()
	for _, marker := range markers {
		if !w.Exists(marker) {
			w.tb.Errorf("%s was not made; the model was told %q", marker, w.Model.Results(""))
		}
	}
}

func (w world) wantNotMade(markers ...string) {
	w.tb.Helper()
	for _, marker := range markers {
		if w.Exists(marker) {
			w.tb.Errorf("%s was made", marker)
		}
	}
}

func (w world) wantIn(got string, wants ...string) {
	w.tb.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			w.tb.Errorf("want %q in:\n%s", want, got)
		}
	}
}

func (w world) wantNotIn(got string, unwanted ...string) {
	w.tb.Helper()
	for _, text := range unwanted {
		if strings.Contains(got, text) {
			w.tb.Errorf("want no %q in:\n%s", text, got)
		}
	}
}

func markerOf(call agenttest.Call) string {
	if marker, ok := call.Args["marker"].(string); ok {
		return marker
	}
	return strings.TrimPrefix(call.Args["command"].(string), "touch ")
}

// runs checks that a call of [touch] or [mark] runs with no dialog.
func (w world) runs(pi *agenttest.Session, call agenttest.Call) {
	w.tb.Helper()
	pi.Try(call)
	w.wantMade(markerOf(call))
}

// blocked checks that the call is stopped with no dialog, and what the model is told.
func (w world) blocked(pi *agenttest.Session, call agenttest.Call, told ...string) string {
	w.tb.Helper()
	result := pi.Try(call)
	w.wantIn(result, told...)
	w.wantNotMade(markerOf(call))
	return result
}

// asks checks that the call opens a dialog, and does not run once that is dismissed.
func (w world) asks(pi *agenttest.Session, call agenttest.Call) agenttest.Dialog {
	w.tb.Helper()
	pi.Attempt(call)
	dialog := pi.Dialog()
	dialog.Cancel()
	w.wantIn(pi.Results()[0], "declined")
	w.wantNotMade(markerOf(call))
	return dialog
}

// approve checks that the call opens a dialog, and runs only after the choice.
func (w world) approve(pi *agenttest.Session, call agenttest.Call, choice string) agenttest.Dialog {
	w.tb.Helper()
	pi.Attempt(call)
	dialog := pi.Dialog()
	w.wantNotMade(markerOf(call))
	dialog.Choose(choice)
	pi.Settle()
	w.wantMade(markerOf(call))
	return dialog
}

// switchOff runs /picket off, answers its question, and returns the notices.
func switchOff(pi *agenttest.Session, yes bool) string {
	response := pi.Send(object{"type": "prompt", "message": "/picket off"})
	pi.Dialog().Confirm(yes)
	response()
	return pi.Notices()
}

func (w world) journal(filters ...string) (entries []store.Entry) {
	w.tb.Helper()
	for line := range strings.Lines(w.MustRun(append([]string{"picket", "log", "--json"}, filters...)...)) {
		var entry store.Entry
		w.must(json.Unmarshal([]byte(line), &entry))
		entries = append(entries, entry)
	}
	return entries
}

func (w world) socket() string { return home.Dirs{State: w.PicketHome}.Socket() }

// daemonPID asks the running daemon for its process id. It starts none.
func (w world) daemonPID() int {
	w.tb.Helper()
	conn, err := net.Dial("unix", w.socket())
	w.must(err)
	defer conn.Close()
	var reply struct {
		Result daemon.Hello `json:"result"`
	}
	hello := object{"id": 1, "op": "hello", "params": object{"protocol": daemon.Protocol}}
	_, err = fmt.Fprintln(conn, agenttest.JSON(hello))
	w.must(err)
	w.must(json.UnmarshalDecode(jsontext.NewDecoder(conn), &reply))
	if reply.Result.PID <= 0 {
		w.tb.Fatal("the daemon gave no process id")
	}
	return reply.Result.PID
}

func (w world) placeholderIn(text string) string {
	w.tb.Helper()
	placeholder := regexp.MustCompile(`\[SECRET:[^\]]+\]`).FindString(text)
	if placeholder == "" {
		w.tb.Fatalf("want a placeholder in:\n%s", text)
	}
	return placeholder
}

func (w world) lastRequest() string {
	w.tb.Helper()
	requests := w.Model.Requests()
	if len(requests) == 0 {
		w.tb.Fatal("the model got no request")
	}
	return requests[len(requests)-1].Body
}

func (w world) wantFile(path, want string) {
	w.tb.Helper()
	if got := w.ReadFile(path); got != want {
		w.tb.Errorf("%s holds %q, want %q", path, got, want)
	}
}

func edit(path, oldText, newText string) agenttest.Call {
	edits := []object{{"oldText": oldText, "newText": newText}}
	return agenttest.Call{Tool: "edit", Args: object{"path": path, "edits": edits}}
}
