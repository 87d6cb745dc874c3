// Package cli is Picket's command line. Start with [Main]. Commands translate
// between a person and the other packages, and decide nothing.
package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"

	"picket/internal/base/home"
	"picket/internal/confine/handoff"
	"picket/internal/confine/handoff/table"
)

// Version is the release that this source belongs to.
const Version = "0.1.0"

// exitStatus ends a command that has already said all there is to say.
type exitStatus int

func (e exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

const (
	// errFound is a verdict other than allow, a finding, or a failed check.
	errFound = exitStatus(1)
	// errCouldNotRun is the status of any other error too.
	errCouldNotRun = exitStatus(2)
)

// Main runs the command that args name, and returns its exit status.
func Main(args []string) int {
	handoff.RunShim(table.Programs)
	args = runPrefix(args)
	root := Command()
	if filepath.Base(args[0]) == "appa" {
		args = slices.Insert(slices.Clone(args), 1, "appa")
	}
	root.SetArgs(args[1:])
	command, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if !command.SilenceUsage {
		err = usageError(command, err)
	}
	printError(err)
	return int(errCouldNotRun)
}

// Command returns the tree of commands, with their help.
func Command() *cobra.Command {
	root := &cobra.Command{
		Use:   "picket",
		Short: "Guard a coding agent",
		Long: `Picket guards a coding agent: it decides which tool calls run, keeps secrets out of the history,
tracks what a session has read, confines bash, and releases the provider's key only against a receipt.
Every decision is recorded. With no answer from Picket, a call does not run.

Exit status: 0 fine; 1 a verdict other than allow, a finding, or a failed check; 2 could not run.`,
		Example: `  picket audit                       find the secrets in past Pi sessions
  picket pi                          run Pi, guarded, this once
  picket init                        guard every session from now on
  picket check 'git push --force'    see what the policy says; nothing runs
  picket log --follow                watch the decisions`,
		Version:       fullVersion(),
		SilenceErrors: true,
		// Past this point the arguments were understood, so an error is not one of usage.
		PersistentPreRun: func(command *cobra.Command, _ []string) { command.SilenceUsage = true },
	}
	root.SetErr(io.Discard) // cobra's usage text, which a hint replaces
	section := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
		}
		root.AddCommand(commands...)
	}
	section("Setting up",
		append(launchCommands(), auditCommand(), doctorCommand(), initCommand(), piCommand(), uninstallCommand())...)
	section("Every day",
		allowCommand(), approveCommand(), checkCommand(), logCommand(), packsCommand(),
		reportCommand(), runCommand(), scanCommand(), trustCommand(), undoCommand())
	section("The daemon and servers",
		openshellCommand(), receiptCommand(), serveCommand(), stopCommand(), tokenCommand())
	section("For other programs", appaCommand(), extensionCommand(), hookCommand(), keeperCommand(), relayCommand())
	root.AddCommand(prefixHostCommand(), codexExecutorCommand())
	return root
}

func fullVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				return fmt.Sprintf("%s (%.12s)", Version, setting.Value)
			}
		}
	}
	return Version
}

func findDirs() (home.Dirs, error) { return home.Find(os.Getenv) }
