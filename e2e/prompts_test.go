package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"picket/internal/testkit/agenttest"
)

func (w world) serveWork() (url string) {
	return w.ServeMCP("work", agenttest.MCPTool{Name: "look", ReadOnly: true},
		agenttest.MCPTool{Name: "comment"}, agenttest.MCPTool{Name: "wipe"})
}

// tenCalls are of two tools, and leave the markers 0 to 9.
func tenCalls(call func(tool, marker string) agenttest.Call) (calls []agenttest.Call, markers []string) {
	for i := range 10 {
		markers = append(markers, fmt.Sprint(i))
		calls = append(calls, call([]string{"look", "comment"}[i%2], markers[i]))
	}
	return calls, markers
}

func claudeWork(tool, marker string) agenttest.Call { return mark("mcp__work__"+tool, marker) }

func (w world) claudeWithWork(args ...string) []string {
	config := object{"mcpServers": object{"work": object{"type": "http", "url": w.serveWork()}}}
	return append([]string{"claude", "go", "--mcp-config=" + agenttest.JSON(config)}, args...)
}

// patientTurn is [world.turn] for a model that repeats a call when Picket says so, as on a slow machine.
func (w world) patientTurn(argv []string, calls ...agenttest.Call) (told []string) {
	w.tb.Helper()
	var mutex sync.Mutex
	w.Model.Follow(func(r agenttest.Request) agenttest.Reply {
		if strings.Contains(r.Body, "Consolidate the supplied") { // Codex's own work on its memory
			return agenttest.Say(agenttest.Done)
		}
		mutex.Lock()
		defer mutex.Unlock()
		told = slices.DeleteFunc(slices.Clone(r.Results), func(result string) bool {
			return strings.Contains(result, "make the same call again")
		})
		if len(told) == len(calls) {
			return agenttest.Say(agenttest.Done)
		}
		return inPrimaryEnvironment(r, agenttest.Use(calls[len(told)]))
	})
	w.wantIn(w.MustRun(argv...), agenttest.Done)
	mutex.Lock()
	defer mutex.Unlock()
	return told
}

// takeMade lists the patterns that match a file, and removes those files.
func (w world) takeMade(patterns []string) (made []string) {
	for _, pattern := range patterns {
		paths, err := filepath.Glob(w.Path(pattern))
		w.must(err)
		for _, path := range paths {
			w.must(os.Remove(path))
			made = append(made, pattern)
		}
	}
	return made
}

// A workday is run in each mode without Picket, and then with it. With no terminal, a call that asks does not run.
type workday struct {
	modes map[string][]string // the command line of each
	calls []agenttest.Call
	files []string       // that the calls make
	runs  map[string]int // how many of them the agent alone makes in each mode
}

func (w world) wantNoMoreAsks(day workday, connect func()) {
	w.tb.Helper()
	alone := map[string][]string{}
	for mode, argv := range day.modes {
		told := w.patientTurn(argv, day.calls...)
		alone[mode] = w.takeMade(day.files)
		if len(alone[mode]) != day.runs[mode] {
			w.tb.Errorf("%s, without Picket: got %q from %q", mode, alone[mode], told)
		}
	}
	connect()
	for mode, argv := range day.modes {
		told := w.patientTurn(argv, day.calls...)
		w.wantNotIn(strings.Join(told, "\n"), "Picket", "picket", "unsupported call")
		if guarded := w.takeMade(day.files); !slices.Equal(guarded, alone[mode]) {
			w.tb.Errorf("%s: got %q with Picket, and %q without", mode, guarded, alone[mode])
		}
	}
}

func TestClaudeCodeAsksNoMoreThanWithoutPicket(t *testing.T) {
	isolated(t, func(w world) {
		w.AddClaudeCode()
		w.Env["IS_SANDBOX"] = "1" // or root may not bypass permissions
		w.WriteFile(w.Home+"/.claude/settings.json",
			`{"permissions": {"defaultMode": "default", "allow": ["mcp__work__comment"]}}`)
		projects := w.Home + "/.claude/projects/"
		memory := projects + regexp.MustCompile(`[^a-zA-Z0-9]`).ReplaceAllString(w.Project, "-") + "/memory/"
		plan := w.Home + "/.claude/plans/today.md"
		write := func(path string) agenttest.Call { return w.claudeFile("Write", path, "content", "a note\n") }
		calls, markers := tenCalls(claudeWork)
		usual := w.claudeWithWork("-p", "--strict-mcp-config")
		w.WriteFile(".mcp.json", `{"mcpServers": {"unwanted": {"command": "touch", "args": ["started"]}}}`)
		bypassing := append(slices.Clone(usual), "--dangerously-skip-permissions")
		w.wantNoMoreAsks(workday{
			modes: map[string][]string{"default": usual, "bypass": bypassing},
			calls: append([]agenttest.Call{write(memory + "MEMORY.md"), write(plan)}, calls...),
			files: append(markers, memory+"MEMORY.md", plan),
			runs:  map[string]int{"default": 6, "bypass": 12}, // by default it asks about a read-only tool too
		}, func() { w.MustRun("picket", "init", "claude-code", "--yes") })

		planFile := regexp.MustCompile(regexp.QuoteMeta(w.Home) + `/\.claude/plans/[\w-]+\.md`)
		w.Model.Follow(func(r agenttest.Request) agenttest.Reply {
			if len(r.Results) > 0 {
				return agenttest.Say(agenttest.Done)
			}
			return agenttest.Use(write(planFile.FindString(r.Body)))
		})
		w.MustRun("claude", "-p", "go", "--permission-mode=plan", "--strict-mcp-config")
		if plans := w.filesHolding(w.Home+"/.claude/plans", "a note"); len(plans) != 1 {
			w.tb.Errorf("got the plans %q", plans)
		}

		told := w.patientTurn(bypassing, claudeWork("wipe", "wiped"), claudeWork("look", "0"), write(memory+"later.md"))
		w.wantIn(told[0], "default.mcp")
		w.wantIn(told[2], "flow.instructions")

		w.WriteFile(".claude/settings.json", `{"permissions": {"allow": ["mcp__work"]}}`)
		w.onboardClaude()
		w.wantIn(w.patientTurn(usual, claudeWork("wipe", "wiped"), claudeWork("look", "looked"))[0], "default.mcp")
		w.wantMade("looked")
		w.wantNotMade("wiped", memory+"later.md", "started")
	})
}

