package disk

import (
	"io"
	"os"
	"syscall"

	"picket/internal/base/bulk"
)

// ReadRegular never opens a device or a pipe, since that can have effects.
func ReadRegular(path string, limit int64) (string, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", &os.PathError{Op: "read", Path: path, Err: syscall.EINVAL}
	case info.Size() > limit:
		return "", &os.PathError{Op: "read", Path: path, Err: syscall.EFBIG}
	case info.Size() == 0: // or a file of the kernel's, where reading may wait or consume
		return "", nil
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return bulk.Read(io.LimitReader(file, limit), int(info.Size()))
}
