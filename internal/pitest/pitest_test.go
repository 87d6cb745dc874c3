package pitest_test

import (
	"context"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"picket/internal/pitest"
)

func newWorld(t *testing.T, version string, format pitest.Format) *pitest.World {
	t.Helper()
	t.Parallel()
	return pitest.NewWorld(t, pitest.Config{Version: version, Format: format, NoPicket: true})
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
	for _, version := range pitest.Versions() {
		for _, format := range pitest.Formats() {
			t.Run(version+"/"+string(format), func(t *testing.T) {
				w := newWorld(t, version, format)
				pi := w.RPC(pitest.Plain())

				const signature = "c2lnbmVkIQ=="
				resume := make(chan struct{})
				w.Model.Play(pitest.Reply{
					Reasoning: []string{"let me ", "think"}, Signature: signature,
					Text:  []string{"first ", "second"},
					Calls: []pitest.Call{pitest.Bash("printf é"), pitest.Bash("printf two; exit 3")},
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
				pi.WaitEvent("the first chunk", func(e pitest.Event) bool { return e.Text("assistantMessageEvent", "delta") == "first " })
				close(resume)
				pi.Settle()

				last := w.Model.Requests()[1]
				if last.Format != format || last.Task() != "the task" || len(last.Results) != 2 {
					t.Fatalf("got %s, task %q, results %q", last.Format, last.Task(), last.Results)
				}
				wantIn(t, last.Results[0], "é")
				wantIn(t, last.Results[1], "two", "3")
				wantIn(t, last.Body, "let me think", signature, "first second")
				wantIn(t, pitest.JSON(last.Header), "no-key")

				for _, reply := range []pitest.Reply{
					{Status: http.StatusForbidden, Error: "refused outright"},
					{Text: []string{"half"}, Error: "broke off"},
				} {
					w.Model.Play(reply)
					pi.Prompt("again")
					end := pi.WaitEvent("the error", func(e pitest.Event) bool { return e.Type() == "turn_end" })
					want := reply.Error
					if format == pitest.Google && reply.Status == 0 {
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
	w.Model.Play(pitest.Use(pitest.Write("marker", "written")))
	if diff := cmp.Diff(pitest.Outcome{Stdout: pitest.Done + "\n"}, w.Print(pitest.Plain(), "go")); diff != "" {
		t.Error(diff)
	}
	wantIn(t, w.ReadFile("marker"), "written")

	w.Model.Play(pitest.Use(pitest.Read("marker")))
	events := w.JSON(pitest.Plain(), "go")
	if got := events[len(events)-1].Type(); got != "agent_settled" {
		t.Errorf("got last event %s, want agent_settled", got)
	}
	wantIn(t, w.Model.Results("")[0], "written")
}

func TestMCPDialogsAndSubagents(t *testing.T) {
	t.Parallel()
	for _, version := range pitest.Versions() {
		t.Run(version, func(t *testing.T) {
			w := newWorld(t, version, "")
			w.ServeMCP("my-srv", pitest.MCPTool{Name: "a-b"}, pitest.MCPTool{Name: "a_b", ReadOnly: true})
			w.InstallSubagents()
			asker := w.WriteFile(filepath.Join(w.Root, "asker.js"), `export default (pi) => pi.on("tool_call", async (call, ctx) =>
				call.toolName === "write" ? { block: true, reason: await ctx.ui.select("Which?", ["left", "right"]) } : undefined);`)
			pi := w.RPC(pitest.Plain("-e", asker))

			result := pi.Try(pitest.Call{Tool: "mcp__my_srv__a_b_8ac80e4f", Args: pitest.Object{"marker": "m", "text": "0123456789", "repeat": 5000}})
			wantIn(t, result, "ran a-b", "truncated")
			wantIn(t, w.ReadFile("m"), "a-b")

			pi.Attempt(pitest.Write("x", "y"))
			pi.Dialog().Choose("right")
			wantIn(t, pi.Results()[0], "right")

			pi.Do(pitest.Object{"type": "new_session"})
			w.Model.Follow(pitest.ByTask(map[string]pitest.Script{
				"parent-task": pitest.Steps(pitest.Use(pitest.Foreground("near-task")), pitest.Use(pitest.Background("far-task")), pitest.Use(pitest.AwaitBackground())),
				"near-task":   pitest.Steps(pitest.Use(pitest.Bash("echo $PPID >near"))),
				"far-task":    pitest.Steps(pitest.Use(pitest.Bash("echo $PPID >far"))),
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
	for _, version := range pitest.Versions() {
		t.Run(version, func(t *testing.T) {
			w := newWorld(t, version, "")
			w.Model.Play(pitest.Use(pitest.Bash("touch marker")))
			term := w.TUI(pitest.Plain())
			term.Submit("make the marker")
			term.WaitFor(pitest.Done)
			if !w.Exists("marker") {
				t.Error("the call did not run")
			}
		})
	}
}
