package linux

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"picket/internal/confine/plan"
)

// gpus lists the devices through which programs compute on a GPU, and none that drives a screen.
func gpus(dev string) []string {
	var candidates []string
	for _, entry := range plan.List(dev) {
		path := dev + "/" + entry.Name()
		switch name := entry.Name(); {
		case name == "dri":
			candidates = append(candidates, plan.Expand(path, "renderD*")...)
		case name == "nvidia-caps" || name == "accel":
			candidates = append(candidates, plan.Expand(path, "*")...)
		case name == "kfd" || name == "dxg" || strings.HasPrefix(name, "nvidia"):
			candidates = append(candidates, path)
		}
	}
	slices.Sort(candidates)
	return slices.DeleteFunc(candidates, func(path string) bool {
		info, err := os.Lstat(path)
		return err != nil || info.Mode()&os.ModeCharDevice == 0
	})
}

// terminal is zero for none.
type terminal struct {
	path    string
	changed unix.Timespec // a later terminal may get the same path
}

// terminalAmong returns the terminal that one of the files is.
func terminalAmong(files []*os.File) terminal {
	for _, file := range files {
		if file == nil || !term.IsTerminal(int(file.Fd())) {
			continue
		}
		path, _ := os.Readlink(fmt.Sprint("/proc/self/fd/", file.Fd()))
		var status unix.Stat_t
		if unix.Stat(path, &status) == nil {
			return terminal{path, status.Ctim}
		}
	}
	return terminal{}
}

func (m *mounter) mountDev(sc scene) {
	m.purpose = "mount a /dev for the sandbox"
	m.makeFolder(devFolder + "/shm")
	m.makeFolder(devFolder + "/pts")
	m.mountNewTerminals(devFolder + "/pts")
	for name, text := range devLinks {
		m.add(unix.SYS_SYMLINKAT, text, unix.AT_FDCWD, devFolder+"/"+name)
	}
	// Later commands share this /dev, so none may change its links.
	m.bind(devFolder, "/dev", readOnly)
	m.bind(devFolder+"/shm", "/dev/shm", 0)
	m.bind(devFolder+"/pts", "/dev/pts", 0)
	m.hiddenFolders["/dev"] = devFolder
	for _, device := range slices.Concat(plainDevices, sc.gpus) {
		m.mountDevice(device, device)
	}
	if sc.terminal.path != "" {
		m.mountDevice(sc.terminal.path, "/dev/console") // so that the terminal has a name
	}
}

var (
	plainDevices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}

	devLinks = map[string]string{
		"fd":     "/proc/self/fd",
		"stdin":  "/proc/self/fd/0",
		"stdout": "/proc/self/fd/1",
		"stderr": "/proc/self/fd/2",
		"ptmx":   "pts/ptmx",
	}
)

func (m *mounter) mountDevice(device, path string) {
	m.makeMountPoint(plan.Mount{Path: path})
	m.bind(device, path, usableAsDevice)
}
