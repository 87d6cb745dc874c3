package cli

import (
	"crypto/rand"
	"errors"
	"os"
	"runtime/debug"
	"slices"
	"syscall"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"picket/internal/agent/pi"
	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/confine/place"
	"picket/internal/confine/profile"
	"picket/internal/confine/runner"
	"picket/internal/core/program"
	"picket/internal/guard"
	"picket/internal/policy"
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
			// A collection would only delay the start: little is allocated, and none of it afterwards.
			debug.SetGCPercent(800)
			session := &runSession{}
			defer session.close()
			confined, err := session.confine(name, args)
			if err != nil {
				return err
			}
			judges := runner.Judges{HandOff: session.judgeHandOff, Connection: session.judgeConnection}
			judges.Failure = session.recordFailure
			status, err := runner.Run(confined, "", judges, func(note string) { warn("%s", note) })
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
func (s *runSession) confine(name string, argv []string) (*runner.Command, error) {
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
	s.dirs = where.Dirs
	s.opening = guard.Opening{
		Agent:   "run",
		Session: rand.Text(),
		Cwd:     where.Cwd,
		PiAgent: where.PiAgent,
		Env:     environment(),
	}
	s.command = program.Quote(argv)
	params := daemon.PlaceParams{Direct: place.Direct{Always: true, Profile: name}, Command: s.command}
	placed, err := placeCommand(where, s.opening, params)
	if err != nil {
		return nil, err
	}
	if placed.Confinement == nil {
		return nil, hint.Errorf("the daemon gave the command no profile, so it did not run").
			With("restart `picket serve` from this binary")
	}
	return &runner.Command{Argv: argv, Dir: where.Cwd, Env: s.opening.Env, Profile: *placed.Confinement.Profile}, nil
}

// placeCommand asks the daemon, unless its profile could hide other paths than
// the command must be kept from. It starts no daemon: one that took this command's
// folders would hold every later session to the policy in them.
func placeCommand(where policy.Where, opening guard.Opening, params daemon.PlaceParams) (daemon.Placed, error) {
	if !survivesJSON(where) {
		return placeHere(where.Dirs, opening, params)
	}
	client, err := daemon.ConnectIfRunning(where.Dirs)
	if err != nil {
		return placeHere(where.Dirs, opening, params)
	}
	defer client.Close()
	sharesFolders := client.Hello.Home == where.Dirs.User && client.Hello.Policy == where.Dirs.Policy()
	if !sharesFolders {
		return placeHere(where.Dirs, opening, params)
	}
	var placed daemon.Placed
	if err := client.Do("open", opening, nil); err != nil {
		return placed, err
	}
	err = client.Do("place", params, &placed)
	warnOf(client.Notices, client.Warnings)
	return placed, err
}

// survivesJSON reports whether all that a profile is made from is UTF-8.
func survivesJSON(where policy.Where) bool {
	texts := append(os.Environ(), where.Cwd, where.Project)
	return !slices.ContainsFunc(texts, func(text string) bool { return !utf8.ValidString(text) })
}

// placeHere takes the daemon's path in this process, with the same journal.
func placeHere(dirs home.Dirs, opening guard.Opening, params daemon.PlaceParams) (daemon.Placed, error) {
	db, err := openStore(dirs)
	if err != nil {
		return daemon.Placed{}, err
	}
	defer db.Close()
	session, err := guard.New(guard.Config{Dirs: dirs, Store: db}).Open(opening, guard.Adapter{Codec: pi.Codec{}})
	if err != nil {
		return daemon.Placed{}, err
	}
	defer session.Close()
	placed, err := daemon.Place(session, params)
	brief := session.Brief()
	warnOf(brief.Notices, brief.Warnings)
	return placed, err
}

// warnOf is due after a failure too, whose cause may be a policy that does not load.
func warnOf(notices, warnings []string) {
	for _, text := range slices.Concat(notices, warnings) {
		warn("%s", text)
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
