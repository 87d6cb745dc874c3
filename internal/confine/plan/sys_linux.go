package plan

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// openAsPlace opens a folder only to name what is in it, which takes no right to list it.
const openAsPlace = unix.O_PATH

func modeOf(stat *unix.Stat_t) uint32 { return stat.Mode }

func statusOf(path string) fileStatus {
	const wanted = unix.STATX_TYPE | unix.STATX_UID | unix.STATX_INO | unix.STATX_BTIME
	const itself = unix.AT_SYMLINK_NOFOLLOW | unix.AT_NO_AUTOMOUNT | unix.AT_STATX_DONT_SYNC
	var stat unix.Statx_t
	if err := unix.Statx(unix.AT_FDCWD, path, itself, wanted, &stat); err != nil {
		return fileStatus{err: err}
	}
	return fileStatus{
		kind:   uint32(stat.Mode) & unix.S_IFMT,
		owner:  stat.Uid,
		device: unix.Mkdev(stat.Dev_major, stat.Dev_minor),
		inode:  stat.Ino,
		born:   stat.Btime.Sec*1e9 + int64(stat.Btime.Nsec),
	}
}

// chmodPlace goes through /proc, since fchmod refuses what was opened with O_PATH.
func chmodPlace(fd int, mode uint32) error {
	return unix.Chmod(fmt.Sprintf("/proc/self/fd/%d", fd), mode)
}

func openWithoutSymlinks(path string, flags int) (int, error) {
	return unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: uint64(flags), Resolve: unix.RESOLVE_NO_SYMLINKS})
}