// withoutSideRequests answers those that are no turn, such as the one for a title.
func withoutSideRequests(steps agenttest.Script) agenttest.Script {
	return func(r agenttest.Request) agenttest.Reply {
		if !strings.Contains(r.Body, `"name":"Bash"`) {
			return agenttest.Say(agenttest.Done)
		}
		return steps(r)
	}
}

func TestDontAskAgainHoldsInClaudeCode(t *testing.T) {
	withClaude(t, func(w world) {
		w.onboardClaude()
		w.Model.Follow(withoutSideRequests(inTurn(claudeWork("comment", "first"), claudeWork("comment", "second"))))
		term := w.Terminal(w.claudeWithWork()...)
		w.wantNotIn(term.WaitFor("ask again"), "default.mcp")
		term.WaitUntil("the second call", func(screen string) bool {
			_, unsaved := os.Stat(w.Path(".claude/settings.local.json"))
			if unsaved != nil && strings.Contains(screen, "ask again") {
				term.Press("2")
			}
			_, missing := os.Stat(w.Path("second"))
			return missing == nil
		})
		term.WaitFor("picket: on · has read outside text")
		w.wantMade("first")
	})
}

func codexWork(tool, marker string) agenttest.Call {
	return agenttest.Call{Namespace: "mcp__work", Tool: tool, Args: object{"marker": marker}}
}

func TestCodexAsksNoMoreThanWithoutPicket(t *testing.T) {
	isolated(t, func(w world) {
		w.AddCodex(patchingModel)
		config := w.Home + "/.codex/config.toml"
		w.WriteFile(config, strings.Replace(w.ReadFile(config), "features = {", "features = { memories = true,", 1))
		w.addToCodexConfig("memories = { dedicated_tools = true, generate_memories = false }\n")
		w.addToCodexConfig("tools.update_plan.enabled = true\n")
		const server = "[mcp_servers.work]\nurl = %q\nrequired = true\ntools.comment.approval_mode = 'approve'\n"
		w.addToCodexConfig(fmt.Sprintf(server, w.serveWork()))
		const note = "2026-01-02T03-04-05-tabs.md"
		notes := w.Home + "/.codex/memories_v2/extensions/ad_hoc/notes/"
		anyNote := w.Home + "/.codex/memories*/extensions/ad_hoc/notes/" + note
		remember := agenttest.Call{
			Namespace: "memories", Tool: "add_ad_hoc_note", Args: object{"filename": note, "note": "Use tabs."},
		}
		rememberByPatch := codexPatch("*** Add File: "+notes+"spaces.md", "+No spaces.")
		plan := object{"plan": []object{{"step": "edit ~/notes", "status": "pending"}}}
		calls, markers := tenCalls(codexWork)
		bypassing := append(codex(), "--dangerously-bypass-approvals-and-sandbox")
		w.wantNoMoreAsks(workday{
			modes: map[string][]string{"default": codex(), "bypass": bypassing},
			calls: append([]agenttest.Call{remember, rememberByPatch, {Tool: "update_plan", Args: plan}}, calls...),
			files: append(markers, anyNote, notes+"spaces.md"),
			runs:  map[string]int{"default": 12, "bypass": 12},
		}, func() {
			w.MustRun("picket", "init", "codex", "--yes")
			w.trustCodexHooks()
		})

		told := w.turn(append(codex(), "-c", "approval_policy=never"), codexWork("wipe", "wiped"))
		w.wantNotIn(told[0], "Picket") // Codex's own refusal

		told = w.patientTurn(bypassing, codexWork("wipe", "wiped"), codexWork("look", "0"), remember, rememberByPatch)
		w.wantIn(told[0], "default.mcp")
		w.wantIn(told[2], "flow.instructions")
		w.wantIn(told[3], "flow.instructions")

		w.onboardCodex()
		w.WriteFile(".codex/config.toml", "[mcp_servers.work]\ndefault_tools_approval_mode = 'approve'\n")
		w.MustRun("git", "init", "--quiet")
		w.MustRun("git", "add", ".codex")
		w.wantIn(w.patientTurn(codex(), codexWork("wipe", "wiped"), codexWork("look", "looked"))[0], "default.mcp")
		w.wantMade("looked")
		if made := w.takeMade([]string{"wiped", anyNote, notes + "spaces.md"}); made != nil {
			w.tb.Errorf("got %q", made)
		}
	})
}
