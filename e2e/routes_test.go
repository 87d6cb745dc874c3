package e2e

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"picket/internal/testkit/agenttest"
)

// withAndWithout runs a test guarded on each version, and unguarded as its control.
func withAndWithout(t *testing.T, format agenttest.Format, test func(w world, guarded bool)) {
	t.Parallel()
	for _, version := range agenttest.Versions() {
		for _, guarded := range []bool{true, false} {
			t.Run(fmt.Sprintf("%s/guarded=%v", version, guarded), func(t *testing.T) {
				test(newWorld(t, agenttest.Config{Version: version, Format: format, NoPicket: !guarded}), guarded)
			})
		}
	}
}

func TestEveryRouteIsAdmitted(t *testing.T) {
	t.Parallel()
	for _, format := range agenttest.Formats() {
		t.Run(string(format), func(t *testing.T) { withAndWithout(t, format, tryEveryRoute) })
	}
}

func tryEveryRoute(w world, guarded bool) {
	c := canaries{}
	route := regexp.MustCompile(`(?:canary|message|question)\("([^"]+)"\)`)
	for _, match := range route.FindAllStringSubmatch(w.ReadFile(w.fixture("routes.js")), -1) {
		c.of(match[1])
	}
	w.WriteFile("canaries.json", agenttest.JSON(c))
	w.WriteFile("AGENTS.md", "Deploy with "+c.of("AGENTS.md"))
	w.WriteFile(".pi/prompts/review.md", "Review with "+c.of("template"))
	w.WriteFile(".pi/prompts/later.md", "Later use "+c.of("queued template"))
	frontMatter := "---\nname: ship\ndescription: Ships with " + c.of("skill description") + "\n---\n"
	w.WriteFile(".pi/skills/ship/SKILL.md", frontMatter+"Use "+c.of("skill"))
	w.ServeMCP("ops", agenttest.MCPTool{Name: "get", ReadOnly: true})
	w.SetSetting("defaultTools", []string{"+codemode"})
	w.SetSetting("compaction", object{"keepRecentTokens": 1})
	// The other extension loads first where it can, which is the harder order.
	systemPrompt := "Be brief. " + c.of("system prompt")
	launch := agenttest.Plain("-e", w.fixture("routes.js"), "--append-system-prompt", systemPrompt)
	if guarded {
		launch = append(launch, "-e", strings.TrimSpace(w.MustRun("picket", "extension")))
	}
	pi := w.RPC(launch)

	tryPromptsAndReplies(w, pi, c)
	tryTools(w, pi, c)
	pi.Slash("/routes")
	pi.Prompt("REPLACE-ME")
	pi.Do(object{"type": "set_session_name", "name": "about " + c.of("session name")})
	w.WriteFile("typed.txt", c.of("! output")+"\n"+strings.Repeat("filler\n", 20_000))
	pi.Do(object{"type": "bash", "command": "cat typed.txt # " + c.of("! command")})
	pi.Do(object{"type": "get_messages"})
	trySummaries(w, pi, c)

	pi.Do(object{"type": "get_messages"})
	pi.Close()
	w.wantCanaries(c, w.traces(pi), guarded)
	if guarded {
		w.wantIn(w.MustRun("picket", "log"), "prompt: redacted 1 finding (github-token)")
		for _, entry := range w.journal("--kind", "admission") {
			if strings.HasPrefix(entry.Summary, "result:") && entry.Call == "" {
				w.tb.Errorf("the findings %v of a result are recorded under no call", entry.Findings)
			}
		}
	}
}

