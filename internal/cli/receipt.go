package cli

import (
	"encoding/hex"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"picket/internal/egress"
	"picket/internal/guard"
)

func receiptCommand() *cobra.Command {
	command := group("receipt", "List and rotate the keys that sign receipts", "  picket receipt rotate")
	var revoke bool
	rotate := &cobra.Command{
		Use:     "rotate",
		Short:   "Sign with a new key from now on",
		Long:    "Makes a new signing key, as happens by itself every 30 days. Receipts that are under way stay good.",
		Example: "  picket receipt rotate --revoke",
		Args:    cobra.NoArgs,
		RunE: withGuard(func(g *guard.Guard, _ []string) error {
			id, err := egress.NewReceipts(g).RotateKey(revoke)
			if err == nil {
				say("receipts are now signed with key %s", id)
			}
			return err
		}),
	}
	rotate.Flags().BoolVar(&revoke, "revoke", false, "void the receipts of all earlier keys at once")
	command.AddCommand(rotate, &cobra.Command{
		Use:     "keys",
		Short:   "Print the id and the public half, in hex, of each key that verifies now",
		Example: "  picket receipt keys",
		Args:    cobra.NoArgs,
		RunE: withGuard(func(g *guard.Guard, _ []string) error {
			keys, err := egress.NewReceipts(g).PublicKeys()
			if err == nil && len(keys) == 0 {
				warn("there is no key yet; the first receipt makes one")
			}
			for _, id := range slices.Sorted(maps.Keys(keys)) {
				say("%s %s", id, hex.EncodeToString(keys[id]))
			}
			return err
		}),
	})
	return command
}
