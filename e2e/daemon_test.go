package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"

	"picket/internal/testkit/agenttest"
)

// daemons returns the environment of each daemon that serves the world.
func (w world) daemons() (environments []string) {
	w.tb.Helper()
	if runtime.GOOS != "linux" {
		w.tb.Skip("finding processes needs /proc")
	}
	processes, err := filepath.Glob("/proc/[0-9]*")
	w.must(err)
	for _, process := range processes {
		if command, _ := os.ReadFile(process + "/cmdline"); !strings.HasPrefix(string(command), "picket\x00serve\x00") {
			continue
		}
		if program, _ := os.Readlink(process + "/exe"); strings.HasPrefix(program, w.Bin+"/") {
			environment, _ := os.ReadFile(process + "/environ") // it may just have ended
			environments = append(environments, string(environment))
		}
	}
	return environments
}

func TestTenAgentsStartOneDaemon(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.SetPolicy(markerPolicy)
	w.Env["SESSION_ONLY"] = "not-for-the-daemon"
	scripts := map[string]agenttest.Script{}
	agents := map[string]*agenttest.Session{}
	for n := range 10 {
		name := fmt.Sprintf("agent%d-", n)
		scripts[name] = agenttest.Steps(agenttest.Use(touch(name+"fine"), touch(name+"forbidden")))
		agents[name] = w.RPC(agenttest.Guarded())
	}
	w.Model.Follow(agenttest.ByTask(scripts))
	for name, pi := range agents {
		pi.Begin(name)
	}
	for name, pi := range agents {
		pi.Settle()
		w.wantMade(name + "fine")
		w.wantNotMade(name + "forbidden")
	}
	if calls := w.journal("--kind", "call"); len(calls) != 20 {
		t.Errorf("got %d calls in the journal, want 20", len(calls))
	}
	w.MustRun("picket", "log", "verify")
	daemons := w.daemons()
	if len(daemons) != 1 {
		t.Fatalf("got %d daemons, want one", len(daemons))
	}
	w.wantIn(daemons[0], "PICKET_HOME="+w.PicketHome)
	w.wantNotIn(daemons[0], "not-for-the-daemon")
}

func TestKilledDaemonIsRestarted(t *testing.T) {
	onEachVersion(t, func(t *testing.T, w world, _ string) {
		w.SetPolicy(markerPolicy)
		pi := w.RPC(agenttest.Guarded("-e", w.fixture("tools.js"), "-e", w.fixture("governor-pack.js")))
		w.runs(pi, touch("before"))
		first := w.daemonPID()
		w.must(syscall.Kill(first, syscall.SIGKILL))
		w.blocked(pi, mark("deploy", "production"), "Picket blocked")
		w.runs(pi, mark("deploy", "staging"))
		if w.daemonPID() == first {
			t.Fatal("the first daemon is still there")
		}

		pi.Attempt(touch("risky-asked-before"))
		dialog := pi.Dialog()
		w.must(syscall.Kill(w.daemonPID(), syscall.SIGKILL))
		dialog.Choose("for this session")
		pi.Settle()
		w.wantMade("risky-asked-before")

		w.must(syscall.Kill(w.daemonPID(), syscall.SIGKILL))
		w.runs(pi, touch("risky-approved-before"))
		w.MustRun("picket", "log", "verify")
	})
}

// attemptWhile has the model make a call, and causes a fault as the call is on its way.
func (w world) attemptWhile(pi *agenttest.Session, call agenttest.Call, fault func() error) {
	w.tb.Helper()
	steps := agenttest.Steps(agenttest.Use(call))
	once := sync.OnceValue(fault)
	w.Model.Follow(func(r agenttest.Request) agenttest.Reply {
		_ = once() // checked below
		return steps(r)
	})
	pi.Prompt("Go on.")
	w.must(once())
	w.wantNotMade(markerOf(call))
}

func TestStalledDaemonBlocks(t *testing.T) {
	onEachVersion(t, func(_ *testing.T, w world, _ string) {
		w.Env["PICKET_TIMEOUT_MS"] = "3000"
		pi := w.RPC(agenttest.Guarded())
		w.runs(pi, touch("before"))
		stalled := w.daemonPID()
		w.attemptWhile(pi, touch("while-stalled"), func() error { return syscall.Kill(stalled, syscall.SIGSTOP) })
		w.wantIn(pi.Notices(), "did not answer", "picket stop", "/picket off")
		w.wantIn(pi.Footer("picket"), "blocking")

		w.wantIn(switchOff(pi, true), "OFF")
		w.runs(pi, touch("switched-off"))
		pi.Slash("/picket on")

		w.MustRun("picket", "stop")
		w.runs(pi, touch("repaired"))
		w.wantIn(pi.Footer("picket"), "picket: on")
	})
}

func TestDaemonThatCannotStartBlocks(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	pi := w.RPC(agenttest.Guarded())
	w.runs(pi, touch("before"))
	path := filepath.Join(w.PicketHome, "key")
	key := w.ReadFile(path)
	w.WriteFile(path, "damaged")
	daemon := w.daemonPID()
	w.attemptWhile(pi, touch("while-damaged"), func() error { return syscall.Kill(daemon, syscall.SIGKILL) })
	w.wantIn(pi.Notices(), "key is damaged", "restore it", "/picket off")

	w.WriteFile(path, key)
	w.runs(pi, touch("repaired"))
}

// upgrade replaces the binary as an installer does.
func (w world) upgrade() {
	w.tb.Helper()
	binary := filepath.Join(w.Bin, "picket")
	w.MustRun("cp", binary, binary+".new")
	w.must(os.Rename(binary+".new", binary))
}

func TestDaemonGivesWayToAnUpgrade(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.SetPolicy(markerPolicy)
	running := w.RPC(agenttest.Guarded())
	w.runs(running, touch("before"))
	old := w.daemonPID()

	w.upgrade()
	w.runs(w.RPC(agenttest.Guarded()), touch("new-session"))
	if w.daemonPID() == old {
		t.Error("the old binary still serves")
	}
	w.runs(running, touch("old-session"))
	w.blocked(running, touch("forbidden"), "Do not retry")
}
