package pi

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"picket/internal/base/hint"
	"picket/internal/base/home"
	bundle "picket/pi"
)

// Unpack writes the Pi extension into the state folder, unless it is there
// unchanged, and returns the file that Pi must load. Each binary has a folder
// of its own, so two installations do not undo each other.
func Unpack(dirs home.Dirs) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if err := dirs.MakeState(); err != nil {
		return "", err
	}
	root := filepath.Join(dirs.State, "pi", fmt.Sprintf("%.6x", sha256.Sum256([]byte(self))))
	files := map[string][]byte{
		"src/index.ts": bundle.Extension,
		"src/probe.ts": bundle.Probe,
		"src/live.ts":  bundle.Live,
		"binary":       []byte(self),
	}
	for name, content := range files {
		if err := writeIfChanged(filepath.Join(root, name), content); err != nil {
			return "", hint.Errorf("cannot unpack the Pi extension: %w", err).
				With("free some disk space, or make the folder writable")
		}
	}
	return filepath.Join(root, "src", "index.ts"), nil
}

func writeIfChanged(path string, content []byte) error {
	if present, err := os.ReadFile(path); err == nil && bytes.Equal(present, content) {
		return nil
	}
	return home.WriteFile(path, content, 0o600)
}
