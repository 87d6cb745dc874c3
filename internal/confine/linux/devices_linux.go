package linux

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"picket/internal/confine/plan"
)

// gpus lists the devices through which programs compute on a GPU, and none that drives a screen.
func gpus(dev string) []string {
	var paths []string
	for _, pattern := range []string{"nvidia*", "nvidia-caps/*", "dri/renderD*", "kfd", "dxg", "accel/*"} {
		for _, path := range plan.Expand(dev, strings.Split(pattern, "/")...) {
			info, err := os.Lstat(path)
			if err == nil && info.Mode()&os.ModeCharDevice != 0 {
				paths = append(paths, path)
			}
		}
	}
	return paths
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
