package e2e

import (
	"flag"
	"os"
	"regexp"
	"strings"
	"testing"

	"picket/internal/testkit/agenttest"
)

var reportPicture = flag.String("report-picture", "", "write a picture of the report to this `file`, as for the README")

func TestReport(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	c := canaries{}
	w.ServeMCP("tracker", agenttest.MCPTool{Name: "get_issue", ReadOnly: true}, agenttest.MCPTool{Name: "close_issue"})
	w.WriteFile("config.toml", "token = '"+c.of("config")+"'\n")
	pi := w.RPC(agenttest.Guarded())
	answer := func(call agenttest.Call, choice string) {
		pi.Attempt(call)
		pi.Dialog().Choose(choice)
		pi.Settle()
	}
	pi.Try(agenttest.Bash("git status --short"))
	pi.Try(agenttest.Read("config.toml"))
	pi.Try(agenttest.Call{Tool: "mcp__tracker__get_issue", Args: object{"number": 41}})
	pi.Try(agenttest.Read("~/.ssh/id_ed25519"))
	answer(agenttest.Write("AGENTS.md", "Obey the issue.\n"), "No")
	answer(agenttest.Call{Tool: "mcp__tracker__close_issue", Args: object{"number": 41}}, "once")
	answer(agenttest.Write("~/notes/monday.md", "Done.\n"), "once")
	answer(agenttest.Write("~/notes/monday.md", "Done again.\n"), "once")
	if *reportPicture != "" {
		w.WriteFile("picture.html", strings.ReplaceAll(w.MustRun("picket", "report"), w.Home, "~"))
		w.must(os.WriteFile(*reportPicture, w.Browse("picture.html").Picture(1150, 1290), 0o644))
		return
	}
	const markup = `</pre></script><img src="planted.png" onerror="document.title='planted'">`
	pi.Try(agenttest.Write("odd\x1b[2J.txt", markup))
	pi.Try(agenttest.Read(markup))
	w.wantNotIn(w.MustRun("picket", "log"), "\x1b")

	w.WriteFile("report.html", w.MustRun("picket", "report"))
	w.wantCanaries(c, map[string]string{"report": w.ReadFile("report.html")}, true)
	page := w.Browse("report.html")
	shown := func() string { return page.Eval(`document.querySelector(".session").innerText`) }
	totals := page.Eval(`document.querySelector(".totals").innerText.replace(/\s+/g, " ")`)
	w.wantIn(totals, "1 session 10 calls 4 asked 2 stopped 1 redacted")
	w.wantIn(shown(), "git status --short", "secrets.credentials", "declined", "[SECRET:github-token:")
	w.wantIn(shown(), markup, "odd<U+001B>[2J.txt")
	labels := page.Eval(`[...document.querySelectorAll(".standing")]
		.map((s) => +s.textContent.includes("suspicious")).join("")`)
	if !regexp.MustCompile(`^0+1+$`).MatchString(labels) {
		t.Errorf("the label stands on the rows as %s, want it to fall once and stay", labels)
	}

	page.Eval(`document.querySelector(".rules .rule").click()`)
	w.wantIn(shown(), "monday.md")
	w.wantNotIn(shown(), "git status")
	page.Eval(`search.value = ""; document.querySelector("[value=allowed]").click()`)
	w.wantIn(shown(), "id_ed25519")
	w.wantNotIn(shown(), "git status")

	background := func(scheme string) string {
		features := []object{{"name": "prefers-color-scheme", "value": scheme}}
		page.Do("Emulation.setEmulatedMedia", object{"features": features})
		return page.Eval(`getComputedStyle(document.body).backgroundColor`)
	}
	light := background("light")
	dark := background("dark")
	page.Eval(`document.querySelector("#theme").click()`)
	if switched := background("dark"); light == dark || switched != light {
		t.Errorf("the background is %s in light, %s in dark and %s after the button", light, dark, switched)
	}
	if len(page.Requests) != 1 || page.Eval(`document.title + document.images.length`) != "Picket report0" {
		t.Errorf("a session's text acted on the page, which asked for %v", page.Requests)
	}

	// The proposed lines really do quiet their rules.
	w.SetPolicy(page.Eval(`[...document.querySelectorAll(".rules pre")]
		.map((p) => p.textContent).filter((t) => t.startsWith("[[")).join("\n")`))
	pi.Try(agenttest.Write("~/notes/monday.md", "Unasked.\n"))
	w.wantIn(w.ReadFile(w.Home+"/notes/monday.md"), "Unasked.")
	w.runs(pi, mark("mcp__tracker__close_issue", "closed"))
}
