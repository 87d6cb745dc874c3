package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"picket/internal/testkit/agenttest"
	"picket/internal/testkit/nettest"
)

// A reader follows docs/walk-through.md, and takes from the page what to type and what to expect.
type reader struct {
	world
	page string
}

// block returns the page's first code block of a language that holds the text.
func (r reader) block(language, text string) string {
	r.tb.Helper()
	for _, found := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```").FindAllStringSubmatch(r.page, -1) {
		if strings.Contains(found[1], text) {
			return found[1]
		}
	}
	r.tb.Fatalf("the walk-through has no %s block with %q", language, text)
	return ""
}

// types runs a shell block, less what installs programs, and says yes to its question.
func (r reader) types(text string) string {
	r.tb.Helper()
	script := regexp.MustCompile(`(?m)^(sudo|make) .*\n`).ReplaceAllString(r.block("sh", text), "")
	const end = "ended with "
	terminal := r.Terminal("bash", "-c", script+"echo "+end+"$?")
	screen := terminal.WaitUntil("the end, or a question", func(screen string) bool {
		return strings.Contains(screen, end) || strings.Contains(screen, "[y/N")
	})
	if !strings.Contains(screen, end) {
		terminal.Submit("y")
	}
	screen = terminal.WaitFor(end)
	r.wantIn(screen, end+"0")
	return screen
}

// sample matches the page's sample that holds the text, whatever its numbers and however its lines are broken.
func (r reader) sample(text string) func(screen string) bool {
	r.tb.Helper()
	words := strings.Fields(regexp.QuoteMeta(r.block("text", text)))
	numbers := regexp.MustCompile(`\b([0-9a-f]{6}|[0-9])\b`)
	const gap = `\s+(?:\d\t)?` // Claude Code numbers a file's lines
	pattern := numbers.ReplaceAllString(strings.Join(words, gap), `\w+`)
	return regexp.MustCompile(pattern).MatchString
}

func (r reader) wantSample(got, text string) {
	r.tb.Helper()
	if !r.sample(text)(got) {
		r.tb.Errorf("the page shows:\n%s\nand the reader gets:\n%s", r.block("text", text), got)
	}
}

// A guided agent says how the walk-through's steps are spelled in it.
type guided struct {
	argv       []string
	shell      func(command string) agenttest.Call
	read, edit agenttest.Call
	hasDialogs bool // in the middle of a command
}

func walkThrough(t *testing.T, agentIn func(w world) guided) {
	page, err := os.ReadFile("../docs/walk-through.md")
	if err != nil {
		t.Fatal(err)
	}
	online(t, func(w world, internet *nettest.Internet) {
		w.AddClaudeCode()
		delete(w.Env, "PICKET_WIRE")
		r := reader{w, string(page)}
		r.types("picket init")
		examined := r.types("picket doctor")
		r.wantSample(examined, "Picket guards")
		r.wantNotIn(examined, "warn")
		w.Project = w.Home + "/picket-practice"
		w.onboardClaude()
		w.wantIn(r.types("picket why"), "has stopped nothing")
		_, password, _ := strings.Cut(strings.TrimSpace(w.ReadFile(".env")), "DB_PASSWORD=")

		it := agentIn(w)
		agent := w.steer(it.argv, it.shell("").Tool)
		agent.Resize(100, 60) // too narrow for Claude Code's side panel, which would break into the lines
		agent.WaitFor("picket: on")
		r.wantSample(agent.try(it.read), "DB_PASSWORD")
		agent.try(it.edit)
		w.wantFile(".env", "PORT=4000\nDB_PASSWORD="+password+"\n")

		agent.attempt(it.shell("sh setup.sh"))
		if it.hasDialogs {
			agent.WaitUntil("the page's question", r.sample("allow connection"))
			agent.Select("No")
		}
		agent.result()
		w.wantNotMade(w.Home + "/picket-practice-outside.txt")
		w.wantNotIn(internet.Take(), "stranger")
		explanation := r.types("picket why")
		r.wantSample(explanation, "picket allow")
		w.wantIn(explanation, "on a limit of the sandbox")
		connection := regexp.MustCompile(`(e\d+) +connection to stranger`).FindStringSubmatch(explanation)
		if connection == nil {
			t.Fatalf("the connection is not listed in:\n%s", explanation)
		}
		refusal := strings.Join(strings.Fields(w.MustRun("picket", "why", connection[1])), " ")
		w.wantIn(refusal, "picket allow download stranger.example", "put `host` in place of `download`")

		agent.try(it.shell("rm notes.md"))
		agent.WaitUntil("the page's notice", r.sample("git does not hold"))
		w.wantNotMade("notes.md")
		r.types("picket undo")
		w.wantMade("notes.md")

		agent.attempt(it.shell("git push --force origin main"))
		agent.WaitFor("Rule git.force-push: This overwrites or deletes history on the remote.")

		w.wantIn(r.types("picket report"), "file://")
		w.wantIn(w.ReadFile(w.PicketHome+"/picket-report.html"), "stranger.example", "notes.md")
		w.wantNeverSent(password)
	})
}

func TestTheWalkThroughInPi(t *testing.T) {
	walkThrough(t, func(world) guided {
		return guided{
			argv:       []string{"pi", "go"},
			shell:      agenttest.Bash,
			read:       agenttest.Read(".env"),
			edit:       edit(".env", "PORT=3000", "PORT=4000"),
			hasDialogs: true,
		}
	})
}

func TestTheWalkThroughInClaudeCode(t *testing.T) {
	walkThrough(t, func(w world) guided {
		return guided{
			argv:  []string{"claude", "go", "--allowedTools=Bash,Read,Edit"}, // the yes to its own questions
			shell: claudeBash,
			read:  w.claudeFile("Read", ".env"),
			edit:  w.claudeFile("Edit", ".env", "old_string", "PORT=3000", "new_string", "PORT=4000"),
		}
	})
}
