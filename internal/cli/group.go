package cli

import "github.com/spf13/cobra"

// group only holds other commands. Left to cobra, a misspelt one would print the help and exit 0.
func group(name, short, example string) *cobra.Command {
	return &cobra.Command{
		Use: name, Short: short, Example: example, Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
}
