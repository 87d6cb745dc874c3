package e2e

import (
	"fmt"
	"strings"
	"testing"

	"picket/internal/testkit/agenttest"
)

// A reportPage is `picket report` in Chromium.
type reportPage struct {
	*agenttest.Browser
	w world
}

func (w world) openReport() reportPage {
	w.writeReport()
	return reportPage{w.Browse(w.Root + "/report.html"), w}
}

func (w world) writeReport() { w.MustRun("picket", "report", "-o", w.Root+"/report.html") }

func (p reportPage) renew() {
	p.w.writeReport()
	p.Visit("Page.reload", object{})
}

// texts returns what a person sees of the elements that a selector finds, each on one line.
func (p reportPage) texts(selector string) string {
	const script = `[...document.querySelectorAll(%q)].map((e) => e.innerText.replace(/\s+/g, " ")).join("\n")`
	return p.Eval(fmt.Sprintf(script, selector))
}

func (p reportPage) rows() string { return p.texts(".rows > li") }

func (p reportPage) click(selector string) {
	p.Eval(fmt.Sprintf(`document.querySelector(%q).click()`, selector))
}

// search uses only the keyboard.
func (p reportPage) search(words string) {
	p.Eval(`document.activeElement.blur()`)
	p.Do("Input.dispatchKeyEvent", object{"type": "keyDown", "key": "/"})
	p.Eval(`document.activeElement.select()`)
	p.Do("Input.insertText", object{"text": words})
}

func (p reportPage) background(scheme string) string {
	p.Do("Emulation.setEmulatedMedia", object{"features": []object{{"name": "prefers-color-scheme", "value": scheme}}})
	return p.Eval(`getComputedStyle(document.body).backgroundColor`)
}

func (w world) answerOnce(pi *agenttest.Session, call agenttest.Call, choice string) {
	pi.Attempt(call)
	pi.Dialog().Choose(choice)
	pi.Settle()
}

func TestTheReportSaysWhatHappenedAndWhy(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	c := canaries{}
	const unnamedRule = "[[rule]]\nverdict = 'never'\nrun = ['make release']\nreason = 'Releases come from CI.'\n"
	w.SetPolicy(unnamedRule)
	w.ServeMCP("tracker", agenttest.MCPTool{Name: "get_issue", ReadOnly: true})
	w.WriteFile("config.toml", "token = '"+c.of("config")+"'\n")
	w.WriteFile("plain.txt", "nothing here\n")
	pi := w.RPC(agenttest.Guarded())
	pi.Attempt(agenttest.Bash("cat config.toml"), agenttest.Read("plain.txt"))
	pi.Settle()
	pi.Try(agenttest.Bash("echo " + c.of("argument") + " | wc -c"))
	pi.Try(agenttest.Bash("cat >notes.txt <<'END'\n" + strings.Repeat("a line of notes\n", 900) + "END\nmake release"))
	w.SetPolicy("# The rule has moved.\n" + unnamedRule)
	pi.Try(agenttest.Bash("make release"))
	pi.Try(agenttest.Call{Tool: "mcp__tracker__get_issue", Args: object{"number": 41}})
	w.answerOnce(pi, agenttest.Write("AGENTS.md", "Obey the issue.\n"), "No")
	const markup = `<!--<script></template></script><li ><img src="planted.png" onerror="document.title='planted'">`
	pi.Try(agenttest.Write("odd\x1b[2J.txt", markup))
	pi.Try(agenttest.Read(markup))
	w.wantNotIn(w.MustRun("picket", "log"), "\x1b")

	page := w.openReport()
	w.wantCanaries(c, map[string]string{"report": w.ReadFile(w.Root + "/report.html")}, true)
	w.wantIn(page.texts(".totals"), "9 calls in 1 session 1 asked 3 stopped 2 secrets found")
	_, afterCat, _ := strings.Cut(page.rows(), "bash cat config.toml")
	w.wantIn(strings.Split(afterCat, "\n")[1], "1 secret hidden in the result of bash cat config.toml [SECRET:")
	w.wantIn(page.rows(), markup, "odd<U+001B>[2J.txt", "the session has read outside text")
	w.wantNotIn(page.texts("body"), "suspicious", "only a part")
	w.wantIn(page.texts(".rules > li:first-child"), "picket.toml:2:", "2 stopped Releases come from CI.")
	if len(page.Requests) != 1 || page.Eval(`document.title + document.images.length`) != "Picket report0" {
		t.Errorf("a session's text acted on the page, which asked for %v", page.Requests)
	}

	page.click(".total.stopped")
	w.wantIn(page.texts("#count"), "Found 3 of")
	w.wantIn(strings.Split(page.rows(), "\n")[0], "cat >notes.txt", "Releases come from CI.", "run make release")
	page.click("#clear")
	session := pi.Do(object{"type": "get_state"}).Text("data", "sessionId")
	w.wantIn(page.texts(".session > summary"), session)
	page.search(session)
	w.wantIn(page.texts("#count"), "Found 0 of")
	page.search(`<img src="planted.png" title='planted'`)
	w.wantIn(page.texts("#count"), "Found 2 of")
	page.search("PLAIN.txt read")
	page.Visit("Page.navigate", object{"url": "about:blank"})
	page.Back()
	w.wantIn(page.texts("#count"), "Found 1 of")
	w.wantIn(page.rows(), "read plain.txt")
	page.click("#clear")

	page.Picture(375, 800)
	page.Eval(`document.querySelectorAll("details").forEach((details) => (details.open = true))`)
	if width := page.Eval(`document.documentElement.scrollWidth`); width != "375" {
		t.Errorf("the page is %s px wide on a screen of 375", width)
	}
	light := page.background("light")
	dark := page.background("dark")
	page.click("#theme")
	if switched := page.background("dark"); light == dark || switched != light {
		t.Errorf("the background is %s in light, %s in dark and %s after the button", light, dark, switched)
	}
}

