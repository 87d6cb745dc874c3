package folder

import (
	"errors"
	"strings"

	"golang.org/x/sys/unix"
)

func openWithoutLinks(path string) (int, error) {
	how := unix.OpenHow{Flags: folderFlags, Resolve: unix.RESOLVE_NO_SYMLINKS}
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &how)
	if errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.EPERM) { // an old kernel, or a container's filter
		return openStepByStep(path)
	}
	return fd, err
}

func openStepByStep(path string) (int, error) {
	fd, err := unix.Open("/", folderFlags|unix.O_PATH, 0)
	if err != nil {
		return -1, err
	}
	for name := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' }) {
		parent := fd
		fd, err = unix.Openat(parent, name, folderFlags|unix.O_PATH, 0)
		unix.Close(parent)
		if err != nil {
			return -1, err
		}
	}
	defer unix.Close(fd)
	return unix.Openat(fd, ".", folderFlags, 0)
}
