package cli

import (
	"os"

	"github.com/spf13/cobra"

	"picket/internal/confine/profile"
	"picket/internal/confine/runner"
	"picket/internal/serve/run"
)

func runCommand() *cobra.Command {
	var name string
	command := &cobra.Command{
		Use:   "run [--profile P] -- COMMAND...",
		Short: "Run a command in the sandbox",
		Long: `Runs a command in the sandbox, whatever the policy's mode. The project is the git work tree
around the current folder, else that folder. Whatever the command starts ends with it.
The journal records the command and its profile. So that the next run in the project starts quickly, a
process stays for five minutes; picket stop ends it.

Profiles: workspace writes to the project, temp folders and caches, and filters the network by host;
offline closes the network; readonly also writes only to a scratch folder. Each hides credentials and
secret variables; the last two hide dotenv files too.
A program that needs credentials, such as gh or docker, is handed off. A hand-off or a new host is asked
about at the terminal, and refused if there is none.

Exit status: the command's own; 2 if there is no sandbox, in which case nothing ran.`,
		Example: `  picket run -- npm install
  picket run --profile offline -- python build.py`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			return runConfined(name, args)
		},
	}
	command.Flags().StringVar(&name, "profile", "",
		"workspace (unless the policy names another), offline, readonly, or one of your own")
	command.Flags().SetInterspersed(false)
	return command
}

func runConfined(profileName string, argv []string) error {
	status, err := run.Command(profileName, argv)
	if err == nil && status != 0 {
		err = exitStatus(status)
	}
	return err
}

// runHostCommand is started by picket run.
func runHostCommand() *cobra.Command {
	return &cobra.Command{
		Use:    run.HostCommand + " SOCKET",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE:   func(_ *cobra.Command, args []string) error { return run.Host(args[0]) },
	}
}

// keeperCommand is the extension's way to run a session's commands.
func keeperCommand() *cobra.Command {
	return &cobra.Command{
		Use:       "keeper bubblewrap|landlock",
		Hidden:    true,
		ValidArgs: []string{string(profile.Bubblewrap), string(profile.Landlock)},
		Args:      cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		RunE: func(_ *cobra.Command, args []string) error {
			return runner.Supervise(profile.Backend(args[0]), os.Args)
		},
	}
}
