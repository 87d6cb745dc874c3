package daemon

import (
	"fmt"
	"os"
)

// binary is the executable as it was when the daemon started.
type binary struct {
	path string
	info os.FileInfo
}

func ownBinary() (binary, error) {
	path, err := os.Executable()
	if err != nil {
		return binary{}, fmt.Errorf("cannot find Picket's own binary: %w", err)
	}
	info, err := os.Stat(path)
	return binary{path, info}, err
}

// supersededBy reports whether the daemon should give way to a client's binary:
// one that replaced its own, or a newer one elsewhere. An older one elsewhere
// is served, or two installations would restart each other for ever.
func (b binary) supersededBy(path string) bool {
	theirs, err := os.Stat(path)
	if err != nil {
		return false
	}
	if atOwnPath, err := os.Stat(b.path); err == nil && os.SameFile(atOwnPath, theirs) {
		return !os.SameFile(b.info, theirs) || !b.info.ModTime().Equal(theirs.ModTime())
	}
	return theirs.ModTime().After(b.info.ModTime())
}
