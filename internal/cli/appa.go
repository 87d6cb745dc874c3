package cli

import "github.com/spf13/cobra"

func appaCommands() []*cobra.Command { return nil }
