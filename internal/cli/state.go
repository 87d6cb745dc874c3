package cli

import (
	"os"
	"strings"

	"picket/internal/home"
	"picket/internal/policy"
	"picket/internal/store"
)

func openStore(dirs home.Dirs) (*store.Store, error) {
	if err := dirs.MakeState(); err != nil {
		return nil, err
	}
	return store.OpenChosen(dirs.State)
}

// here names the policy of a session started in the current folder.
func here() (policy.Where, error) {
	dirs, err := findDirs()
	if err != nil {
		return policy.Where{}, err
	}
	cwd, err := os.Getwd()
	return policy.Where{Dirs: dirs, PiAgent: dirs.PiAgent(os.Getenv), Cwd: cwd, Project: home.Project(cwd)}, err
}

func environment() map[string]string {
	env := map[string]string{}
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	return env
}
