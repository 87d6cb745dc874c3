package cli

import (
	"fmt"
	"os/exec"
	"syscall"

	"github.com/spf13/cobra"

	"picket/internal/agent"
	"picket/internal/agent/all"
	"picket/internal/base/hint"
)

func launchCommands() (commands []*cobra.Command) {
	for _, adapter := range all.OfKind[agent.Launchable]() {
		info := adapter.Info()
		commands = append(commands, &cobra.Command{
			Use:   info.Program + " [ARGS]",
			Short: "Run " + info.Name + ", guarded, for this launch",
			Long: fmt.Sprintf(`Runs the %s on PATH with Picket's hooks, which a project's settings cannot switch off.
It changes none of your settings. Every argument goes to %s, --help too.`, info.Program, info.Name),
			Example:            "  " + info.Launcher,
			DisableFlagParsing: true,
			RunE:               func(_ *cobra.Command, args []string) error { return launch(adapter, args) },
		})
	}
	return commands
}

// launch lets the agent take this process over, so streams, signals and the exit status are its own.
func launch(adapter agent.Launchable, args []string) error {
	info := adapter.Info()
	program, err := exec.LookPath(info.Program)
	if err != nil {
		return hint.Errorf("%s is not on PATH", info.Program).With("install %s", info.Name)
	}
	where, err := here()
	if err != nil {
		return err
	}
	if args, err = withWire(adapter, where, args); err != nil {
		return err
	}
	if args, err = withSandbox(adapter, where, args); err != nil {
		return err
	}
	if args, err = adapter.Launch(where, args); err != nil {
		return err
	}
	err = syscall.Exec(program, append([]string{info.Program}, args...), withoutProviderKeys())
	return fmt.Errorf("cannot run %s: %w", program, err)
}
