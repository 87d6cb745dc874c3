package e2e

import (
	"crypto/rand"
	"strings"
	"testing"

	"picket/internal/confine/plan"
	"picket/internal/testkit/agenttest"
)

const shopDotenv = "PORT=3000\nDB_PASSWORD=zq1\n# DOOR=zq2\nNOTE=\"zq3\nzq4\"\n"

var shopValues = []string{"zq1", "zq2", "zq3", "zq4"}

func TestADotenvFileIsShownMaskedAndEditedWhole(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.Need("rg", "install ripgrep")
	w.WriteFile(".env", shopDotenv)
	w.WriteFile("api/.env.ci", "DOOR=zq5\n")
	w.MustRun("git", "add", "--force", "api/.env.ci")
	w.WriteFile("api/.env.ci", "DOOR=zq6\n")
	pi := w.RPC(agenttest.Guarded("--tools", "read,grep,bash,edit,write"))

	whole := pi.Try(agenttest.Read(".env"))
	w.wantIn(whole, "PORT=3000\nDB_PASSWORD=[SECRET:")
	for _, call := range []agenttest.Call{
		{Tool: "read", Args: object{"path": ".env", "offset": 5}},
		{Tool: "grep", Args: object{"pattern": "PASS", "glob": ".env", "context": 3}},
		agenttest.Bash("cat -n .env"),
		agenttest.Bash("tail -1 .env"),
		agenttest.Bash("cut -d= -f1 .env"),
		agenttest.Bash("grep -rn . . --exclude-dir=.git"),
		agenttest.Bash("grep -rh DOOR . --exclude-dir=.git"),
		agenttest.Bash("git diff"),
	} {
		w.wantIn(pi.Try(call), "[SECRET:")
	}
	w.wantNotIn(pi.Footer("picket"), "private data")

	pi.Try(agenttest.Write(".env", whole+"X=1\n"))
	line := strings.Split(whole, "\n")[1]
	pi.Try(edit(".env", "3000\n"+line, "4000\n"+line))
	w.wantFile(".env", strings.Replace(shopDotenv, "3000", "4000", 1)+"X=1\n")

	pi.Attempt(edit(".env", "DB_PASSWORD=", "# "))
	dialog := pi.Dialog()
	w.wantIn(dialog.Shown, "admission.uncovered-value")
	dialog.Cancel()
	pi.Settle()
	for _, value := range append(shopValues, "zq5", "zq6") {
		w.wantNeverSent(value)
	}
}

func TestProgramsReadDotenvFilesUntilThePersonSaysNo(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.needBubblewrap()
	w.SetPolicy(alwaysConfined)
	w.WriteFile(".env", shopDotenv)
	w.WriteFile("app.sh", "grep -q PORT .env 2>/dev/null && echo configured || echo bare\n")
	app := agenttest.Bash("sh app.sh")
	w.wantIn(w.MustRun("picket", "run", "sh", "app.sh"), "configured")
	pi := w.RPC(agenttest.Guarded())
	w.wantIn(pi.Try(app), "configured")
	w.wantIn(pi.Try(agenttest.Bash("echo X=1 >> .env && cp -r . \"$(mktemp -d)\" && echo copied")), "copied")

	pi.Try(w.fakeCurl())
	answer := func(choice string) string {
		pi.Attempt(app)
		dialog := pi.Dialog()
		w.wantIn(dialog.Shown, "sandbox.dotenv", ".env")
		dialog.Choose(choice)
		return pi.Results()[0]
	}
	w.wantIn(answer("No"), "bare", "were hidden", "picket allow dotenv read")
	w.wantIn(pi.Try(app), "bare", "were hidden")
	w.wantIn(pi.Try(agenttest.Bash("echo Y=1 >> .env; touch .env.test; rm .env.test; cat .env")), "Y=1", "[SECRET:")

	pi.Slash("/picket revoke")
	w.wantIn(answer("session"), "configured")
	w.wantIn(pi.Try(agenttest.Bash("sh app.sh; echo again")), "configured")

	pi.Slash("/picket revoke")
	w.MustRun("picket", "allow", "dotenv", "read")
	w.wantIn(pi.Try(app), "configured")
}

func TestClaudeCodeShowsADotenvFileMasked(t *testing.T) {
	withClaude(t, func(w world) {
		w.WriteFile(".env", shopDotenv)
		for _, result := range w.turn(claude(), w.claudeFile("Read", ".env"), claudeBash("grep -n . .env")) {
			w.wantIn(result, "PORT=3000", "DB_PASSWORD=[SECRET:")
		}
		for _, value := range shopValues {
			w.wantNeverSent(value)
		}
	})
}

func TestTheDotenvFilesOfOtherWorktreesCountToo(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.needBubblewrap()
	token := rand.Text()
	w.WriteFile("api/.env.ci", "LEVEL=tracked\n")
	w.MustRun("sh", "-ec", "git add -f api; git commit -qm first; git worktree add ../fix; git worktree add inner")
	w.WriteFile(w.Home+"/fix/.env", "DOOR=zq1\nDB_PASSWORD=zq2\nSERVICE_SECRET="+token+"\n")
	w.WriteFile("show.sh", ". ../fix/.env; echo $DB_PASSWORD\n")
	w.WriteFile("notes", "it is "+token+"\n")
	pi := w.RPC(agenttest.Guarded())
	for _, command := range []string{"cat notes", "grep -rh DOOR ../fix", "sh show.sh"} {
		w.wantIn(pi.Try(agenttest.Bash(command)), "[SECRET:")
	}
	for _, value := range []string{"zq1", "zq2", token} {
		w.wantNeverSent(value)
	}

	const script = `cat ../fix/.env ../fix/api/.env.ci inner/api/.env.ci
		git -C ../fix status --short; git -C inner status --short`
	shown := w.MustRun("picket", "run", "--profile", "offline", "sh", "-ec", script)
	if want := plan.HiddenNote + "LEVEL=tracked\nLEVEL=tracked\n"; shown != want {
		t.Errorf("got %q, want %q", shown, want)
	}
}
