package plan

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"strings"

	"picket/internal/confine/profile"
)

// Command is one program to run under a profile.
type Command struct {
	Argv    []string          `json:"argv"`
	Dir     string            `json:"cwd"`
	Env     map[string]string `json:"env"`
	Profile profile.Profile   `json:"profile"`
	Shown   []Shown           `json:"shown,omitempty"`
	Copies  []FolderCopy      `json:"copies,omitempty"`
	// Filtering is set by the supervisor. It counts only while the profile is filtered.
	Filtering *Filtering `json:"filtering,omitzero"`
	// Provided holds variables of Picket's own making, which are never withheld.
	Provided map[string]string `json:"provided,omitempty"`
	// LoginsAreAdded says that package clients get their indexes' logins on the way.
	LoginsAreAdded bool `json:"loginsAreAdded,omitzero"`
	// Emptied names hidden files of logins that read as empty, since their client fails if it cannot open them.
	Emptied []string `json:"emptied,omitempty"`

	// ByPerson says that a person has started it with picket run, and reads what it is told.
	ByPerson bool `json:"-"`
	// DirIsReal has the start fail if a link lies on the way to Dir. A partial back end does not look.
	DirIsReal bool `json:"-"`
	// Final holds variables that are set last of all, and have no say in the plan.
	Final map[string]string `json:"-"`
}

// LookUp finds the command's program as a shell would. The error wraps
// [fs.ErrPermission] if the one file that it could be may not be run.
func (c *Command) LookUp() (string, error) {
	name := c.Argv[0]
	dirs := []string{""}
	if !strings.Contains(name, "/") {
		dirs = filepath.SplitList(cmp.Or(c.Env["PATH"], "/usr/bin:/bin"))
	}
	for _, dir := range dirs {
		path := filepath.Join(dir, name)
		if !filepath.IsAbs(path) {
			path = filepath.Join(c.Dir, path)
		}
		_, err := exec.LookPath(path)
		if err == nil {
			return path, nil
		}
		if errors.Is(err, fs.ErrPermission) && len(dirs) == 1 {
			return "", fmt.Errorf("%s: %w", name, fs.ErrPermission)
		}
	}
	return "", fmt.Errorf("%s: command not found", name)
}
