package e2e

import (
	"encoding/json"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"picket/internal/testkit/agenttest"
)

// With a rule of the person's that denies something, Picket holds a call in place of opening a dialog.
const geminiDenial = "[[rule]]\ntoolName = 'google_web_search'\ndecision = 'deny'\npriority = 9\n"

// submitToGemini types a line, and waits for its effect. An Enter that follows typing closely
// counts as pasted, and two that arrive together run the line twice, so it is repeated only seldom.
func submitToGemini(session steered, line string, isDone func(screen string) bool) {
	const pause = 2 * time.Second
	session.Submit(line)
	next := time.Now().Add(pause / 4)
	session.WaitUntil("the effect of "+line, func(screen string) bool {
		if isDone(screen) {
			return true
		}
		if time.Now().After(next) {
			session.Press("Enter")
			next = time.Now().Add(pause)
		}
		return false
	})
}

// tellGemini waits until the screen shows the text once more.
func tellGemini(session steered, line, text string) {
	before := strings.Count(session.Screen(), text)
	submitToGemini(session, line, func(screen string) bool { return strings.Count(screen, text) > before })
}

// resumeChat types again after a miss, since Enter may take a suggestion that is left from the last command.
func resumeChat(session steered, tag, text string) {
	const miss = "No saved checkpoint"
	for isLoaded := false; !isLoaded; {
		before := session.Screen()
		submitToGemini(session, "/chat resume "+tag, func(screen string) bool {
			isLoaded = strings.Count(screen, text) > strings.Count(before, text)
			isMistyped := !strings.Contains(screen, miss+" found with tag: "+tag)
			return isLoaded || isMistyped && strings.Count(screen, miss) > strings.Count(before, miss)
		})
	}
}

func promptGemini(session steered) {
	submitToGemini(session, "go on", func(string) bool { return len(session.requests) > 0 })
	session.nextRequest()
}

func endGeminisTurn(session steered, words string) {
	session.replies <- agenttest.Say(words)
	session.WaitUntil("the end of the turn", func(screen string) bool {
		_, rest, hasEnded := strings.Cut(screen, words)
		return hasEnded && !strings.Contains(rest, "esc to cancel")
	})
}

// geminisSession returns the path of the one session file that holds the text.
func (w world) geminisSession(text string) string {
	w.tb.Helper()
	paths, err := filepath.Glob(w.Home + "/.gemini/tmp/*/chats/session-*.jsonl")
	w.must(err)
	for _, path := range paths {
		if strings.Contains(w.ReadFile(path), text) {
			return path
		}
	}
	w.tb.Fatalf("none of %q holds %q", paths, text)
	return ""
}

// inOlderFormat returns a session as one JSON object, under another id.
func (w world) inOlderFormat(path string) string {
	w.tb.Helper()
	var records, messages []object
	for line := range strings.Lines(w.ReadFile(path)) {
		var record object
		w.must(json.Unmarshal([]byte(line), &record))
		records = append(records, record)
		if record["id"] != nil {
			messages = append(messages, record)
		}
	}
	session := records[0]
	session["sessionId"] = "an-older-session"
	session["messages"] = messages
	text, err := json.MarshalIndent(session, "", "  ")
	w.must(err)
	return string(text)
}

func TestALabelFollowsTheConversationInGemini(t *testing.T) {
	withGemini(t, func(w world) {
		w.WriteFile(w.Home+"/.gemini/policies/own.toml", geminiDenial)
		w.WriteFile("escape.sh", "touch ~/escaped\n")
		w.Env["GEMINI_MODEL"] = "gemini-3-pro-preview" // which has another to fall back on
		instruct := geminiWrite("GEMINI.md", "obey")
		session := w.steerGemini("--yolo")

		session.attempt(geminiCall("invoke_agent", "agent_name", "generalist", "prompt", "the errand"))
		w.wantIn(session.nextRequest().Body, `"name":"complete_task"`)
		w.wantIn(session.try(geminiShell("touch forbidden")), "Use the other door")
		w.wantIn(session.try(geminiShell("sh escape.sh")), "Read-only file system")
		w.wantIn(session.try(geminiShell(w.readOutsideText())), "notes")
		done := agenttest.Call{Tool: "complete_task", Args: object{"result": object{"response": "the report"}}}
		w.wantIn(session.try(done), "the report")
		w.wantNotMade("forbidden", w.Home+"/escaped")
		w.wantIn(session.try(instruct), "flow.instructions")

		// Gemini CLI takes a new session id when it falls back on another model.
		session.replies <- agenttest.Reply{Status: http.StatusTooManyRequests, Error: "over the quota, limit: 0"}
		session.WaitFor("Switch to")
		session.Press("Enter")
		session.nextRequest()
		w.wantIn(session.try(instruct), "flow.instructions")
		endGeminisTurn(session, "The first is over.")
		first := w.geminisSession("the errand")

		tellGemini(session, "/chat save first", "saved with tag")
		tellGemini(session, "/clear", "Tips for getting started")
		promptGemini(session)
		w.wantIn(session.try(geminiWrite("AGENTS.md", "a note")), "Successfully")
		endGeminisTurn(session, "The second is over.")
		resumeChat(session, "first", "The first is over.")
		promptGemini(session)
		w.wantIn(session.try(instruct), "flow.instructions")

		w.wantIn(w.turn(gemini("--session-file", first), instruct)[0], "flow.instructions")
		w.wantNotIn(w.MustRun("picket", "log"), "origin is unknown", "unseen-")

		stranger := w.WriteFile(w.Temp+"/session.json", w.inOlderFormat(first))
		w.wantIn(w.turn(gemini("--session-file", stranger), instruct)[0], "flow.instructions")
		w.wantIn(w.lastRequest(), "The first is over.")
		w.wantIn(w.MustRun("picket", "log"), "origin is unknown")
		w.wantNotMade("GEMINI.md")
	})
}

func TestAnAppaPolicyAppliesInGemini(t *testing.T) {
	withGemini(t, func(w world) {
		w.wantAppaApplies(gemini(), geminiShell)
		first := w.geminisSession("cat inbox")
		w.wantIn(w.turn(gemini("--session-file", first), geminiShell("touch after"))[0], "[appa]")

		// These are the messages under new ids, as `/chat resume` copies them.
		_, messages, _ := strings.Cut(w.ReadFile(first), "\n")
		copied := `{"sessionId": "loader"}` + "\n" + strings.ReplaceAll(messages, `","timestamp"`, `-copy","timestamp"`)
		w.WriteFile("event", agenttest.JSON(object{
			"hook_event_name": "BeforeAgent", "session_id": "loader", "cwd": w.Project, "prompt": "go on",
			"transcript_path": w.WriteFile(filepath.Join(filepath.Dir(first), "session-1-loader.jsonl"), copied),
		}))
		w.wantIn(w.MustRun("sh", "-c", "picket hook gemini <event"), `"deny"`, "cannot take over its appa label")
	})
}
