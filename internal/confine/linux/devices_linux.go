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