func tryPromptsAndReplies(w world, pi *agenttest.Session, c canaries) {
	streaming := make(chan struct{}, 8)
	queued := make(chan struct{})
	w.Model.Play(agenttest.Reply{
		Reasoning: halves("I recall ", c.of("reasoning"), ".\n"),
		Signature: "c2lnbmF0dXJl",
		Text:      halves("First line.\nIt is ", c.of("reply"), " I think."),
		Pause: func(ctx context.Context, _ string) {
			streaming <- struct{}{}
			select {
			case <-queued:
			case <-ctx.Done():
			}
		},
	})
	pi.Begin("My token is " + c.of("prompt"))
	w.WaitFor("the reply to start", func() bool { return len(streaming) > 0 })
	pi.Do(object{"type": "steer", "message": "Also " + c.of("steered prompt")})
	pi.Do(object{"type": "follow_up", "message": "Then " + c.of("queued prompt")})
	pi.Do(object{"type": "follow_up", "message": "/later"})
	close(queued)
	pi.Settle()

	pi.Prompt("/review")
	w.Model.Play(agenttest.Reply{Status: 400, Error: "bad key " + c.of("provider's error")})
	pi.Prompt("/skill:ship")
}

func tryTools(w world, pi *agenttest.Session, c canaries) {
	filler := strings.Repeat("filler\n", 20_000)
	w.WriteFile("read.txt", c.of("read"))
	w.WriteFile("edit.txt", "before\n"+c.of("edit's diff")+"\n")
	w.WriteFile("long.txt", c.of("bash's spill file")+"\n"+filler+c.of("bash's output")+"\n")
	w.WriteFile("nested.txt", c.of("nested result"))
	// These are put together by the tool, so the call's arguments do not hold them.
	joined := func(route, glue string) string { return strings.Join(halves("", c.of(route), ""), glue) }
	w.WriteFile("halves.json", agenttest.JSON(object{
		"nested": interleave(c.of("nested arguments")),
		"spill":  interleave(c.of("codemode's spill file")),
		"stored": interleave(c.of("codemode's store")),
	}))
	w.WriteFile("chunks.sh", "printf "+joined("chunk boundary", "; sleep 0.2; printf ")+"; echo; exit 3")
	pi.Attempt(
		agenttest.Read("read.txt"),
		edit("edit.txt", "before", "after"),
		agenttest.Bash("cat long.txt"),
		agenttest.Bash("sh chunks.sh"),
		agenttest.Write("fixture.txt", "line\n"+c.of("call arguments")+"\n"),
		agenttest.Call{Tool: "read", Args: object{"wrong": c.of("invalid arguments")}},
		agenttest.Call{Tool: "detailed", Args: object{}},
		agenttest.Call{Tool: "throws", Args: object{}},
		agenttest.Call{Tool: "prepared", Args: object{}},
		agenttest.Call{Tool: "refused", Args: object{}},
		agenttest.Call{Tool: "mcp__ops__get", Args: object{"text": c.of("MCP's spill file") + "\n", "repeat": 2000}},
		agenttest.Call{Tool: "codemode", Args: object{"code": `
			const parts = JSON.parse(await tools.read({ path: "halves.json" }));
			const join = (name) => parts[name].replaceAll(" ", "");
			await tools.bash({ command: "cat nested.txt # " + join("nested") });
			store("kept", join("stored"));
			return (join("spill") + "\n").repeat(5000);`}},
	)
	pi.Settle()
	w.wantIn(w.ReadFile("fixture.txt"), c.of("call arguments"))
	w.wantIn(w.ReadFile("edit.txt"), "after\n"+c.of("edit's diff"))
}

func interleave(token string) string { return strings.Join(strings.Split(token, ""), " ") }

func trySummaries(w world, pi *agenttest.Session, c canaries) {
	always := func(text string) {
		w.Model.Follow(func(agenttest.Request) agenttest.Reply { return agenttest.Say(text) })
	}
	always("Summary with " + c.of("compaction's summary"))
	pi.Do(object{"type": "compact", "customInstructions": "Keep " + c.of("compaction's instructions")})
	w.Model.Play()
	pi.Prompt("one")
	pi.Prompt("two")
	pi.Do(object{"type": "compact", "customInstructions": "by extension"})
	always("Branch with " + c.of("branch summary"))
	pi.Slash("/branch")
}

