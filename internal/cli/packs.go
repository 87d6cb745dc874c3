package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"picket/internal/base/hint"
	"picket/internal/policy"
)

func packsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "packs [NAME...]",
		Short: "Print the built-in rules",
		Long: `Prints the default policy, or the named packs of it. They are ordinary policy files: to change a rule,
copy it into your picket.toml and list its id under disable.`,
		Example:   "  picket packs git",
		ValidArgs: policy.PackNames(),
		RunE: func(_ *cobra.Command, names []string) error {
			all := policy.PackNames()
			if i := slices.IndexFunc(names, func(name string) bool { return !slices.Contains(all, name) }); i >= 0 {
				return hint.Errorf("no built-in pack is named %q", names[i]).With("%s", hint.Choose(names[i], all))
			}
			if len(names) == 0 {
				names = all
			}
			for i, name := range names {
				if i > 0 {
					fmt.Println()
				}
				fmt.Print(policy.PackText(name))
			}
			return nil
		},
	}
}
