package daemon

import (
	"os"
	"path/filepath"
	"time"

	"picket/internal/base/home"
)

const subagentEntryLife = 90 * 24 * time.Hour

// sweep removes old entry files for subagents. The extension writes one per
// session and cannot remove it, since a background subagent outlives its parent.
// It is best effort: a file that stays costs only space.
func sweep(dirs home.Dirs) {
	folder := filepath.Join(dirs.State, "subagents")
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > subagentEntryLife {
			os.Remove(filepath.Join(folder, entry.Name()))
		}
	}
}
