package folder

import "golang.org/x/sys/unix"

// O_NOFOLLOW_ANY is refused together with O_NOFOLLOW.
func openWithoutLinks(path string) (int, error) {
	return unix.Open(path, folderFlags&^unix.O_NOFOLLOW|unix.O_NOFOLLOW_ANY, 0)
}
