package e2e

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"picket/internal/confine/profile"
	"picket/internal/testkit/agenttest"
)

const (
	alwaysConfined = "[sandbox]\nmode = 'always'\n"
	unconfined     = "[sandbox]\nmode = 'off'\n"
)

// needBubblewrap stops the test where bubblewrap is missing.
func (w world) needBubblewrap() { w.Need("bwrap", "install bubblewrap") }

// escape is a script that rules cannot see into. It makes a marker in the home folder.
func (w world) escape(marker string) (script, made string) {
	w.WriteFile(marker+".sh", "touch ~/"+marker+"\n")
	return "sh " + marker + ".sh", filepath.Join(w.Home, marker)
}

func TestAScriptLosesWhatTheLabelRulesOut(t *testing.T) {
	onEachVersion(t, func(t *testing.T, w world, _ string) {
		w.needBubblewrap()
		var reached atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Add(1) }))
		defer server.Close()
		w.WriteFile(w.Home+"/.aws/credentials", "the login")
		w.WriteFile(".env", "MODE=test\n")
		w.SetPolicy("[sandbox]\nprivate_profile = 'offline'\n")
		w.MustRun("picket", "allow", "dotenv", "read")
		w.WriteFile("build.sh", fmt.Sprintf("cat ~/.aws/credentials\nnode -e 'fetch(%q)'\n", server.URL))
		pi := w.RPC(agenttest.Guarded())
		build := func(wantReached int32) string {
			t.Helper()
			result := pi.Try(agenttest.Bash("sh build.sh"))
			if got := reached.Load(); got != wantReached {
				t.Errorf("the server has had %d requests, want %d: %s", got, wantReached, result)
			}
			return result
		}
		w.wantNotIn(build(1), "the login")
		w.wantIn(pi.Footer("picket"), "sandbox: workspace")

		pi.Try(w.fakeCurl())
		w.wantNotIn(build(2), "the login")

		pi.Attempt(agenttest.Bash("sed -n 1p .env"))
		pi.Dialog().Choose("once")
		w.wantIn(pi.Results()[0], "MODE=test")
		w.MustRun("picket", "stop")
		w.wantIn(build(2), "ran in the sandbox (profile offline)", profile.OutsideRequest)
		w.wantIn(pi.Slash("/picket all"), "bubblewrap confines commands to the profile offline")

		pi.Attempt(agenttest.Bash(profile.OutsideRequest + "\nsh build.sh"))
		dialog := pi.Dialog()
		w.wantIn(dialog.Shown, "sandbox.request", "outside the sandbox")
		dialog.Choose("once")
		w.wantIn(pi.Results()[0], "the login")
		build(3)
		log := w.MustRun("picket", "log")
		w.wantIn(log, "sh build.sh [sandbox: workspace]", "sh build.sh [sandbox: offline]", "[sandbox: outside]")
	})
}

func TestAConfinedCommandBehavesAsUsual(t *testing.T) {
	onEachVersion(t, func(_ *testing.T, w world, _ string) {
		w.needBubblewrap()
		w.SetPolicy(alwaysConfined)
		shell := w.WriteFile(w.Home+"/shell", "#!/bin/sh\nSHELL_WAS=mine exec bash \"$@\"\n")
		w.must(os.Chmod(shell, 0o700))
		w.SetSetting("shellPath", shell)
		w.SetSetting("shellCommandPrefix", "PREFIX_WAS=mine")
		pi := w.RPC(agenttest.Guarded())
		failing := agenttest.Bash("echo $SHELL_WAS $PREFIX_WAS; echo é >&2; exit 7")
		w.wantIn(pi.Try(failing), "mine mine\né\n", "exited with code 7")
		slow := agenttest.Call{Tool: "bash", Args: object{"command": "sleep 300", "timeout": 1}}
		w.wantIn(pi.Try(slow), "timed out after 1 seconds")

		pi.Attempt(agenttest.Bash("flock turn sh -c 'touch started; exec sleep 300'"))
		w.WaitFor("the command to start", func() bool { return w.Exists("started") })
		pi.Do(object{"type": "abort"})
		pi.Settle()
		w.MustRun("flock", "--wait", "60", "turn", "true")

		// A command that needs git's config gets it.
		pi.Try(agenttest.Bash("git config user.email me@git.invalid"))
		w.wantIn(w.ReadFile(".git/config"), "git.invalid")

		const detach = "setsid flock session sh -c 'touch held; exec sleep 300' >/dev/null 2>&1 &"
		pi.Try(agenttest.Bash(detach + " until [ -e held ]; do sleep .05; done"))
		w.wantIn(pi.Try(agenttest.Bash("flock -n session true || echo still held")), "still held")
		w.must(pi.Process().Kill())
		w.MustRun("flock", "--wait", "60", "session", "true")
	})
}

