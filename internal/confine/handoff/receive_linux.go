package handoff

import (
	"os"

	"golang.org/x/sys/unix"
)

// isMerePath reports whether a file was opened with O_PATH. Landlock allows that on a
// hidden file, and a program that sees the file could then open it as /dev/stdin.
func isMerePath(file *os.File) bool {
	flags, err := unix.FcntlInt(file.Fd(), unix.F_GETFL, 0)
	return err != nil || flags&unix.O_PATH != 0
}
