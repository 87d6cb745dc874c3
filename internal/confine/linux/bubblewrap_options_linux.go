package linux

import (
	"cmp"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"picket/internal/base/home"
	"picket/internal/confine/plan"
	"picket/internal/confine/profile"
)

// options gathers bubblewrap's options, and the files that they name by number.
type options struct {
	args  []string
	files []*os.File
	err   error // the first failure, which commandLine reports
}

func (o *options) add(args ...string) { o.args = append(o.args, args...) }

// commandLine passes the options in a file, so that they do not count against the command's own arguments.
func (o *options) commandLine(command []string) ([]string, error) {
	file := o.passData([]byte(strings.Join(o.args, "\x00") + "\x00"))
	return append([]string{"bwrap", "--args", file, "--"}, command...), o.err
}

func (o *options) addMounts(p *plan.Plan) {
	o.add("--ro-bind", "/", "/")
	// A mount point cannot be renamed even while another mount covers it. These are
	// all covered by the writable folder around them, so files still move in and out.
	for _, folder := range slices.Backward(p.Pins) {
		o.add("--tmpfs", folder)
	}
	var inDev []plan.Mount
	for _, m := range p.Mounts {
		if home.Within(m.Path, "/dev") {
			inDev = append(inDev, m)
		} else {
			o.addMount(m)
		}
	}
	o.add("--dev", "/dev", "--proc", "/proc")
	if os.Geteuid() == 0 {
		o.add("--ro-bind", "/proc/sys", "/proc/sys") // root needs no capability to change the kernel's settings
	}
	for _, m := range inDev {
		o.addMount(m)
	}
	// Until now a hidden folder had to take the mount points of its exceptions.
	for _, m := range p.Mounts {
		if m.Access == profile.Hidden && m.Dir {
			o.add("--remount-ro", m.Path)
		}
	}
	for _, c := range p.Copies {
		o.add("--ro-bind-data", o.passData([]byte(c.Text)), c.Path)
	}
	if file, text := p.GitExclude(); file != "" {
		o.add("--ro-bind-data", o.passData(text), file)
	}
}

func (o *options) addMount(m plan.Mount) {
	switch {
	case m.Access == profile.Writable:
		o.add("--bind", m.Path, m.Path)
	case m.Access == profile.ReadOnly:
		o.add("--ro-bind", m.Path, m.Path)
	case m.Dir:
		o.add("--tmpfs", m.Path)
	default:
		o.add("--ro-bind", os.DevNull, m.Path) // a device on a mount that allows none: opening it fails
	}
}

func (o *options) addRootsCapabilities() {
	o.add("--cap-drop", "ALL")
	for _, kept := range rootsCapabilities {
		o.add("--cap-add", kept.name)
	}
}

// pass hands a file to bubblewrap, and returns its number there.
func (o *options) pass(file *os.File) string {
	o.files = append(o.files, file)
	return strconv.Itoa(len(o.files) - 1)
}

func (o *options) passData(content []byte) string {
	fd, err := unix.MemfdCreate("picket", unix.MFD_CLOEXEC)
	file := os.NewFile(uintptr(fd), "bubblewrap's input")
	if err == nil {
		_, err = file.WriteAt(content, 0)
	}
	o.err = cmp.Or(o.err, err)
	return o.pass(file)
}

func (o *options) pipe() (r, w *os.File) {
	r, w, err := os.Pipe()
	o.err = cmp.Or(o.err, err)
	return r, w
}