func TestAScriptsPushIsHandedOffAndJudged(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.needBubblewrap()
	remote := filepath.Join(w.Root, "remote.git")
	password := rand.Text()
	w.MustRun("git", "init", "--bare", remote)
	backend := &cgi.Handler{
		Path: w.Need("git", "install git"),
		Args: []string{"http-backend"},
		Env:  []string{"GIT_PROJECT_ROOT=" + remote, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=me"},
	}
	server := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, request *http.Request) {
		if _, given, _ := request.BasicAuth(); given != password {
			reply.Header().Set("WWW-Authenticate", "Basic")
			reply.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(reply, request)
	}))
	defer server.Close()
	w.WriteFile(w.Home+"/.git-credentials", strings.Replace(server.URL, "//", "//me:"+password+"@", 1)+"\n")
	w.MustRun("git", "config", "credential.helper", "store")
	w.MustRun("git", "config", "user.name", "Me")
	w.MustRun("git", "config", "user.email", "me@example.invalid")
	w.MustRun("git", "remote", "add", "origin", server.URL)
	w.WriteFile("push.sh", "git push $1 origin HEAD:refs/heads/by-script\n")
	pi := w.RPC(agenttest.Guarded())
	pi.Try(w.fakeCurl())

	pi.Try(agenttest.Bash("git add -A && git commit -m work && sh push.sh"))
	pushed := w.MustRun("git", "rev-parse", "HEAD")

	pi.Attempt(agenttest.Bash("git commit --amend -m other && sh push.sh --force"))
	dialog := pi.Dialog()
	w.wantIn(dialog.Shown, "git push --force origin")
	dialog.Choose("No")
	w.wantIn(pi.Results()[0], "declined")
	w.wantIn(w.MustRun("git", "-C", remote, "rev-parse", "by-script"), pushed)

	// What was approved for the whole command is not asked again.
	pi.Attempt(agenttest.Bash("true && git push --force origin HEAD:refs/heads/by-script"))
	pi.Dialog().Choose("once")
	pi.Results()
	w.wantIn(w.MustRun("git", "-C", remote, "rev-parse", "by-script"), w.MustRun("git", "rev-parse", "HEAD"))
}

func TestTypedCommandsAreConfinedByASetting(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.needBubblewrap()
	w.SetPolicy(alwaysConfined)
	pi := w.RPC(agenttest.Guarded())
	script, made := w.escape("usual")
	pi.Do(object{"type": "bash", "command": script})
	w.wantMade(made)

	w.SetPolicy(alwaysConfined + "typed = true")
	script, made = w.escape("confined")
	w.wantIn(pi.Do(object{"type": "bash", "command": script}).Text("data", "output"), "Read-only file system")
	w.wantNotMade(made)
}

func TestSubagentsAreConfined(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.needBubblewrap()
	w.InstallSubagents()
	near, nearMade := w.escape("near")
	far, farMade := w.escape("far")
	pi := w.RPC(agenttest.Guarded())
	w.Model.Follow(agenttest.ByTask(map[string]agenttest.Script{
		"parent-task": agenttest.Steps(agenttest.Use(w.fakeCurl()), agenttest.Use(agenttest.Foreground("near-task")),
			agenttest.Use(agenttest.Background("far-task")), agenttest.Use(agenttest.AwaitBackground())),
		"near-task": agenttest.Steps(agenttest.Use(agenttest.Bash(near + "; touch near-ran"))),
		"far-task":  agenttest.Steps(agenttest.Use(agenttest.Bash(far + "; touch far-ran"))),
	}))
	pi.Prompt("parent-task")
	w.wantMade("near-ran", "far-ran")
	w.wantNotMade(nearMade, farMade)
}

