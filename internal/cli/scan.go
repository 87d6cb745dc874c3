package cli

import "github.com/spf13/cobra"

func scanCommands() []*cobra.Command { return nil }
