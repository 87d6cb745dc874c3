package cli

import (
	"github.com/spf13/cobra"

	"picket/internal/guard"
)

func trustCommand() *cobra.Command {
	var revoke bool
	command := &cobra.Command{
		Use:   "trust",
		Short: "Trust this project's policy as it stands",
		Long: `Until it is trusted, a project's picket.toml can only tighten. Read it first: once trusted it can
allow calls and put text before the model. Any edit takes the trust away.`,
		Example: `  picket trust
  picket trust --revoke`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			where, err := here()
			if err != nil {
				return err
			}
			db, err := openStore(where.Dirs)
			if err != nil {
				return err
			}
			defer db.Close()
			g := guard.New(guard.Config{Dirs: where.Dirs, Store: db})
			if revoke {
				if err := g.History.Distrust(where); err != nil {
					return err
				}
				say("no longer trusted: %s", where.Project)
				return nil
			}
			pins, err := g.History.Trust(where)
			if err != nil {
				return err
			}
			for _, path := range pins.Paths {
				say("trusted %s", path)
			}
			for _, lifted := range pins.Lifted {
				say("  now applies: %s", lifted)
			}
			for _, ignored := range pins.Ignored {
				say("  still ignored: %s", ignored)
			}
			return nil
		},
	}
	command.Flags().BoolVar(&revoke, "revoke", false, "take the trust away")
	return command
}
