package e2e

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"picket/internal/testkit/agenttest"
)

// mountedPi starts a guarded Pi that sees other mounts, given as bubblewrap's
// options. It returns the path under which the test reaches that Pi's PICKET_HOME.
func (w world) mountedPi(mounts ...string) (*agenttest.Session, string) {
	w.tb.Helper()
	pi := w.RPC(slices.Concat(
		agenttest.Launch{w.Need("bwrap", "install bubblewrap"), "--dev-bind", "/", "/"}, mounts,
		agenttest.Launch{"sh", "-c", `echo $$ >"$TMPDIR/pid" && exec picket pi "$@"`, "sh"},
	))
	pi.Do(object{"type": "get_state"})
	theirs := "/proc/" + strings.TrimSpace(w.ReadFile(filepath.Join(w.Temp, "pid"))) + "/root" + w.PicketHome
	w.tb.Cleanup(func() { w.MustRun("env", "PICKET_HOME="+theirs, "picket", "stop") })
	return pi, theirs
}

func TestFullDisk(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	const size = 4 << 20
	pi, state := w.mountedPi("--size", "4194304", "--perms", "0700", "--tmpfs", w.PicketHome)
	w.runs(pi, touch("before"))
	filler := filepath.Join(state, "filler")
	w.attemptWhile(pi, touch("while-full"), func() error {
		if err := os.WriteFile(filler, make([]byte, size), 0o600); !errors.Is(err, syscall.ENOSPC) {
			return errors.Join(errors.New("the disk did not fill"), err)
		}
		return nil
	})
	w.wantIn(pi.Notices(), "cannot write", "disk has space", "/picket off")
	w.worksWhileOff(pi)

	w.must(os.Remove(filler))
	w.runs(pi, touch("repaired"))
	verified := pi.Do(object{"type": "bash", "command": "picket log verify"})
	w.wantIn(verified.Text("data", "output"), "the journal verifies")
}

// worksWhileOff checks that a fault does not keep a person from switching Picket off.
func (w world) worksWhileOff(pi *agenttest.Session) {
	w.tb.Helper()
	w.wantIn(switchOff(pi, true), "OFF")
	w.runs(pi, touch("while-off"))
	pi.Slash("/picket on")
}

// refuses checks that a prompt never reaches the model, and what the person is told.
func (w world) refuses(pi *agenttest.Session, told ...string) {
	w.tb.Helper()
	before := len(w.Model.Requests())
	pi.Do(object{"type": "prompt", "message": "Go on."})
	w.wantIn(pi.Notices(), told...)
	if len(w.Model.Requests()) > before {
		w.tb.Error("the prompt reached the model")
	}
}

func TestReadOnlyStore(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.runs(w.RPC(agenttest.Guarded()), touch("before"))
	w.MustRun("picket", "stop")
	pi, _ := w.mountedPi("--ro-bind", w.PicketHome, w.PicketHome)
	w.refuses(pi, "read-only file system", "make the folder writable", "/picket off")
	w.worksWhileOff(pi)
}

func TestCorruptStoreIsKept(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	pi := w.RPC(agenttest.Guarded())
	w.runs(pi, touch("before"))
	w.MustRun("picket", "stop")
	path := filepath.Join(w.PicketHome, "picket.db")
	sound := w.ReadFile(path)
	const page = 4096
	for _, damaged := range []string{
		"not a database" + sound[14:],
		sound[:page] + strings.Repeat("\xff", len(sound)-page),
		sound[:page+100],
		"",
	} {
		w.WriteFile(path, damaged)
		w.refuses(w.RPC(agenttest.Guarded()), path, "restore it", "/picket off")
		w.MustRun("picket", "stop")
		if outcome := w.Run("picket", "log", "verify"); outcome.Status == 0 || w.ReadFile(path) != damaged {
			t.Fatalf("a damaged store of %d bytes verifies, or was changed: %v", len(damaged), outcome)
		}
	}
	w.worksWhileOff(pi)
	w.WriteFile(path, sound)
	w.runs(pi, touch("restored"))
}

func TestStaleSocket(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: w.socket()})
	w.must(err)
	listener.SetUnlinkOnClose(false)
	w.must(listener.Close())
	pi := w.RPC(agenttest.Guarded())
	w.runs(pi, touch("over-a-dead-socket"))

	w.MustRun("picket", "stop")
	w.WriteFile(filepath.Join(w.socket(), "file"), "")
	w.refuses(pi, "cannot replace the old socket", "remove it by hand")
	w.worksWhileOff(pi)
	w.must(os.RemoveAll(w.socket()))
	w.runs(pi, touch("repaired"))
}

func TestStalledClientsHoldUpNobody(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	pi := w.RPC(agenttest.Guarded())
	w.runs(pi, touch("before"))
	id := w.journal("--kind", "call")[0].Session

	_, err := w.session(id).Write([]byte(`{"id":1,"op":"call","params":{`))
	w.must(err)
	deaf := w.session(id)
	ping := `{"id":1,"op":"ping","params":"` + strings.Repeat("x", 1<<20) + "\"}\n"
	_, err = deaf.Write([]byte(strings.Repeat(ping, 4)))
	w.must(err)
	w.runs(pi, touch("meanwhile"))
	w.MustRun("picket", "stop")
	w.runs(pi, touch("afterwards"))
}

func TestVeryLongHome(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.PicketHome += strings.Repeat("/a long name, with spaces and an é? #50%", 10)
	w.Env["PICKET_HOME"] = w.PicketHome
	w.SetPolicy(markerPolicy)
	pi := w.RPC(agenttest.Guarded())
	w.runs(pi, touch("fine"))
	w.blocked(pi, touch("forbidden"), "Use the other door.")
	w.MustRun("picket", "log", "verify")

	for more, cause := range map[int]string{100: "that SQLite takes", 1000: "name too long"} {
		longHome := w.PicketHome + strings.Repeat("/longer", more)
		outcome := w.Run("env", "PICKET_HOME="+longHome, "picket", "serve", "--detach")
		w.wantIn(outcome.Stderr, cause, "set PICKET_HOME")
	}
}
