package runner

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"picket/internal/confine/plan"
	runclient "picket/internal/serve/run/client"
)

// canHaveHosts is found before any test has filtered a thread of this process.
var _, canHaveHosts = runclient.Rights("/proc/self")

// hosts lists the processes that serve the rig's picket run. Their forks, which hold namespaces, are left out.
func (r *rig) hosts() (pids []int) {
	own, err := os.Readlink("/proc/self/ns/pid")
	r.must(err)
	for _, folder := range plan.Expand("/proc", "[0-9]*") {
		line, _ := os.ReadFile(folder + "/cmdline")
		namespace, _ := os.Readlink(folder + "/ns/pid")
		pid, _ := strconv.Atoi(filepath.Base(folder))
		group, _ := syscall.Getpgid(pid)
		isHost := strings.HasPrefix(string(line), "picket\x00run-host\x00"+r.home+"/")
		if isHost && namespace == own && group == pid {
			pids = append(pids, pid)
		}
	}
	return pids
}

func (r *rig) awaitHosts(count int) []int {
	r.Helper()
	if !canHaveHosts {
		r.lacks("a process that is traced or filtered gets no host")
	}
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		hosts := r.hosts()
		if len(hosts) == count {
			return hosts
		}
		if time.Now().After(deadline) {
			r.Fatalf("got the hosts %v, want %d", hosts, count)
		}
	}
}

func (r *rig) onlyHost() int {
	r.Helper()
	return r.awaitHosts(1)[0]
}

func TestAHostFollowsEveryChangeBetweenRuns(t *testing.T) {
	t.Parallel()
	r := newRig(t, os.Geteuid(), best())
	r.write("~/notes", "A=1")
	r.inside("offline", "grep A= ~/notes")
	host := r.onlyHost()

	r.policy("[sandbox]\nhide = ['~/notes']")
	r.stops("offline", "grep A= ~/notes")
	r.write("deep/down/.env", "A=1\nAPI_SECRET=k7Qz81mWp4xR2d\n")
	r.stops("offline", "grep A= deep/down/.env")
	r.write("~/.netrc", "A=1")
	r.stops("offline", "grep A= ~/.netrc")

	r.outside("mkdir ~/old; mv ~/.local/state/picket/picket.db* ~/old")
	r.succeeds(r.picket, "run", "true", "k7Qz81mWp4xR2d")
	if journal := r.succeeds(r.picket, "log"); strings.Contains(journal, "k7Q") || !strings.Contains(journal, "true") {
		t.Errorf("the new journal holds\n%s", journal)
	}
	r.env["NAME"] = "caf\xe9"
	r.dir = r.path("deep")
	got := r.succeeds(r.picket, "run", "sh", "-c", `echo "$NAME" "$0" "$PWD"`, "\xff")
	if want := "caf\xe9 \xff " + r.dir + "\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if now := r.onlyHost(); now != host {
		t.Errorf("the host %d gave way to %d", host, now)
	}
}

func TestAHostIsKeptUnderAPartialBackendUntilItsProjectGoes(t *testing.T) {
	t.Parallel()
	each(t, partialBackends, func(r *rig) {
		parent := func() string { return r.inside("workspace", "echo $PPID") }
		parent() // which may tell of more
		if first, second := parent(), parent(); first != second {
			r.Errorf("got\n%sand then\n%s", first, second)
		}
		r.dir = r.home
		r.outside("rm -rf project")
		r.awaitHosts(0)
	})
}

