package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"picket/internal/egress"
	"picket/internal/serve/daemon"
	"picket/internal/serve/run"
	"picket/internal/serve/server"
)

func serveCommand() *cobra.Command {
	var config daemon.Config
	var detach, background bool
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the daemon",
		Long: `Runs the daemon in the foreground. Agents start it on demand, so one machine does not need this.

With a [server] in the policy it also serves other machines over HTTPS.
With PICKET_DATABASE_URL set it keeps its state in PostgreSQL, which replicas share.`,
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
			// It stays all day on a laptop, so it collects early rather than hold twice what it needs.
			if os.Getenv("GOGC") == "" {
				debug.SetGCPercent(60)
			}
			config.Version = fullVersion()
			config.Ready = func() { warn("listening on %s", config.Dirs.Socket()) }
			config.Warn = printError
			config.Beside = serveOthers
			if background {
				config.Ready = daemon.Detach
				config.Warn = nil
				config.Beside = nil
			}
			ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			context.AfterFunc(ctx, stop) // a second signal does not wait for open requests
			err = daemon.Serve(ctx, config)
			if background && errors.Is(err, daemon.ErrRunning) {
				return nil
			}
			return err
		},
	}
	command.Flags().BoolVar(&detach, "detach", false,
		"start it in the background unless it runs, and return once it is ready")
	command.Flags().DurationVar(&config.Idle, "idle", 0, "exit after this long with no session connected")
	command.Flags().BoolVar(&background, "background", false, "be the daemon that --detach starts")
	command.Flags().Lookup("background").Hidden = true
	return command
}

func serveOthers(ctx context.Context, receipts *egress.Receipts) error {
	config := server.Config{Receipts: receipts, Warn: printError}
	tunedByHand := os.Getenv("GOMEMLIMIT") != ""
	if !tunedByHand {
		config.LimitMemory = func(bytes int64) { debug.SetMemoryLimit(bytes) }
	}
	config.Ready = func(address string) {
		if !tunedByHand && os.Getenv("GOGC") == "" {
			debug.SetGCPercent(300) // a server has a limit on its memory, and may use it to collect less often
		}
		warn("listening on https://%s", address)
	}
	return server.Run(ctx, config)
}

func stopCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "stop",
		Short: "Stop the daemon",
		Long: "Stops the daemon, by force if it is stuck. Sessions stay guarded: their next call starts it again.\n" +
			"With PostgreSQL they are blocked instead, until `picket serve` runs again.\n" +
			"It also ends the processes that wait for the next `picket run`.",
		Example: "  picket stop",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			dirs, err := findDirs()
			if err != nil {
				return err
			}
			run.StopHosts(dirs)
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
