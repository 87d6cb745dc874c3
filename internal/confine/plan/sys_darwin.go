package plan

import "golang.org/x/sys/unix"

// openAsPlace opens a folder only to name what is in it.
const openAsPlace = unix.O_RDONLY

func modeOf(stat *unix.Stat_t) uint32 { return uint32(stat.Mode) }

func statusOf(path string) fileStatus {
	var stat unix.Stat_t
	if err := unix.Lstat(path, &stat); err != nil {
		return fileStatus{err: err}
	}
	return fileStatus{
		kind:   modeOf(&stat) & unix.S_IFMT,
		owner:  stat.Uid,
		device: uint64(stat.Dev),
		inode:  stat.Ino,
		born:   stat.Btim.Nano(),
	}
}

func chmodPlace(fd int, mode uint32) error { return unix.Fchmod(fd, mode) }

func openWithoutSymlinks(path string, flags int) (int, error) {
	return unix.Open(path, flags|unix.O_NOFOLLOW_ANY, 0)
}