func TestARunFindsNothingOfAnother(t *testing.T) {
	t.Parallel()
	each(t, fullBackends, func(r *rig) {
		const look = `test -z "$(find /dev/shm "$TMPDIR" -mindepth 1)"; ! grep -qs 'slee[p]' /proc/*/comm || exit
			test $(cat /proc/sysvipc/shm /proc/net/tcp | wc -l) = 2`
		const besideItsParent = `python3 -c 'import ctypes, os, platform
if ctypes.CDLL(None).syscall({"x86_64": 56}.get(platform.machine(), 220), 0x8000 | 17, 0, 0, 0, 0) == 0:
  os.execlp("sleep", "sleep", "300")'`
		for _, leave := range []string{
			"touch /dev/shm/left",
			`touch "$TMPDIR/left"`,
			"ipcmk -M 1",
			ownServer,
			"sleep 300 & :",
			"exec " + besideItsParent,
		} {
			r.inside("readonly", leave)
			r.inside("readonly", look)
		}
		running, _ := r.start(r.confined("readonly", `touch /dev/shm/a "$TMPDIR/a"; echo ready; exec sleep 300`)...)
		r.inside("readonly", look)
		r.must(running.Process.Signal(syscall.SIGTERM))
		_ = running.Wait()
		r.onlyHost()
	})
}

func TestACommandInheritsFromItsCallerAndNotFromAHost(t *testing.T) {
	t.Parallel()
	r := newRig(t, os.Geteuid(), best())
	const show = `sh -c 'umask; cat /proc/self/limits; nice; grep "SigIgn\|Cpus_allowed_list" /proc/self/status'`
	for _, setting := range []string{
		"", "umask 077;", "ulimit -Sn 200;", "ulimit -f 99999;", "ulimit -t 999;", "nice", "trap '' HUP;",
	} {
		got := r.outside(fmt.Sprint(setting, " ", r.picket, " run ", show))
		if want := r.outside(setting + " " + show); got != want {
			t.Errorf("after %q, got\n%s\nwant\n%s", setting, got, want)
		}
	}
	r.awaitHosts(4)
	r.succeeds(r.picket, "stop")
	r.awaitHosts(0)
}

// asCaller sends the waiting host the order that picket run has sent it, after some lines of Python.
// It prints the kind of the host's first frame, if there is one.
const asCaller = `import ctypes, glob, os, socket, struct, sys
libc = ctypes.CDLL(None)
path, = glob.glob(os.environ["HOME"] + "/.local/state/picket/sandbox/hosts/*")
os.chdir(os.path.dirname(path))
conn = socket.socket(socket.AF_UNIX)
conn.connect(os.path.basename(path))
proof = "/proc/%s/fdinfo/0" % sys.argv[1]
how = os.O_RDONLY
exec(sys.argv[2])
socket.send_fds(conn, [open(os.environ["HOME"] + "/order", "rb").read()], [0, 1, 2, os.open(proof, how)])
print(conn.recv(1).decode())`

// asHost takes the waiting host's place for one order, and saves that.
const asHost = `import glob, os, socket, subprocess, sys
home = os.environ["HOME"]
path, = glob.glob(home + "/.local/state/picket/sandbox/hosts/*")
os.chdir(os.path.dirname(path))
os.remove(path)
listener = socket.socket(socket.AF_UNIX)
listener.bind(os.path.basename(path))
listener.listen()
run = subprocess.Popen([sys.argv[1], "run", "sh", "-c", "echo ran >> count"], cwd=home + "/project")
conn, _ = listener.accept()
open(home + "/order", "wb").write(conn.recv(1 << 16))
listener.close()
conn.close()
sys.exit(run.wait())`

func TestAHostServesOnlyItsEquals(t *testing.T) {
	t.Parallel()
	r := newRig(t, os.Geteuid(), best())
	r.outside(r.picket + " run true")
	first := r.onlyHost()
	r.must(syscall.Kill(first, syscall.SIGKILL))
	r.awaitHosts(0)
	// A host that ends before it accepts gives way to another, and the command runs once.
	r.succeeds("python3", "-c", asHost, r.picket)
	r.outside(`test "$(cat count)" = ran`)

	host := strconv.Itoa(r.onlyHost())
	for _, step := range []struct{ change, want string }{
		{"libc.prctl(38, 1, 0, 0, 0)", "\n"}, // no new privileges
		{"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (9, 9))", "\n"},
		{"proof = '/proc/self/fdinfo/0'", "\n"},
		{"how = os.O_PATH", "\n"},
		{"", "a\n"},
	} {
		if got := r.succeeds("python3", "-c", asCaller, host, step.change); got != step.want {
			t.Errorf("after %q, the host said %q, want %q", step.change, got, step.want)
		}
	}
	// That caller never said that it was ready.
	r.awaitHosts(0)
	r.outside(`test "$(cat count)" = ran`)

	r.outside("setpriv --no-new-privs " + r.picket + " run touch made; test -e made")
	r.awaitHosts(0)
}

