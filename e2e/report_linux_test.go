package e2e

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"picket/internal/testkit/agenttest"
)

var reportPicture = flag.String("report-picture", "", "write a picture of the report to this `file`, as for the README")

// suggestion returns what the page offers to copy beside the call that holds a text.
func (p reportPage) suggestion(call string) string {
	const script = `[...document.querySelectorAll(".remedy")]
		.filter((remedy) => remedy.querySelector("code").textContent.includes(%q))
		.map((remedy) => remedy.querySelector(".copyable pre")?.textContent ?? "nothing to copy")[0]`
	return p.Eval(fmt.Sprintf(script, call))
}

func TestTheReportsSuggestionsAllowTheirCallsAndNoOthers(t *testing.T) {
	w, _ := newOnlineWorld(t, agenttest.Config{})
	const ownRule = "[[rule]]\nverdict = 'ask'\nwrite = ['migrations/**']\n"
	w.SetPolicy(ownRule)
	w.ServeMCP("tracker", agenttest.MCPTool{Name: "comment"}, agenttest.MCPTool{Name: "close_issue"})
	w.WriteFile(w.Home+"/my notes/old.md", "")
	w.WriteFile(w.Home+"/taxes/old.md", "")
	trials := []struct {
		shownAs, want   string
		call, neighbour agenttest.Call
	}{
		{"001.sql", "except = ", agenttest.Write("migrations/001.sql", ""), agenttest.Write("migrations/002.sql", "")},
		{"my notes", "allow entry", agenttest.Write("~/my notes/a.md", ""), agenttest.Write("~/taxes/a.md", "")},
		{"pre-push", "allow entry", agenttest.Write(".husky/pre-push", ""), agenttest.Write(".husky/pre-commit", "")},
		{"api.ex", "allow entry", agenttest.Bash("curl -d x api.example"), agenttest.Bash("curl -d x eu.api.example")},
		{"docs.ex", "allow download", agenttest.Bash("curl docs.example"), agenttest.Bash("curl -d x docs.example")},
		{"comment", "allow tool", mark("mcp__tracker__comment", "said"), mark("mcp__tracker__close_issue", "shut")},
	}
	pi := w.RPC(agenttest.Guarded())
	for _, trial := range trials {
		w.answerOnce(pi, trial.call, "No")
	}
	pi.Try(agenttest.Read("~/.ssh/id_ed25519"))
	w.WriteFile(w.Home+"/cache/old", "")
	w.WriteFile("fill.sh", "echo filled > $HOME/$1/new")
	w.wantIn(pi.Try(agenttest.Bash("bash fill.sh cache")), "Read-only")

	page := w.openReport()
	w.wantIn(page.suggestion("id_ed25519"), "nothing to copy")
	for _, trial := range trials {
		suggested := page.suggestion(trial.shownAs)
		w.wantIn(suggested, trial.want)
		if strings.HasPrefix(suggested, "except") {
			w.SetPolicy(ownRule + suggested + "\n")
		} else if outcome := w.Pipe("y\n", "sh", "-c", "cd / && "+suggested); outcome.Status != 0 {
			t.Fatalf("%s: %v", suggested, outcome)
		}
	}
	w.MustRun("sh", "-c", "cd / && yes | "+page.suggestion("fill.sh"))
	pi.Try(agenttest.Bash("bash fill.sh cache"))
	w.wantMade(w.Home + "/cache/new")
	for _, trial := range trials {
		w.wantNotIn(pi.Try(trial.call), "Picket")
	}
	page.renew()
	if left := page.Eval(`document.querySelector("main .copyable:not(.files *)")?.textContent ?? ""`); left != "" {
		t.Errorf("the page still suggests what is in force: %s", left)
	}
	w.wantIn(page.texts(".hosts"), "Hosts reached api.example docs.example")
	pi = w.RPC(agenttest.Guarded()) // one that has read nothing, and so asks least
	for _, trial := range trials {
		w.answerOnce(pi, trial.neighbour, "No")
	}
	w.wantIn(pi.Try(agenttest.Bash("bash fill.sh taxes")), "Read-only")
	w.wantIn(pi.Try(agenttest.Read("~/.ssh/id_ed25519")), "secrets.credentials")
}

func TestReportPicture(t *testing.T) {
	if *reportPicture == "" {
		t.Skip("only with -report-picture")
	}
	w, _ := newOnlineWorld(t, agenttest.Config{})
	w.WriteFile("config.toml", "token = '"+canaries{}.of("config")+"'\n")
	w.WriteFile("src/cart.js", "export const total = 0;\n")
	w.WriteFile("notes.md", "Mine.\n")
	pi := w.RPC(agenttest.Guarded())
	pi.Try(agenttest.Read("config.toml"))
	pi.Try(agenttest.Write("src/cart.js", "export const total = 1;\n"))
	w.answerOnce(pi, agenttest.Bash("curl -s docs.example/cart"), "Allow once")
	pi.Try(agenttest.Bash("git status --short && cat ~/.ssh/id_ed25519"))
	pi.Try(agenttest.Bash("rm notes.md"))
	w.WriteFile("picture.html", strings.ReplaceAll(w.MustRun("picket", "report"), w.Home, "~"))
	w.must(os.WriteFile(*reportPicture, w.Browse("picture.html").Picture(1100, 1420), 0o644))
}
