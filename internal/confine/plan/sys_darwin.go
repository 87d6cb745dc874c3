package plan

import "golang.org/x/sys/unix"

// openAsPlace opens a folder only to name what is in it.
const openAsPlace = unix.O_RDONLY

func modeOf(stat *unix.Stat_t) uint32 { return uint32(stat.Mode) }

func chmodPlace(fd int, mode uint32) error { return unix.Fchmod(fd, mode) }

func openWithoutSymlinks(path string, flags int) (int, error) {
	return unix.Open(path, flags|unix.O_NOFOLLOW_ANY, 0)
}