// underLandlock runs its arguments where no folder can be made. Root needs to give up no privileges for that.
const underLandlock = `import ctypes, os, sys
libc = ctypes.CDLL(None)
create_ruleset, restrict_self, make_folder = 444, 446, ctypes.c_uint64(1 << 7)
assert libc.syscall(restrict_self, libc.syscall(create_ruleset, ctypes.byref(make_folder), 8, 0), 0) == 0
os.execv(sys.argv[1], sys.argv[1:])`

func TestAHostFreesNoCallerFromLandlock(t *testing.T) {
	t.Parallel()
	r := newRig(t, os.Geteuid(), best())
	if landlockABI() < 1 {
		r.lacks("the kernel has no Landlock")
	}
	if _, status := r.run("python3", "-c", underLandlock, "/bin/true"); status != 0 {
		t.Skip("without CAP_SYS_ADMIN, a process under Landlock shows that it has given up privileges")
	}
	r.succeeds(r.picket, "run", "mkdir", "free")
	host := r.onlyHost()
	output, status := r.run("python3", "-c", underLandlock, r.picket, "run", "mkdir", "held")
	if status == 0 || r.exists("held") {
		t.Errorf("exit status %d\n%s", status, output)
	}
	r.succeeds(r.picket, "run", "mkdir", "free again")
	if now := r.onlyHost(); now != host {
		t.Errorf("the host %d gave way to %d", host, now)
	}
}

func TestNoHostOutlastsAStopOrItsBinary(t *testing.T) {
	t.Parallel()
	r := newRig(t, os.Geteuid(), best())
	busy, _ := r.start(r.confined("workspace", "echo ready; until [ -e stopped ]; do sleep .02; done")...)
	r.onlyHost()
	r.outside(r.picket + " stop; touch stopped")
	r.must(busy.Wait())
	r.awaitHosts(0)

	r.outside("ln " + r.picket + " ~/picket; ~/picket run true")
	r.onlyHost()
	r.outside("touch ~/newer; mv ~/newer ~/picket")
	r.awaitHosts(0)
}

func TestAStoppedHostHoldsUpNoPipeline(t *testing.T) {
	t.Parallel()
	r := newRig(t, os.Geteuid(), best())
	r.outside(r.picket + " run true")
	host := r.onlyHost()
	r.must(syscall.Kill(host, syscall.SIGSTOP))
	defer syscall.Kill(host, syscall.SIGCONT) //nolint:errcheck // it has ended, unless the test fails
	r.outside(fmt.Sprintf("until grep -q 'State:.T' /proc/%d/status; do sleep .01; done", host))
	r.outside(r.picket + " run sh -c 'echo ran >> count' | timeout 60 cat")
	r.onlyHost()
	r.outside(`test "$(cat count)" = ran`)
}

func TestARunFailsWithItsHost(t *testing.T) {
	t.Parallel()
	r := newRig(t, os.Geteuid(), best())
	run, _ := r.start(r.confined("workspace", "echo ran >> count; "+holdLock+"; echo ready; sleep 300")...)
	r.must(syscall.Kill(r.onlyHost(), syscall.SIGKILL))
	_ = run.Wait()
	if run.ProcessState.ExitCode() != 2 {
		t.Errorf("got %v", run.ProcessState)
	}
	r.wantLockFreed()
	r.outside(`test "$(cat count)" = ran`)
}

