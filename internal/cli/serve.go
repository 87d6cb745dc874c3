package cli

import (
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"picket/internal/daemon"
)

func serveCommand() *cobra.Command {
	var config daemon.Config
	var detach, background bool
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the daemon",
		Long:  "Runs the daemon in the foreground. Agents start it on demand, so this is needed only under a service manager.",
		Example: `  picket serve
  picket serve --detach`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			if config.Dirs, err = findDirs(); err != nil {
				return err
			}
			if detach {
				return daemon.Start(config.Dirs)
			}
			config.Version = fullVersion()
			config.Ready = func() { warn("listening on %s", config.Dirs.Socket()) }
			config.Warn = printError
			if background {
				config.Ready, config.Warn = daemon.Detach, nil
			}
			ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			if err = daemon.Serve(ctx, config); background && errors.Is(err, daemon.ErrRunning) {
				return nil
			}
			return err
		},
	}
	command.Flags().BoolVar(&detach, "detach", false, "start it in the background unless it runs, and return once it is ready")
	command.Flags().DurationVar(&config.Idle, "idle", 0, "exit after this long with no session connected")
	command.Flags().BoolVar(&background, "background", false, "be the daemon that --detach starts")
	command.Flags().Lookup("background").Hidden = true
	return command
}

func stopCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "stop",
		Short:   "Stop the daemon",
		Long:    "Stops the daemon, by force if it is stuck. Sessions stay guarded: their next call starts it again.",
		Example: "  picket stop",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			dirs, err := findDirs()
			if err != nil {
				return err
			}
			stopped, err := daemon.Stop(dirs)
			switch {
			case stopped:
				say("stopped the daemon")
			case err == nil:
				say("the daemon is not running")
			}
			return err
		},
	}
}
