package linux

import (
	"fmt"
	"os"
	"strings"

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

// terminalAmong returns the path of the terminal that one of the files is, if any.
func terminalAmong(files []*os.File) string {
	for _, file := range files {
		if file == nil || !term.IsTerminal(int(file.Fd())) {
			continue
		}
		path, _ := os.Readlink(fmt.Sprint("/proc/self/fd/", file.Fd()))
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return ""
}
