package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"picket/internal/base/display"
	"picket/internal/base/hint"
	"picket/internal/compat/appa"
	"picket/internal/compat/appa/appafile"
	"picket/internal/policy"
)

func appaCommand() *cobra.Command {
	const examples = `  picket appa describe --config appa.toml
  picket appa replay --config appa.toml traces/`
	command := group("appa", "OpenAPPA's commands: hook, replay, describe and runtime", examples)
	command.Long = "Runs an appa.toml as OpenAPPA does. Started under the name appa, the binary is this command."
	command.Version = fullVersion()
	command.AddCommand(appaHookCommand(), appaReplayCommand(), appaDescribeCommand(), appaRuntimeCommand())
	return command
}

// appaConfig holds the flags that say which appa.toml to read, and how.
type appaConfig struct {
	path      string
	batteries []string
}

func (c *appaConfig) register(command *cobra.Command, fallback string) {
	command.Flags().StringVar(&c.path, "config", "", "the policy `FILE` (default: APPA_CONFIG, else "+fallback+")")
	command.Flags().StringArrayVar(&c.batteries, "batteries-dir", nil,
		"look in `DIR` first for batteries (default: APPA_BATTERIES_DIR)")
	command.Flags().String("modules-dir", "", "")
	command.Flags().Lookup("modules-dir").Hidden = true // a native module is named as unsupported where it is bound
}

const installedAppa = "~/.config/appa/appa.toml"

func (c appaConfig) file() (string, error) {
	dirs, err := findDirs()
	return cmp.Or(c.path, os.Getenv("APPA_CONFIG"), appafile.Installed(dirs.User, os.Getenv)), err
}

func (c appaConfig) load() (*appafile.Policy, error) {
	path, err := c.file()
	if err != nil {
		return nil, err
	}
	batteries := filepath.SplitList(cmp.Or(strings.Join(c.batteries, ":"), os.Getenv("APPA_BATTERIES_DIR")))
	source, err := appafile.Read(path, batteries)
	if err != nil {
		return nil, err
	}
	settings, err := appaSettings()
	if err != nil {
		return nil, err
	}
	source.Options.RequiresBeforeDelta = settings.RequiresBeforeDelta
	return appafile.Compile(source)
}

// appaSettings reads the [appa] table of the picket.toml files that apply in this folder.
func appaSettings() (policy.AppaSettings, error) {
	where, err := here()
	if err != nil {
		return policy.AppaSettings{}, err
	}
	return policy.Load(where).Appa, nil
}

func checkAdapter(name string) error {
	if name != appa.Adapter {
		return hint.Errorf("the adapter %q is not supported", name).
			With("use %s, which Pi sessions go through too", appa.Adapter)
	}
	return nil
}

func printWarnings(policy *appafile.Policy) {
	for _, warning := range policy.Warnings {
		warn("%s", warning)
	}
}

// safeStdout passes whole lines to standard output, with nothing that a terminal would obey.
type safeStdout struct{}

func (safeStdout) Write(line []byte) (int, error) {
	_, err := fmt.Print(display.Block(string(line), ""))
	return len(line), err
}

func appaReplayCommand() *cobra.Command {
	var config appaConfig
	replay := appa.Replay{Out: safeStdout{}}
	command := &cobra.Command{
		Use:   "replay PATH...",
		Short: "Check traces against a policy",
		Long: `Runs each .appa trace as a session of its own. No tool runs; annotators and audience sources do.

Exit status: 0 all passed; 1 a step got another decision; 2 something could not run.`,
		Example: "  picket appa replay --config appa.toml -v traces/",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, paths []string) error {
			traces, err := appa.ReadTraces(paths)
			if err != nil {
				// Editors read path:line from the start of a line.
				fmt.Fprintln(os.Stderr, display.Block(hint.Text(err), ""))
				return errCouldNotRun
			}
			if replay.Policy, err = config.load(); err != nil {
				return err
			}
			printWarnings(replay.Policy)
			replay.Env = os.Environ()
			if replay.JSON {
				replay.Out = os.Stdout
			}
			summary := replay.Run(traces)
			switch {
			case summary.CannotRun > 0:
				return errCouldNotRun
			case summary.Failed > 0:
				return errFound
			}
			return nil
		},
	}
	config.register(command, installedAppa)
	command.Flags().BoolVarP(&replay.Verbose, "verbose", "v", false, "print the steps that pass too")
	command.Flags().BoolVar(&replay.JSON, "json", false, "print one JSON object per step, then a summary")
	return command
}

func appaDescribeCommand() *cobra.Command {
	var config appaConfig
	var check bool
	var adapter string
	var tools []string
	command := &cobra.Command{
		Use:     "describe",
		Short:   "Summarise a policy",
		Example: "  picket appa describe --check --config appa.toml --session-tools Bash,mcp__wiki__read",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if err := checkAdapter(adapter); err != nil {
				return err
			}
			policy, err := config.load()
			if err == nil {
				appa.Describe(safeStdout{}, policy, tools)
				return nil
			}
			path, _ := config.file() // load has reported its error
			say("Config: %s (does not load)", path)
			printError(err)
			if check {
				return errFound
			}
			return nil
		},
	}
	config.register(command, installedAppa)
	command.Flags().BoolVar(&check, "check", false, "exit with status 1 if the policy does not load")
	command.Flags().StringVar(&adapter, "adapter", appa.Adapter, "how the agent spells tool names")
	command.Flags().StringSliceVar(&tools, "session-tools", nil, "say what becomes of these `TOOLS`")
	return command
}
