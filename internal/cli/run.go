package cli

import (
	"errors"
	"os"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"picket/internal/base/hint"
	"picket/internal/confine/profile"
	"picket/internal/confine/runner"
	"picket/internal/policy"
)

func runCommand() *cobra.Command {
	var name string
	command := &cobra.Command{
		Use:   "run [--profile P] -- COMMAND...",
		Short: "Run a command in the sandbox",
		Long: `Runs a command in the sandbox, whatever the policy's mode. The project is the git work tree
around the current folder, else that folder. Whatever the command starts ends with it.

Profiles: workspace writes to the project, temp folders and caches; offline also closes the network;
readonly writes only to a scratch folder. Each hides credentials, dotenv files and secret variables.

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
	command.Flags().StringVar(&name, "profile", "", "workspace (unless the policy names another), offline, readonly, or one of your own")
	command.Flags().SetInterspersed(false)
	return command
}

func confine(name string, argv []string) (*runner.Command, error) {
	where, err := here()
	if err != nil {
		return nil, err
	}
	if err := where.Dirs.MakeState(); errors.Is(err, syscall.EROFS) {
		return nil, hint.Errorf("%w", err).With("inside the sandbox, leave `picket run` out: sandboxes do not nest")
	} else if err != nil {
		return nil, err
	}
	current, env := policy.Watch(where).Current(), environment()
	for _, file := range current.Files {
		if file.State == policy.Broken {
			return nil, hint.Errorf("%s", file.Problem).With("mend the file; until then nothing runs, since it may hide paths")
		}
		if file.State == policy.Stale {
			warn("%s. Its last good version stays in force.", file.Problem)
		}
	}
	names := current.Sandbox.Profiles(false)
	if name != "" {
		names[0] = name
	}
	filled, err := profile.Build(current, current.Env(where.Cwd, where.Project, env), names...)
	if err != nil {
		return nil, err
	}
	return &runner.Command{Argv: argv, Dir: where.Cwd, Env: env, Profile: *filled}, nil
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
