package cli

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"picket/internal/agent/pi"
	"picket/internal/base/hint"
	"picket/internal/policy"
)

func piCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "pi [PI ARGS]",
		Short: "Run Pi, guarded, for this launch",
		Long:  "Runs the pi on PATH with Picket's extension loaded first. Every argument goes to Pi, --help too.",
		Example: `  picket pi
  picket pi -p 'tidy the imports'`,
		DisableFlagParsing: true,
		RunE: func(_ *cobra.Command, args []string) error {
			program, err := findPi()
			if err != nil {
				return err
			}
			// Pi knows its own subcommands only in first place, and they start no session.
			subcommands := []string{"install", "remove", "uninstall", "update", "list", "config", "auth", "mcp"}
			if len(args) == 0 || !slices.Contains(subcommands, args[0]) {
				entry, err := unpackExtension()
				if err != nil {
					return err
				}
				args = append([]string{"-e", entry}, args...)
			}
			// Pi takes this process over, so streams, signals and the exit status are its own.
			err = syscall.Exec(program, append([]string{"pi"}, args...), withoutProviderKeys())
			return fmt.Errorf("cannot run %s: %w", program, err)
		},
	}
}

// withoutProviderKeys is the environment less the variables that key_env names,
// since one shell often starts both `picket serve` and the agent.
func withoutProviderKeys() []string {
	if dirs, err := findDirs(); err == nil {
		for _, name := range policy.KeyVariables(policy.Where{Dirs: dirs}) {
			os.Unsetenv(name)
		}
	}
	return os.Environ()
}

func findPi() (string, error) {
	program, err := exec.LookPath("pi")
	if err != nil {
		return "", hint.Errorf("pi is not on PATH").
			With("install it with `npm install -g @earendil-works/pi-coding-agent`")
	}
	return program, nil
}

func unpackExtension() (string, error) {
	dirs, err := findDirs()
	if err != nil {
		return "", err
	}
	return pi.Unpack(dirs)
}

func extensionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "extension",
		Short:   "Print the path of the Pi extension",
		Long:    "Unpacks the Pi extension that this binary carries, and prints the file that Pi must load.",
		Example: `  pi -e "$(picket extension)"`,
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			entry, err := unpackExtension()
			if err == nil {
				_, err = fmt.Println(entry)
			}
			return err
		},
	}
}