func TestAWaitingHostHoldsNothingOfItsCallers(t *testing.T) {
	t.Parallel()
	r := newRig(t, os.Geteuid(), best())
	r.outside("flock lock " + r.picket + " run true 40> >(cat) | cat; flock -n lock true")
	open := func() int { return len(plan.List(fmt.Sprint("/proc/", r.onlyHost(), "/fd"))) }
	before := open()
	const runs = 20
	for range runs {
		r.inside("workspace", "true")
	}
	if after := open(); after >= before+runs {
		t.Errorf("the host had %d files open, and now has %d", before, after)
	}
	r.outside(fmt.Sprintf("test $(readlink /proc/%d/cwd) = /; rm -r ~/.local/state", r.onlyHost()))
	r.awaitHosts(0)
	if r.exists("~/.local/state") {
		t.Error("the host has made its state folder again")
	}
}

// atTerminal runs its arguments twice, each time at a new terminal, where it stops and continues them.
// In between it sets a mode of its own, as a shell does.
const atTerminal = `import fcntl, os, pty, signal, struct, sys, termios
for _ in range(2):
  pid, terminal = pty.fork()
  if pid == 0: os.execv(sys.argv[1], sys.argv[1:])
  lines = os.fdopen(terminal, "rb", 0)
  def expect(text):
    while text not in (line := lines.readline()): pass
    return line
  expect(b"ready")
  fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 33, 77, 0, 0))
  expect(b"33 77")
  os.write(terminal, b"\x1a")
  assert os.WIFSTOPPED(os.waitpid(pid, os.WUNTRACED)[1])
  mode = termios.tcgetattr(terminal)
  mode[3] |= termios.ECHO
  termios.tcsetattr(terminal, termios.TCSANOW, mode)
  os.kill(pid, signal.SIGCONT)
  assert b" -echo " in expect(b"drawn again")
  os.write(terminal, b"typed\n")
  expect(b"got typed")
  assert os.waitpid(pid, 0)[1] == 0
  lines.close()`

func TestACommandHasItsCallersTerminal(t *testing.T) {
	t.Parallel()
	r := newRig(t, os.Geteuid(), best())
	const program = `import os, signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGWINCH])
print("ready", flush=True)
signal.sigwait([signal.SIGWINCH])
os.system("stty -echo; stty size")
signal.sigwait([signal.SIGWINCH])
os.system("echo drawn again: $(stty -a)")
line = input()
print("got", line, file=open(os.ttyname(0), "w"), flush=True)`
	r.succeeds("python3", "-c", atTerminal, r.picket, "run", "python3", "-c", program)
	r.inside("workspace", "test ! -e /dev/console")
	r.onlyHost()
}

// asBackgroundJob plays a shell that starts its arguments with &, reads a line itself, and then does fg.
const asBackgroundJob = `import os, pty, subprocess, sys
pid, terminal = pty.fork()
if pid == 0:
  job = subprocess.Popen(sys.argv[1:], preexec_fn=os.setpgrp, stdout=subprocess.PIPE)
  job.stdout.readline()
  print("prompt", flush=True)
  own = input()
  os.tcsetpgrp(0, job.pid)
  print("fg", flush=True)
  os._exit(0 if (own, job.stdout.read()) == ("for the shell", b"got for the job") else 1)
lines = os.fdopen(terminal, "rb", 0)
while b"prompt" not in lines.readline(): pass
os.write(terminal, b"for the shell\n")
while b"fg" not in lines.readline(): pass
os.write(terminal, b"for the job\n\x04")
assert os.waitpid(pid, 0)[1] == 0`

func TestABackgroundJobGetsOnlyWhatIsTypedAfterFg(t *testing.T) {
	t.Parallel()
	r := newRig(t, os.Geteuid(), best())
	const script = `echo ready; test ! -t 0; printf 'got %s' "$(cat)"`
	r.succeeds("python3", "-c", asBackgroundJob, r.picket, "run", "sh", "-ec", script)
}
