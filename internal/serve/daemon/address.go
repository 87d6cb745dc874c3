package daemon

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"picket/internal/base/hint"
	"picket/internal/base/home"
)

// maxAddress is the longest socket path that both Linux and macOS take.
const maxAddress = 103

// withAddress calls use with a name for the socket that is short enough.
func withAddress(dirs home.Dirs, use func(address string) error) error {
	if len(dirs.Socket()) <= maxAddress {
		return use(dirs.Socket())
	}
	if runtime.GOOS != "linux" {
		return hint.Errorf("the path is longer than the %d bytes that a socket's may be", maxAddress).
			With("set PICKET_HOME to a shorter one")
	}
	dir, err := os.Open(dirs.State)
	if err != nil {
		return err
	}
	defer dir.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), filepath.Base(dirs.Socket())))
}
