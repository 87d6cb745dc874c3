package agenttest_test

import (
	"context"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"picket/internal/testkit/agenttest"
)

func newWorld(t *testing.T, version string, format agenttest.Format) *agenttest.World {
	t.Helper()
	t.Parallel()
	return agenttest.NewWorld(t, agenttest.Config{Version: version, Format: format, NoPicket: true})
}

func wantIn(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("got %q, want it to contain %q", got, want)
		}
	}
}

func TestPiReadsEveryFormat(t *testing.T) {
	t.Parallel()
	for _, version := range agenttest.Versions() {
		for _, format := range agenttest.Formats() {
			t.Run(version+"/"+string(format), func(t *testing.T) {
				w := newWorld(t, version, format)
				pi := w.RPC(agenttest.Plain())

				const signature = "c2lnbmVkIQ=="
				resume := make(chan struct{})
				w.Model.Play(agenttest.Reply{
					Reasoning: []string{"let me ", "think"}, Signature: signature,
					Text:  []string{"first ", "second"},
					Calls: []agenttest.Call{agenttest.Bash("printf é"), agenttest.Bash("printf two; exit 3")},
					Pause: func(ctx context.Context, chunk string) {
						if chunk == "second" {
							select {
							case <-resume:
							case <-ctx.Done():
							}
						}
					},
				})
				pi.Begin("the task")
				pi.WaitEvent("the first chunk", func(e agenttest.Event) bool {
					return e.Text("assistantMessageEvent", "delta") == "first "
				})
				close(resume)
				pi.Settle()

				last := w.Model.Requests()[1]
				if last.Format != format || last.Task() != "the task" || len(last.Results) != 2 {
					t.Fatalf("got %s, task %q, results %q", last.Format, last.Task(), last.Results)
				}
				wantIn(t, last.Results[0], "é")
				wantIn(t, last.Results[1], "two", "3")
				wantIn(t, last.Body, "let me think", signature, "first second")
				wantIn(t, agenttest.JSON(last.Header), "no-key")

				for _, reply := range []agenttest.Reply{
					{Status: http.StatusForbidden, Error: "refused outright"},
					{Text: []string{"half"}, Error: "broke off"},
				} {
					w.Model.Play(reply)
					pi.Prompt("again")
					end := pi.WaitEvent("the error", func(e agenttest.Event) bool { return e.Type() == "turn_end" })
					want := reply.Error
					if format == agenttest.Google && reply.Status == 0 {
						want = "" // Google's client keeps the text only if it arrives in a read of its own.
					}
					if got := end.Text("message", "errorMessage"); got == "" || !strings.Contains(got, want) {
						t.Errorf("got error %q, want %q", got, reply.Error)
					}
				}
			})
		}
	}
}

func TestPrintAndJSONModes(t *testing.T) {
	w := newWorld(t, "", "")
	w.Model.Play(agenttest.Use(agenttest.Write("marker", "written")))
	got := w.Print(agenttest.Plain(), "go")
	if diff := cmp.Diff(agenttest.Outcome{Stdout: agenttest.Done + "\n"}, got); diff != "" {
		t.Error(diff)
	}
	wantIn(t, w.ReadFile("marker"), "written")

	w.Model.Play(agenttest.Use(agenttest.Read("marker")))
	events := w.JSON(agenttest.Plain(), "go")
	if got := events[len(events)-1].Type(); got != "agent_settled" {
		t.Errorf("got last event %s, want agent_settled", got)
	}
	wantIn(t, w.Model.Results("")[0], "written")
}

func TestMCPDialogsAndSubagents(t *testing.T) {
	t.Parallel()
	for _, version := range agenttest.Versions() {
		t.Run(version, func(t *testing.T) {
			w := newWorld(t, version, "")
			w.ServeMCP("my-srv", agenttest.MCPTool{Name: "a-b"}, agenttest.MCPTool{Name: "a_b", ReadOnly: true})
			w.InstallSubagents()
			asker := w.WriteFile(filepath.Join(w.Root, "asker.js"), `
				export default (pi) => pi.on("tool_call", async (call, ctx) => {
					if (call.toolName !== "write") return;
					return { block: true, reason: await ctx.ui.select("Which?", ["left", "right"]) };
				});`)
			pi := w.RPC(agenttest.Plain("-e", asker))

			args := agenttest.Object{"marker": "m", "text": "0123456789", "repeat": 5000}
			result := pi.Try(agenttest.Call{Tool: "mcp__my_srv__a_b_8ac80e4f", Args: args})
			wantIn(t, result, "ran a-b", "truncated")
			wantIn(t, w.ReadFile("m"), "a-b")

			pi.Attempt(agenttest.Write("x", "y"))
			pi.Dialog().Choose("right")
			wantIn(t, pi.Results()[0], "right")

			pi.Do(agenttest.Object{"type": "new_session"})
			w.Model.Follow(agenttest.ByTask(map[string]agenttest.Script{
				"parent-task": agenttest.Steps(
					agenttest.Use(agenttest.Foreground("near-task")),
					agenttest.Use(agenttest.Background("far-task")),
					agenttest.Use(agenttest.AwaitBackground()),
				),
				"near-task": agenttest.Steps(agenttest.Use(agenttest.Bash("echo $PPID >near"))),
				"far-task":  agenttest.Steps(agenttest.Use(agenttest.Bash("echo $PPID >far"))),
			}))
			pi.Prompt("parent-task")
			if near, far := w.ReadFile("near"), w.ReadFile("far"); near == far {
				t.Errorf("both subagents ran in process %s", near)
			}
		})
	}
}

func TestTUI(t *testing.T) {
	t.Parallel()
	for _, version := range agenttest.Versions() {
		t.Run(version, func(t *testing.T) {
			w := newWorld(t, version, "")
			w.Model.Play(agenttest.Use(agenttest.Bash("touch marker")))
			term := w.TUI(agenttest.Plain())
			term.Submit("make the marker")
			term.WaitFor(agenttest.Done)
			if !w.Exists("marker") {
				t.Error("the call did not run")
			}
		})
	}
}
