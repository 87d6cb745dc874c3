package plan

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// openAsPlace opens a folder only to name what is in it, which takes no right to list it.
const openAsPlace = unix.O_PATH

func modeOf(stat *unix.Stat_t) uint32 { return stat.Mode }

// chmodPlace goes through /proc, since fchmod refuses what was opened with O_PATH.
func chmodPlace(fd int, mode uint32) error {
	return unix.Chmod(fmt.Sprintf("/proc/self/fd/%d", fd), mode)
}

func openWithoutSymlinks(path string, flags int) (int, error) {
	return unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: uint64(flags), Resolve: unix.RESOLVE_NO_SYMLINKS})
}
