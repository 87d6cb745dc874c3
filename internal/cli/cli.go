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
	"picket/internal/serve/run/client"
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
	if begun := client.Begun; begun != nil { // which is spared the making of every other command
		return statusOf(runConfined(begun.Request.Name, begun.Request.Args))
	}
	root := Command()
	if filepath.Base(args[0]) == "appa" {
		args = slices.Insert(slices.Clone(args), 1, "appa")
	}
	root.SetArgs(args[1:])
	command, err := root.ExecuteC()
	if _, isStatus := errors.AsType[exitStatus](err); err != nil && !isStatus && !command.SilenceUsage {
		err = usageError(command, err)
	}
	return statusOf(err)
}

// statusOf prints an error that has yet to be told.
func statusOf(err error) int {
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	printError(err)
	return int(errCouldNotRun)
}

// Command returns the tree of commands, with their help.
func Command() *cobra.Command {
	root := &cobra.Command{
		Use:   "picket",
		Short: "Guard a coding agent",
		Long: `Picket guards a coding agent. It stops or asks about dangerous calls, keeps your secrets from the model,
runs commands in a sandbox, and lets you take back what the agent did. Start with "picket init".

Exit status: 0 fine; 1 a verdict other than allow, a finding, or a failed check; 2 could not run.`,
		Example: `  picket init                        guard every session from now on
  picket doctor                      see what is guarded in this folder
  picket check 'git push --force'    see whether a command would be stopped; nothing runs
  picket undo                        take back the agent's last change`,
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
	section("Every day", allowCommand(), approveCommand(), logCommand(), undoCommand(), whyCommand())
	section("Setting up", doctorCommand(), initCommand(), trustCommand(), uninstallCommand())
	section("Guarding one launch, without init", append(launchCommands(), piCommand(), runCommand())...)
	section("Looking closer", auditCommand(), checkCommand(), packsCommand(), reportCommand(), scanCommand())
	section("For operators", openshellCommand(), receiptCommand(), serveCommand(), stopCommand(), tokenCommand())
	section("For other programs", appaCommand(), extensionCommand(), hookCommand(), keeperCommand(), relayCommand())
	root.SetHelpCommandGroupID("Looking closer")
	root.SetCompletionCommandGroupID("Setting up")
	root.AddCommand(prefixHostCommand(), runHostCommand(), codexExecutorCommand())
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
