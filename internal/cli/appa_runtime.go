package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/compat/appa"
	"picket/internal/compat/appa/gate"
	"picket/internal/guard"
	"picket/internal/serve/daemon"
	"picket/internal/store"
)

// runtimeFlags are shared by the runtime and the commands that start one.
type runtimeFlags struct {
	appaConfig
	db, dataDir, listen string
}

func (f *runtimeFlags) register(command *cobra.Command, fallback string) {
	f.appaConfig.register(command, fallback)
	command.Flags().StringVar(&f.db, "db", "",
		"keep state in the folder `PATH`.picket (default: APPA_DB, else with Picket's own)")
	command.Flags().StringVar(&f.dataDir, "data-dir", "", "the same as --db `DIR`/appa.db")
}

func (f runtimeFlags) database() string {
	if f.db == "" && f.dataDir != "" {
		return filepath.Join(f.dataDir, "appa.db")
	}
	return cmp.Or(f.db, os.Getenv("APPA_DB"))
}

func (f runtimeFlags) client() appa.Client {
	if f.listen != "" {
		return appa.Client{URL: "http://" + f.listen}
	}
	return appa.Client{URL: os.Getenv("APPA_RUNTIME_URL")}
}

// ensure starts no runtime at an address that only APPA_RUNTIME_URL names: that one is the user's.
func (f runtimeFlags) ensure() error {
	client := f.client()
	if f.listen == "" && !client.IsDefault() {
		return client.Check()
	}
	path, err := f.file()
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return err
	}
	arguments := []string{"--config", path, "--db", f.database(), "--listen", cmp.Or(f.listen, appa.DefaultAddress)}
	for _, dir := range f.batteries {
		arguments = append(arguments, "--batteries-dir", dir)
	}
	started, err := client.Ensure(arguments)
	if err == nil && !started && f.path != "" {
		if serving := client.Config(); serving != "" && serving != path {
			warn("the running runtime serves %s, not %s; run `appa runtime stop` to change that", serving, path)
		}
	}
	return err
}

func appaHookCommand() *cobra.Command {
	var flags runtimeFlags
	var ensure bool
	hook := appa.Hook{Stdout: os.Stdout, Stderr: os.Stderr}
	command := &cobra.Command{
		Use:   "hook",
		Short: "Pass one hook event on standard input to the runtime",
		Long: `Does nothing unless APPA_GATE=1. The runtime is at APPA_RUNTIME_URL, by default http://` +
			appa.DefaultAddress + `.

Exit status: 0 with the answer on standard output; 2 if there is none, which blocks the call.`,
		Example: "  APPA_GATE=1 appa hook --ensure-runtime --config appa.toml < event.json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if os.Getenv("APPA_GATE") != "1" {
				return nil
			}
			hook.Client = flags.client()
			if ensure {
				hook.Before = flags.ensure
			}
			if hook.Run(os.Stdin) != 0 {
				return errCouldNotRun
			}
			return nil
		},
	}
	flags.register(command, installedAppa)
	command.Flags().BoolVar(&ensure, "ensure-runtime", false, "first start a runtime if none is healthy")
	command.Flags().BoolVar(&hook.TurnEnd, "turn-end", false,
		"print no answer, and succeed even if the runtime is down")
	command.MarkFlagsMutuallyExclusive("ensure-runtime", "turn-end")
	return command
}

func appaRuntimeCommand() *cobra.Command {
	var flags runtimeFlags
	var adapter string
	var background bool
	command := &cobra.Command{
		Use:     "runtime",
		Short:   "Serve a policy to hooks, on loopback",
		Long:    "Prints its address once it listens. Decisions go to the journal: see `picket log --follow`.",
		Example: "  picket appa runtime --config appa.toml --listen 127.0.0.1:0",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := checkAdapter(adapter); err != nil {
				return err
			}
			flags.path = cmp.Or(flags.path, os.Getenv("APPA_CONFIG"), "appa.toml")
			if _, err := os.Lstat(flags.path); errors.Is(err, fs.ErrNotExist) && !background {
				if err := home.WriteFile(flags.path, []byte(emptyAppa), 0o644); err != nil {
					return err
				}
				warn("created %s, which refuses every call until you declare tools in it", flags.path)
			}
			return serveAppa(command, flags, background)
		},
	}
	flags.register(command, "./appa.toml")
	command.Flags().StringVar(&flags.listen, "listen", appa.DefaultAddress, "a loopback `ADDRESS`; port 0 picks one")
	command.Flags().StringVar(&adapter, "adapter", appa.Adapter, "how the agent spells tool names")
	command.Flags().CountP("verbose", "v", "accepted; every decision is in the journal")
	command.Flags().BoolVar(&background, "background", false, "be the runtime that ensure starts")
	command.Flags().Lookup("background").Hidden = true
	command.AddCommand(appaEnsureCommand(), appaStopCommand())
	return command
}

const emptyAppa = `[policy]
version = 2

# A tool that has no rule here is refused.
# [[policy.tool]]
# name = "Read"

[externals]
timeout_ms = 5000
max_body_bytes = 65536
`

func serveAppa(command *cobra.Command, flags runtimeFlags, background bool) error {
	policy, err := flags.load()
	if err != nil {
		return err
	}
	dirs, err := findDirs()
	if err != nil {
		return err
	}
	open := store.OpenChosen
	if path := flags.database(); path != "" {
		open = store.OpenOwn
		// PATH itself may be OpenAPPA's own database.
		if dirs.State, err = filepath.Abs(path + ".picket"); err != nil {
			return hint.Errorf("cannot find the folder for %s: %w", path, err).With("give --db a full path")
		}
	}
	if err := dirs.MakeState(); err != nil {
		return err
	}
	db, err := open(dirs.State)
	if err != nil {
		return err
	}
	defer db.Close()
	runtime, err := gate.NewRuntime(guard.New(guard.Config{Dirs: dirs, Store: db}), policy, os.Environ())
	if err != nil {
		return err
	}
	settings, err := appaSettings()
	if err != nil {
		return err
	}
	runtime.AcceptNarrowing = settings.AcceptNarrowing
	listener, err := appa.Listen(flags.listen)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if background {
		daemon.Detach()
	}
	printWarnings(policy)
	fmt.Printf("http://%s\n", listener.Addr())
	server := &appa.Server{Runtime: runtime, Load: flags.load, Version: fullVersion()}
	return server.Serve(ctx, listener)
}

func appaEnsureCommand() *cobra.Command {
	var flags runtimeFlags
	command := &cobra.Command{
		Use:     "ensure",
		Short:   "Start a runtime in the background unless one is healthy",
		Example: "  picket appa runtime ensure --config appa.toml",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return flags.ensure() },
	}
	flags.register(command, installedAppa)
	command.Flags().StringVar(&flags.listen, "listen", "", "start it at this loopback `ADDRESS`")
	return command
}

func appaStopCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "stop",
		Short:   "Stop the runtime at APPA_RUNTIME_URL",
		Example: "  picket appa runtime stop",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			stopped, err := runtimeFlags{}.client().Stop()
			if stopped {
				say("stopped the runtime")
			} else if err == nil {
				say("the runtime is not running")
			}
			return err
		},
	}
}
