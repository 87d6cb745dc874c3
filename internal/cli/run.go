package cli

import (
	"crypto/rand"
	"errors"
	"os"
	"runtime/debug"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"picket/internal/base/hint"
	"picket/internal/confine/place"
	"picket/internal/confine/profile"
	"picket/internal/confine/runner"
	"picket/internal/core/program"
	"picket/internal/guard"
	"picket/internal/serve/daemon"
)

func runCommand() *cobra.Command {
	var name string
	command := &cobra.Command{
		Use:   "run [--profile P] -- COMMAND...",
		Short: "Run a command in the sandbox",
		Long: `Runs a command in the sandbox, whatever the policy's mode. The project is the git work tree
around the current folder, else that folder. Whatever the command starts ends with it.
The journal records the command and its profile.

Profiles: workspace writes to the project, temp folders and caches; offline also closes the network;
readonly writes only to a scratch folder. Each hides credentials and secret variables; the last two
hide dotenv files too.

Exit status: the command's own; 2 if there is no sandbox, in which case nothing ran.`,
		Example: `  picket run -- npm install
  picket run --profile offline -- python build.py`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			// A collection would only delay the start: little is allocated, and none of it afterwards.
			debug.SetGCPercent(800)
			confined, err := confine(name, args)
			if err != nil {
				return err
			}
			status, err := runner.Run(confined, "", func(note string) { warn("%s", note) })
			if err == nil && status != 0 {
				err = exitStatus(status)
			}
			return err
		},
	}
	command.Flags().StringVar(&name, "profile", "",
		"workspace (unless the policy names another), offline, readonly, or one of your own")
	command.Flags().SetInterspersed(false)
	return command
}

// confine has the guard decide and record the command's profile.
func confine(name string, argv []string) (*runner.Command, error) {
	where, err := here()
	if err != nil {
		return nil, err
	}
	err = where.Dirs.MakeState()
	if errors.Is(err, syscall.EROFS) {
		return nil, hint.Errorf("%w", err).With("inside the sandbox, leave `picket run` out: sandboxes do not nest")
	}
	if err != nil {
		return nil, err
	}
	client, err := daemon.Connect(where.Dirs)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	opening := guard.Opening{
		Agent:   "run",
		Session: rand.Text(),
		Cwd:     where.Cwd,
		PiAgent: where.PiAgent,
		Env:     environment(),
	}
	if err := client.Do("open", opening, nil); err != nil {
		return nil, err
	}
	params := daemon.PlaceParams{Direct: place.Direct{Always: true, Profile: name}, Command: program.Quote(argv)}
	var placed daemon.Placed
	if err := client.Do("place", params, &placed); err != nil {
		return nil, err
	}
	for _, text := range slices.Concat(client.Notices, client.Warnings) {
		warn("%s", text)
	}
	if placed.Confinement == nil {
		return nil, hint.Errorf("the daemon gave the command no profile, so it did not run").
			With("restart `picket serve` from this binary")
	}
	return &runner.Command{Argv: argv, Dir: where.Cwd, Env: opening.Env, Profile: *placed.Confinement.Profile}, nil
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
