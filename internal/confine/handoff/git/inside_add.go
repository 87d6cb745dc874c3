package git

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"picket/internal/confine/handoff"
	"picket/internal/confine/handoff/shim"
)

// runAdd puts the patterns of dotenv files before the user's own global ones, so that every line of theirs wins.
func runAdd(s *shim.Shim) (handoff.Reply, error) {
	dir, _ := unix.Getwd()
	reply, err := sendFromStart(forIgnore, dir)
	if err != nil || reply.Status != 0 {
		return reply, err
	}
	if len(reply.Data) == 0 {
		return handoff.Reply{Inside: true}, nil
	}
	file, err := os.CreateTemp("", "picket-ignore-")
	if err != nil {
		return handoff.Reply{}, err
	}
	defer file.Close()
	_ = os.Remove(file.Name())
	own, _ := os.ReadFile(globalIgnoreFile(s.Real))
	lines := slices.Concat(reply.Data, []string{strings.TrimPrefix(string(own), "\uFEFF")})
	if _, err := file.WriteString(strings.Join(lines, "\n")); err != nil {
		return handoff.Reply{}, err
	}
	inherited, err := unix.Dup(int(file.Fd()))
	s.Args = slices.Concat([]string{"-c", "core.excludesFile=/proc/self/fd/" + strconv.Itoa(inherited)}, s.Args)
	return handoff.Reply{Inside: true}, err
}

func globalIgnoreFile(git string) string {
	if named, err := exec.Command(git, "config", "--type=path", "core.excludesFile").Output(); err == nil {
		return strings.TrimSuffix(string(named), "\n")
	}
	return filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), os.Getenv("HOME")+"/.config"), "git", "ignore")
}