func TestAPlanModeAsksForAProfile(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.needBubblewrap()
	plan := w.WriteFile(w.Home+"/plan.ts", fmt.Sprintf(`import { registerRules } from %q;
export default function (pi) {
  const handle = registerRules(pi, { id: "plan", rules: [], profile: "readonly", whenNoHost: "block" });
  pi.registerCommand("build", { handler: async () => handle.dispose() });
}`, filepath.Join(w.Checkout, "pi/src/client.ts")))
	pi := w.RPC(agenttest.Guarded("-e", plan))
	w.blocked(pi, touch("planned"), "Read-only file system", "profile readonly")
	w.wantIn(pi.Footer("picket"), "sandbox: readonly")
	pi.Slash("/build")
	w.runs(pi, touch("built"))

	w.blocked(w.RPC(agenttest.Plain("-e", plan)), touch("unguarded"), "its rules need Picket")
}

const otherBash = `import { createBashToolDefinition } from "@earendil-works/pi-coding-agent";
export default (pi) => pi.registerTool(createBashToolDefinition(process.cwd()));`

func TestAnotherExtensionsBashIsNotCalledConfined(t *testing.T) {
	onEachVersion(t, func(_ *testing.T, w world, _ string) {
		other := w.WriteFile(w.Home+"/other.ts", otherBash)
		pi := w.RPC(agenttest.Guarded("-e", other))
		pi.Try(w.fakeCurl())
		w.runs(pi, touch("carried-on"))
		w.wantIn(pi.Footer("picket"), "no sandbox")
		w.wantIn(pi.Slash("/picket"), "no command is confined, since another extension runs the bash tool")
		w.SetPolicy(alwaysConfined)
		w.blocked(pi, touch("refused"), "demands a sandbox", "another extension")
	})
}

// wantSandboxKept checks what picket doctor says of the sandbox under picket pi.
func wantSandboxKept(t *testing.T, w world, want string) {
	t.Helper()
	_, row, _ := strings.Cut(w.MustRun("picket", "doctor", "--all"), "\npicket pi ")
	if promises := strings.Fields(row); len(promises) < 4 || promises[3] != want {
		t.Errorf("got %.80q, want %q for the sandbox", row, want)
	}
}

func TestDoctorSeesAnotherExtensionsBash(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.needBubblewrap()
	wantSandboxKept(t, w, "yes")
	w.WriteFile(filepath.Join(w.AgentDir, "extensions", "other.ts"), otherBash)
	wantSandboxKept(t, w, "no")
}

func TestLandlockStandsInAndSaysSo(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	modules, _ := os.ReadFile("/sys/kernel/security/lsm")
	lacksLandlock := len(modules) > 0 && !strings.Contains(string(modules), "landlock")
	if lacksLandlock && os.Getenv("CI") == "" {
		t.Skip("the kernel has no Landlock")
	}
	const brokenBubblewrap = "#!/bin/sh\necho 'bwrap: no namespaces' >&2\nexit 1\n"
	w.must(os.WriteFile(filepath.Join(w.Bin, "bwrap"), []byte(brokenBubblewrap), 0o700))
	w.SetPolicy(alwaysConfined)
	script, made := w.escape("escaped")
	pi := w.RPC(agenttest.Guarded())
	w.wantIn(pi.Try(agenttest.Bash(script)), "Permission denied")
	w.wantNotMade(made)
	w.wantIn(pi.Footer("picket"), "sandbox: workspace (partial)")
	w.wantIn(pi.Slash("/picket all"), "no namespaces", "its dotenv files can be read")
	checks := w.MustRun("picket", "doctor", "--all")
	w.wantIn(checks, "landlock kept a command from Picket's key", "its dotenv files can be read", "warn sandbox")
	wantSandboxKept(t, w, "partly")
}

func TestPrintModeEndsWithAKeeperRunning(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.needBubblewrap()
	w.SetPolicy(alwaysConfined)
	w.Model.Play(agenttest.Use(agenttest.Bash("sleep 300 >/dev/null 2>&1 & touch ran")))
	if outcome := w.Print(agenttest.Guarded(), "go"); outcome.Status != 0 {
		t.Error(outcome)
	}
	w.wantMade("ran")
}
