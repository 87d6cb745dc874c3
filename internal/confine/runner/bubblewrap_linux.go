package runner

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"picket/internal/base/home"
	"picket/internal/confine/profile"
)

// bubblewrap is one start of the program.
type bubblewrap struct {
	pid    int
	inner  int // the first process in the sandbox
	status *os.File
	report *bufio.Reader

	args  []string
	files []*os.File
	err   error
}

var errNoBubblewrap = errors.New("bubblewrap is not installed")

// tryBubblewrap sets up what a session needs: a sandbox inside another user namespace.
func tryBubblewrap(program string) error {
	if program == "" {
		return errNoBubblewrap
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	trial := exec.CommandContext(ctx, program, "--unshare-user", "--unshare-pid", "--unshare-net", "--die-with-parent", "--json-status-fd", "1",
		"--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--", program, "--version")
	trial.SysProcAttr, trial.Env = inUserNamespace(unix.CLONE_NEWNS), []string{}
	out, err := trial.CombinedOutput()
	if err == nil && bytes.Contains(out, []byte(`"exit-code"`)) {
		return nil
	}
	_, complaint, _ := strings.Cut(string(out), "bwrap: ")
	complaint, _, _ = strings.Cut(complaint, "\n")
	return fmt.Errorf("bubblewrap does not work here (%s)", cmp.Or(complaint, fmt.Sprint(cmp.Or(err, errors.New("it started nothing")))))
}

// startBubblewrap starts the command in a view of its own. namespaces are the
// options for those that it does not share with the caller.
func startBubblewrap(program string, p *plan, c *Command, standard streams, namespaces ...string) (*bubblewrap, error) {
	b := &bubblewrap{files: slices.Clone(standard), args: append([]string{"--unshare-user", "--chdir", c.Dir}, namespaces...)}
	b.addMounts(p)
	filter, err := callFilter(unix.AF_UNIX, unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK)
	encoded, encodeErr := encodeFilter(filter)
	b.err = cmp.Or(b.err, err, encodeErr)
	b.add("--seccomp", b.data(encoded))

	status, statusEnd := b.pipe()
	b.add("--json-status-fd", b.pass(statusEnd))
	var release *os.File
	if os.Geteuid() == 0 {
		var blocked *os.File
		blocked, release = b.pipe()
		defer release.Close()
		b.add("--userns-block-fd", b.pass(blocked), "--info-fd", b.data(nil), "--cap-drop", "ALL")
		for name := range rootKeeps() {
			b.add("--cap-add", name)
		}
	}
	argv := append([]string{"bwrap", "--args", b.data([]byte(strings.Join(b.args, "\x00") + "\x00")), "--"}, c.Argv...)
	if b.err == nil {
		b.pid, b.err = spawn(program, argv, "/", p.environ(), b.files)
	}
	for _, file := range b.files[len(standard):] {
		file.Close()
	}
	if b.err != nil {
		status.Close()
		return nil, b.err
	}

	b.status, b.report = status, bufio.NewReader(status)
	line, _ := b.report.ReadString('\n')
	if _, err := fmt.Sscanf(line, `{ "child-pid": %d`, &b.inner); err == nil && release != nil {
		b.mapAllIDs()
	}
	return b, nil
}

func (b *bubblewrap) addMounts(p *plan) {
	b.add("--ro-bind", "/", "/")
	// A mount point cannot be renamed even while another mount covers it. These are
	// all covered by the writable folder around them, so files still move in and out.
	for _, folder := range slices.Backward(p.pins) {
		b.add("--tmpfs", folder)
	}
	inDev := func(m mount) bool { return home.Within(m.path, "/dev") }
	var hiddenFolders []string
	addAll := func(mounts []mount) {
		for _, m := range mounts {
			switch {
			case m.access == profile.Writable:
				b.add("--bind", m.path, m.path)
			case m.access == profile.ReadOnly:
				b.add("--ro-bind", m.path, m.path)
			case m.dir:
				b.add("--tmpfs", m.path)
				hiddenFolders = append(hiddenFolders, m.path)
			default:
				b.add("--ro-bind", os.DevNull, m.path) // a device on a mount that allows none: opening it fails
			}
		}
	}
	addAll(slices.DeleteFunc(slices.Clone(p.mounts), inDev))
	b.add("--dev", "/dev", "--proc", "/proc")
	if os.Geteuid() == 0 {
		b.add("--ro-bind", "/proc/sys", "/proc/sys") // root needs no capability to change the kernel's settings
	}
	addAll(slices.DeleteFunc(slices.Clone(p.mounts), func(m mount) bool { return !inDev(m) }))
	for _, folder := range hiddenFolders {
		b.add("--remount-ro", folder)
	}
	if file, text := p.exclusions(); file != "" {
		b.add("--ro-bind-data", b.data(text), file)
	}
}

// mapAllIDs does for root what bubblewrap does only for the user's own id. If
// it fails, so does bubblewrap.
func (b *bubblewrap) mapAllIDs() {
	for _, kind := range []string{"uid", "gid"} {
		var table []byte
		for _, ids := range ownIDs(kind) {
			table = fmt.Appendf(table, "%d %d %d\n", ids.ContainerID, ids.HostID, ids.Size)
		}
		_ = os.WriteFile(fmt.Sprintf("/proc/%d/%s_map", b.inner, kind), table, 0)
	}
}

// neverStarted reports whether bubblewrap ended before it had started the command.
func (b *bubblewrap) neverStarted(status unix.WaitStatus) bool {
	defer b.status.Close()
	_ = b.status.SetReadDeadline(time.Now().Add(time.Second))
	rest, _ := io.ReadAll(b.report)
	return status.Exited() && !bytes.Contains(rest, []byte(`"exit-code"`))
}

func (b *bubblewrap) add(args ...string) { b.args = append(b.args, args...) }

// pass hands a file to bubblewrap, and returns its number there.
func (b *bubblewrap) pass(file *os.File) string {
	b.files = append(b.files, file)
	return strconv.Itoa(len(b.files) - 1)
}

func (b *bubblewrap) data(content []byte) string {
	fd, err := unix.MemfdCreate("picket", unix.MFD_CLOEXEC)
	file := os.NewFile(uintptr(fd), "bubblewrap's input")
	if err == nil {
		_, err = file.WriteAt(content, 0)
	}
	b.err = cmp.Or(b.err, err)
	return b.pass(file)
}

func (b *bubblewrap) pipe() (r, w *os.File) {
	r, w, err := os.Pipe()
	b.err = cmp.Or(b.err, err)
	return r, w
}