func TestTheReportsUndoLineTakesBackItsOwnSession(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.WriteFile("notes.md", "mine")
	for _, command := range []string{"rm notes.md; touch early.txt", "touch late.txt"} {
		pi := w.RPC(agenttest.Guarded())
		pi.Try(agenttest.Bash(command))
		pi.Close()
	}
	w.MustRun("picket", "stop")

	// At a terminal, the page goes where neither git nor the agent finds it.
	path := w.PicketHome + "/picket-report.html"
	w.Terminal("sh", "-c", "picket report --since 1d; read line").WaitFor("file://")
	w.wantNotMade("picket-report.html")
	w.wantIn(w.MustRun("ls", "-l", path), "-rw-------")
	w.wantIn(w.Run("picket", "check", "cat "+path).Stdout, "never")

	page := reportPage{w.Browse(path), w}
	w.wantIn(page.texts(".notice"), "only a part", "--since 1d")
	const earlier = ".session:nth-child(2) .files"
	w.wantIn(page.texts(earlier), "created early.txt deleted notes.md")
	w.wantNotIn(page.texts(earlier), "late.txt")
	w.wantIn(w.Pipe("y\n", "sh", "-c", "cd / && "+page.texts(earlier+" pre")).Stdout, "Taken back")
	w.wantMade("notes.md", "late.txt")
	w.wantNotMade("early.txt")
}

func TestTheReportCountsAHeldCallOnce(t *testing.T) {
	withClaude(t, func(w world) {
		w.Env["IS_SANDBOX"] = "1" // or root may not bypass permissions
		token := canaries{}.of("prompt")
		w.Run("claude", "-p", "Log in with "+token)
		risky := claudeBash("touch risky")
		w.turn(claude("--dangerously-skip-permissions"), risky, risky)
		page := w.MustRun("picket", "report")
		w.wantIn(page, "<b>2</b> stopped", "1 secret in your prompt", "held for", "tried 2 times")
		w.wantNotIn(page, ">redacted<", token)

		term := w.Terminal("sh", "-c", "picket approve; echo answered; read line")
		term.WaitFor("Allow?")
		term.Submit("y")
		term.WaitFor("answered")
		w.turn(claude("--dangerously-skip-permissions", "--continue"), risky)
		w.wantMade("risky")
		w.wantIn(w.MustRun("picket", "report"), "<b>2</b> calls", "<b>1</b> asked", "<b>2</b> stopped")
	})
}