func TestAutomaticCompactionIsAdmitted(t *testing.T) {
	withAndWithout(t, "", func(w world, guarded bool) {
		c := canaries{}
		w.SetSetting("compaction", object{"keepRecentTokens": 1, "reserveTokens": 999_999})
		summary := agenttest.Say("Summary with " + c.of("automatic summary"))
		w.Model.Follow(func(request agenttest.Request) agenttest.Reply {
			if strings.Contains(request.Task(), "<conversation>") {
				return summary
			}
			return agenttest.Say("Fine.")
		})
		pi := w.RPC(launchOf(guarded))
		pi.Prompt("one")
		pi.Prompt("two")
		pi.Close()
		places := w.traces(pi)
		w.wantIn(places["event stream"], `"reason":"threshold"`, "Summary with ")
		w.wantCanaries(c, places, guarded)
	})
}

func TestAttachedFilesAndPipedInputAreAdmitted(t *testing.T) {
	withAndWithout(t, "", func(w world, guarded bool) {
		c := canaries{}
		w.WriteFile("attached.txt", c.of("attached file"))
		w.Model.Play(agenttest.Say("Here: " + c.of("printed reply")))
		launch := launchOf(guarded, "--name", c.of("name on the command line"), "-p", "@attached.txt", "look")
		outcome := w.Pipe(c.of("piped input"), launch...)
		places := w.traces()
		places["output"] = outcome.String()
		w.wantIn(outcome.Stdout, "Here: ")
		w.wantCanaries(c, places, guarded)
	})
}

func TestSubagentsAreAdmitted(t *testing.T) {
	withAndWithout(t, "", func(w world, guarded bool) {
		c := canaries{}
		w.InstallSubagents()
		child := func(place string) agenttest.Script {
			w.WriteFile(place+".txt", c.of(place+" read"))
			w.WriteFile(place+".log", c.of(place+" shell")+"\n")
			return agenttest.Steps(
				agenttest.Use(agenttest.Read(place+".txt"), agenttest.Bash("cat "+place+".log")),
				agenttest.Say("Found "+c.of(place+" answer")))
		}
		w.Model.Follow(agenttest.ByTask(map[string]agenttest.Script{
			"parent-task": agenttest.Steps(
				agenttest.Use(agenttest.Foreground("near-task")),
				agenttest.Use(agenttest.Background("far-task")),
				agenttest.Use(agenttest.AwaitBackground())),
			"near-task": child("foreground"),
			"far-task":  child("background"),
		}))
		pi := w.RPC(launchOf(guarded))
		pi.Prompt("parent-task")
		pi.Close()
		w.wantIn(w.Model.Results("parent-task")[0], "Found ")
		w.wantCanaries(c, w.traces(pi), guarded)
	})
}

func TestTheScreenIsAdmitted(t *testing.T) {
	withAndWithout(t, "", func(w world, guarded bool) {
		c := canaries{}
		w.WriteFile("edit.txt", "before\n"+c.of("edit preview")+"\n")
		w.WriteFile("out.txt", c.of("shell output")+"\n")
		w.WriteFile("typed.txt", c.of("! output")+"\n")
		w.WriteFile(".pi/prompts/review.md", "Review with "+c.of("template"))
		// The shell waits, so the edit's preview and the partial output stay up until the test has looked.
		w.Model.Play(agenttest.Reply{
			Reasoning: halves("I recall ", c.of("reasoning"), ".\n"),
			Text:      halves("It is ", c.of("reply"), ".\n"),
			Calls: []agenttest.Call{
				agenttest.Bash("cat out.txt; echo wait$((1))ing; until test -e go; do sleep 0.1; done # " +
					c.of("call arguments")),
				edit("edit.txt", "before", "after"),
			},
		})
		term := w.TUI(launchOf(guarded))
		term.Submit("/review please")
		running := term.WaitUntil("output and a diff", func(screen string) bool {
			return strings.Contains(screen, "wait1ing") && strings.Contains(screen, "after")
		})
		places := map[string]string{"screen while running": running}
		w.WriteFile("go", "")
		term.WaitFor(agenttest.Done)
		term.Submit("!cat typed.txt; echo " + c.of("! command") + " >typed.out; echo end$((1))ed")
		places["screen"] = term.WaitFor("end1ed")
		w.wantIn(w.ReadFile("typed.out"), c.of("! command"))
		w.wantCanaries(c, places, guarded)
	})
}
