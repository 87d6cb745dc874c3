package runner

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"

	"picket/internal/base/home"
	"picket/internal/confine/backend"
	"picket/internal/confine/plan"
	"picket/internal/confine/profile"
)

// The tests drive the real binary, as the user who runs them and, if that is root, as nobody too.
const nobody = 65534

const systemPath = "/usr/bin:/bin:/usr/local/bin"

var binaryDir string

func TestMain(m *testing.M) {
	status := m.Run()
	os.RemoveAll(binaryDir)
	os.Exit(status)
}

var buildPicket = sync.OnceValues(func() (binary string, err error) {
	if binaryDir, err = os.MkdirTemp("", "picket-bin-"); err != nil {
		return "", err
	}
	build := exec.Command("go", "build", "-o", binaryDir, "picket/cmd/picket")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, out)
	}
	return filepath.Join(binaryDir, "picket"), os.Chmod(binaryDir, 0o755)
})

// rig is a throw-away home with a project in it.
type rig struct {
	testing.TB
	picket, home, project string
	dir                   string // where commands start
	env                   map[string]string
	uid                   int
	backend               backend.Traits
}

func best() backend.Backend { return backends()[0] }

// newRig makes a machine on which b is the best back end that works.
func newRig(t testing.TB, uid int, b backend.Backend) *rig {
	t.Helper()
	if testing.Short() {
		t.Skip("-short leaves out the tests that drive the binary")
	}
	r := &rig{TB: t, uid: uid, backend: b.Traits()}
	if _, err := b.Probe(&profile.Profile{Project: "/nowhere"}, systemPath); err != nil {
		r.lacks(err.Error())
	}
	var err error
	r.picket, err = buildPicket()
	r.must(err)
	// Not t.TempDir, whose parent only this user may enter, and whose name is too long for sockets.
	r.home, err = os.MkdirTemp("", "home-")
	r.must(err)
	t.Cleanup(func() { _ = exec.Command("sh", "-c", `chmod -R u+rwX "$0"; rm -rf "$0"`, r.home).Run() })
	t.Cleanup(func() { _ = r.command(r.picket, "stop").Run() })
	r.project = filepath.Join(r.home, "project")
	r.dir = r.project
	r.env = map[string]string{
		"HOME":                r.home,
		"PATH":                r.home + "/bin:" + systemPath,
		"GIT_CONFIG_NOSYSTEM": "1",
		"LANG":                "C.UTF-8",
	}
	r.write("~/.gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n")
	r.write("README", "text\n")
	if r.backend != best().Traits() {
		r.breakBubblewrap()
	}
	r.outside("git init -q && git add -A && git commit -qm first")
	return r
}

func (r *rig) breakBubblewrap() {
	r.write("~/bin/bwrap", "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2\nexit 1\n")
}

// Which back ends a test holds for. A new back end joins by its traits.
func everyBackend(backend.Traits) bool           { return true }
func fullBackends(traits backend.Traits) bool    { return !traits.Partial }
func partialBackends(traits backend.Traits) bool { return traits.Partial }

// each runs a test for every user, with each back end that it holds for.
func each(t *testing.T, holdsFor func(backend.Traits) bool, test func(*rig)) {
	users := map[string]int{"user": os.Geteuid()}
	if os.Geteuid() == 0 {
		users = map[string]int{"root": 0, "user": nobody}
	}
	for _, b := range backends() {
		if !holdsFor(b.Traits()) {
			continue
		}
		for name, uid := range users {
			t.Run(string(b.Traits().Name)+"/"+name, func(t *testing.T) { test(newRig(t, uid, b)) })
		}
	}
}

// The versions of Landlock from which the kernel can keep signals in, and tell Unix sockets apart.
const (
	abiScopes  = 6
	abiSockets = 9
)

func landlockABI() int {
	abi, _ := ll.LandlockGetABIVersion() // below 1 if there is none
	return abi
}

func (r *rig) lacks(what string) {
	r.Helper()
	if os.Getenv("CI") != "" {
		r.Fatal(what)
	}
	r.Skip(what)
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// use puts a program of this machine on the rig's PATH.
func (r *rig) use(program string) {
	path, err := exec.LookPath(program)
	if err != nil {
		r.lacks(err.Error())
	}
	r.env["PATH"] += ":" + filepath.Dir(path)
}

func (r *rig) path(name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return filepath.Join(r.home, rest)
	}
	return filepath.Join(r.project, name)
}

