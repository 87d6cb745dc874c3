package cli

import (
	"os"

	"github.com/spf13/cobra"

	"picket/internal/base/home"
	"picket/internal/guard"
	"picket/internal/policy"
	"picket/internal/store"
)

func openStore(dirs home.Dirs) (*store.Store, error) {
	if err := dirs.MakeState(); err != nil {
		return nil, err
	}
	return store.OpenChosen(dirs.State)
}

func withStore(use func(*store.Store) error) error {
	dirs, err := findDirs()
	if err != nil {
		return err
	}
	db, err := openStore(dirs)
	if err != nil {
		return err
	}
	defer db.Close()
	return use(db)
}

func withGuard(use func(g *guard.Guard, args []string) error) func(*cobra.Command, []string) error {
	return func(_ *cobra.Command, args []string) error {
		dirs, err := findDirs()
		if err != nil {
			return err
		}
		return withStore(func(db *store.Store) error {
			return use(guard.New(guard.Config{Dirs: dirs, Store: db}), args)
		})
	}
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
