package programs

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"picket/internal/base/lazy"
	"picket/internal/confine/handoff"
	"picket/internal/confine/handoff/programs/engine"
)

var (
	composeFiles = []string{"*compose.y*ml", "*compose.override.y*ml"}
	composeMount = lazy.NewRegexp(`(?m)^\s*(-\s*["']?(\.|\$\{?PWD)[^\s:]*:/|(- )?source:\s*["']?\./)`)
	optionMount  = lazy.NewRegexp(`(^| )(-v ?|--volume[ =]|--mount[ =]\S*(source|src)=)\./`)
)

// foreseenConcerns lets the first question cover a mount of the project too, so
// that there is only one. It is a guess, and the gate asks about whatever it misses.
func foreseenConcerns(c *handoff.Call) []handoff.Concern {
	project := c.Command.Profile.Project
	mounts := optionMount.MatchString(strings.ReplaceAll(strings.Join(c.Args, " "), project, "./"))
	isCompose := c.Program.Name == "docker-compose" || slices.Contains(c.Args, "compose")
	startsServices := slices.Contains(c.Args, "up") || slices.Contains(c.Args, "run")
	if isCompose && startsServices {
		mounts = mounts || composeFileMounts(c.Dir)
	}
	if !mounts {
		return nil
	}
	return []handoff.Concern{engine.FolderConcern(project)}
}

func composeFileMounts(dir string) bool {
	const maxSize = 1 << 20
	for _, pattern := range composeFiles {
		paths, _ := filepath.Glob(filepath.Join(dir, pattern))
		for _, path := range paths {
			if composeMount.Compiled().Match(readStart(path, maxSize)) {
				return true
			}
		}
	}
	return false
}

// readStart neither follows a link nor waits on a pipe.
func readStart(path string, size int64) []byte {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	data, _ := io.ReadAll(io.NewSectionReader(file, 0, size))
	return data
}
