package e2e

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"picket/internal/core/program"
	"picket/internal/testkit/agenttest"
)

// handOffWorld confines every command, and has a login for gh and another for aws.
func handOffWorld(t *testing.T) world {
	w := newWorld(t, agenttest.Config{})
	w.needBubblewrap()
	w.SetPolicy(alwaysConfined + "outside = []\n")
	w.WriteFile(w.Home+"/.config/gh/hosts.yml", "github.com: {user: gh's login}\n")
	w.WriteFile(w.Home+"/.aws/credentials", "another login\n")
	return w
}

// install puts a script where no confined command can change it.
func (w world) install(name, script string) {
	w.must(os.WriteFile(filepath.Join(w.Bin, name), []byte("#!/bin/bash\n"+script+"\n"), 0o700))
}

func TestAHandOffAsksInMidCommand(t *testing.T) {
	w := handOffWorld(t)
	w.install("gh", `echo "gh $* with $(grep -o "gh's login" $GH_CONFIG_DIR/hosts.yml)"`)
	w.WriteFile("job.sh", "touch before; j=$(gh run list); echo $j; gh run view 7; cat ~/.config/gh/hosts.yml\n")
	w.WriteFile("quiet.sh", "for n in 1 2 3; do gh run view $n 2>/dev/null || echo status $?; done\n")
	pi := w.RPC(agenttest.Guarded())

	pi.Attempt(agenttest.Call{Tool: "bash", Args: object{"command": "sh job.sh", "timeout": 5}})
	dialog := pi.Dialog()
	w.wantMade("before")
	w.wantIn(dialog.Shown, "allow gh?", "gh run list", "sandbox.outside")
	w.MustRun("picket", "stop")
	time.Sleep(5 * time.Second) // the person's time is not the command's
	dialog.Choose("once")
	result := pi.Results()[0]
	w.wantIn(result, "gh run list with gh's login\ngh run view 7 with gh's login\ncat: ")

	pi.Attempt(agenttest.Bash("sh quiet.sh"))
	pi.Dialog().Choose("No")
	w.wantIn(pi.Results()[0], "status 126\nstatus 126\nstatus 126\n", "The user declined this gh call")

	pi.Attempt(agenttest.Bash("gh run view 1"))
	pi.Dialog().Choose("session")
	pi.Results()
	w.wantIn(pi.Try(agenttest.Bash("sh quiet.sh")), "gh run view 3 with gh's login")
	w.wantIn(w.MustRun("picket", "log"), "gh run view 7 → run (approval) [sandbox: hand-off]")

	w.Model.Play(agenttest.Use(agenttest.Bash("gh run list 2> refusal")))
	w.Print(agenttest.Guarded(), "go")
	w.wantIn(w.ReadFile("refusal"), "picket allow program gh")
}

func TestAHandOffEndsWithItsCommand(t *testing.T) {
	w := handOffWorld(t)
	w.install("gh", "exec flock held sh -c 'touch started; exec sleep 300'")
	pi := w.RPC(agenttest.Guarded())

	// The question goes when nobody waits for its answer, or it would hold up every later one.
	pi.Attempt(agenttest.Bash("gh run watch 1 & until [ -e asked ]; do sleep .05; done; kill $!"))
	pi.Dialog()
	w.WriteFile("asked", "")
	pi.Results()
	w.wantNotMade("started")

	pi.Attempt(agenttest.Bash("gh run watch 2"))
	pi.Dialog().Choose("session")
	w.WaitFor("the program to start", func() bool { return w.Exists("started") })
	pi.Do(object{"type": "abort"})
	pi.Settle()
	w.MustRun("flock", "--wait", "60", "held", "rm", "started")

	pi.Try(agenttest.Bash("(until [ -e later ]; do sleep .05; done; gh run watch 3) >/dev/null 2>&1 &"))
	w.WriteFile("later", "")
	w.WaitFor("a background process to hand off", func() bool { return w.Exists("started") })
	w.must(pi.Process().Kill())
	w.MustRun("flock", "--wait", "60", "held", "true")
}

func TestAForgedHandOffGetsNothingMore(t *testing.T) {
	w := handOffWorld(t)
	w.Need("python3", "install python3")
	const rule = "[[rule]]\nid = 'no-rerun'\nverdict = 'never'\nrun = ['gh run rerun']"
	w.SetPolicy(alwaysConfined + "hide = ['~/notes']\n" + rule)
	w.WriteFile(w.Home+"/notes/today", "")
	secret := rand.Text()
	w.Env["NPM_TOKEN"] = secret
	w.install("gh", `echo "real gh in $PWD [$GH_REPO] [$NPM_TOKEN] [$BASH_ENV]"; helper; cat ~/.aws/*`)
	for _, name := range []string{"bin/gh", "bin/helper"} {
		w.must(os.Chmod(w.WriteFile(name, "#!/bin/sh\necho planted\n"), 0o700))
	}
	w.Env["PATH"] += ":" + w.Project + "/bin"
	w.must(os.Symlink(w.Home+"/notes", w.Project+"/link"))
	list := []string{"run", "list"}
	forged := []string{"PATH=bin", "BASH_ENV=bin/gh", "GH_REPO=a/b"}
	cases := []struct {
		request object
		want    string
	}{
		{object{"args": list, "env": forged}, "real gh in " + w.Project + " [a/b] [] []"},
		{object{"args": []string{"run", "rerun", "1"}}, "status 126 Picket blocked this gh call (rule no-rerun)"},
		{object{"name": w.Project + "/bin/gh"}, "is not a program that is handed off"},
		{object{"name": "sh"}, "is not a program that is handed off"},
		{object{"args": list, "token": "guessed"}, "comes from no command of this session"},
		{object{"args": list, "dir": w.Home + "/notes"}, "the sandbox shows no folder"},
		{object{"args": list, "dir": w.Project + "/link"}, "the sandbox shows no folder"},
		{object{"args": list, "dir": "/proc/self"}, "the sandbox shows no folder"},
		{object{"args": list, "dir": "bin"}, "the sandbox shows no folder"},
		{object{"args": list, "input": "."}, "one of its files is a folder"},
		{object{"size": 1 << 30}, "passes the limit of 4 MiB"},
	}
	w.WriteFile("forge.py", w.ReadFile(w.fixture("forge-handoff.py")))
	var script strings.Builder
	for _, c := range cases {
		request, err := json.Marshal(c.request)
		w.must(err)
		script.WriteString(program.Quote([]string{"python3", "forge.py", string(request)}) + "; echo ---\n")
	}
	w.WriteFile("job.sh", script.String()+`ln -sf "$PWD/bin/gh" "${PATH%%:*}/gh"; rm "${PICKET_HANDOFF#*:}"`)

	result := w.RPC(agenttest.Guarded()).Try(agenttest.Bash("sh job.sh"))
	replies := strings.Split(result, "---\n")
	if len(replies) != len(cases)+1 {
		t.Fatal(result)
	}
	for i, c := range cases {
		w.wantIn(replies[i], c.want)
	}
	w.wantIn(replies[len(cases)], "ln: ", "rm: ")
	w.wantNotIn(result, "planted", "another login", secret)
}
