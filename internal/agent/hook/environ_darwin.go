package hook

import (
	"strings"

	"golang.org/x/sys/unix"
)

// startingEnvironment returns the arguments and variables that the hook's parent was started with, or nil.
func startingEnvironment(parent int) []string {
	text, err := unix.SysctlRaw("kern.procargs2", parent)
	if err != nil {
		return nil
	}
	return strings.Split(string(text), "\x00")
}