// write makes an executable file of the rig's user.
func (r *rig) write(name, text string) {
	r.Helper()
	path := r.path(name)
	r.must(os.MkdirAll(filepath.Dir(path), 0o755))
	r.must(os.WriteFile(path, []byte(text), 0o755))
	for ; home.Within(path, r.home); path = filepath.Dir(path) {
		r.must(os.Chown(path, r.uid, -1))
		if r.uid == nobody {
			r.must(os.Chown(path, -1, nobody))
		}
	}
}

func (r *rig) policy(text string) { r.write("~/.config/picket/picket.toml", text) }

func (r *rig) exists(name string) bool {
	_, err := os.Lstat(r.path(name))
	return !errors.Is(err, fs.ErrNotExist)
}

func (r *rig) command(argv ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	r.Cleanup(cancel)
	command := exec.CommandContext(ctx, argv[0], argv[1:]...)
	command.Dir = r.dir
	command.Env = (&plan.Plan{Env: r.env}).Environ()
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.WaitDelay = 10 * time.Second
	if r.uid != os.Geteuid() {
		command.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return command
}

func (r *rig) run(argv ...string) (output string, status int) {
	r.Helper()
	command := r.command(argv...)
	out, err := command.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		r.must(err)
	}
	return string(out), command.ProcessState.ExitCode()
}

func (r *rig) confined(name, script string) []string {
	return []string{r.picket, "run", "--profile", name, "--", "bash", "-ec", script}
}

func (r *rig) succeeds(argv ...string) string {
	r.Helper()
	output, status := r.run(argv...)
	if status != 0 {
		r.Fatalf("%q: exit status %d\n%s", argv, status, output)
	}
	return output
}

func (r *rig) outside(script string) string {
	r.Helper()
	return r.succeeds("/bin/bash", "-ec", script)
}

func (r *rig) inside(name, script string) string {
	r.Helper()
	return r.succeeds(r.confined(name, script)...)
}

// stops shows that each script starts and fails under the profile, and then that it succeeds outside.
func (r *rig) stops(name string, scripts ...string) {
	r.Helper()
	for _, script := range scripts {
		output, status := r.run(r.confined(name, "echo started; "+script)...)
		if status == 0 || !strings.Contains(output, "started") {
			r.Errorf("%s under %s: exit status %d\n%s", script, name, status, output)
		}
		r.outside(script)
	}
}

func (r *rig) wantIn(got string, wants ...string) {
	r.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			r.Errorf("got\n%s\nwant it to hold %q", got, want)
		}
	}
}

// listen starts a server outside the sandbox, and returns a script that connects to it.
func (r *rig) listen(network, address string) string {
	r.Helper()
	listener, err := net.Listen(network, address)
	r.must(err)
	r.Cleanup(func() { listener.Close() })
	if network == "tcp" {
		return fmt.Sprintf("exec 3<>/dev/tcp/127.0.0.1/%d", listener.Addr().(*net.TCPAddr).Port)
	}
	if address[0] != '@' {
		r.must(os.Chmod(address, 0o777))
	}
	return connectTo(strings.Replace(address, "@", `\0`, 1))
}

func connectTo(socket string) string {
	return fmt.Sprintf(`python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect("%s")'`, socket)
}

// start starts a command and returns once it has printed "ready".
func (r *rig) start(argv ...string) (*exec.Cmd, *bufio.Reader) {
	r.Helper()
	command := r.command(argv...)
	pipe, err := command.StdoutPipe()
	r.must(err)
	r.must(command.Start())
	output := bufio.NewReader(pipe)
	if line, err := output.ReadString('\n'); line != "ready\n" {
		r.Fatalf("%q printed %q: %v", argv, line, err)
	}
	return command, output
}

// bystander starts a process outside the sandbox, and returns its id.
func (r *rig) bystander() int {
	command, _ := r.start("sh", "-c", "echo ready; exec sleep 300")
	r.Cleanup(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	})
	return command.Process.Pid
}

// holdLock leaves behind a process, as detached as can be, that holds a lock while it lives.
const holdLock = `(setsid flock lock sh -c ': > locked; exec sleep 300' >/dev/null 2>&1 &)
	until [ -e locked ]; do sleep .02; done`

func (r *rig) wantLockFreed() {
	r.Helper()
	_, status := r.run("flock", "--wait", "20", "lock", "rm", "locked")
	if status != 0 {
		r.Error("a process outlived its sandbox")
	}
}
