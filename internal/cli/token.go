package cli

import (
	"time"

	"github.com/spf13/cobra"

	"picket/internal/guard"
	"picket/internal/policy"
	"picket/internal/serve/tokens"
)

func tokenCommand() *cobra.Command {
	command := group("token", "Issue, list and revoke the tokens that a server accepts", "  picket token list")
	var expires string
	issue := &cobra.Command{
		Use:   "issue NAME",
		Short: "Print a new token for a sandbox or a person",
		Long: "Prints a token this once; only its hash is kept. " +
			"Receipts are bound to NAME, which under OpenShell must be the sandbox's id.",
		Example: "  picket token issue ana --expires 90d > token",
		Args:    cobra.ExactArgs(1),
		RunE: withGuard(func(g *guard.Guard, args []string) (err error) {
			var life time.Duration
			if expires != "" {
				if life, err = policy.ParseDuration(expires); err != nil {
					return err
				}
			}
			token, err := tokens.Issue(g, args[0], life)
			if err == nil {
				say("%s", token)
			}
			return err
		}),
	}
	issue.Flags().StringVar(&expires, "expires", "", "void it after `AGE`, such as 12h or 90d")

	var asJSON bool
	list := &cobra.Command{
		Use:     "list",
		Short:   "Print each token's name, date and end",
		Example: "  picket token list --json",
		Args:    cobra.NoArgs,
		RunE: withGuard(func(g *guard.Guard, _ []string) error {
			tokens, err := g.Store.Tokens()
			if err == nil && len(tokens) == 0 {
				warn("there is no token; `picket token issue NAME` makes one")
			}
			for _, token := range tokens {
				end := "expires " + token.Expires.Local().Format(time.DateTime)
				if token.Expires.IsZero() {
					end = "never expires"
				} else if !g.Now().Before(token.Expires) {
					end = "expired"
				}
				if !asJSON {
					say("%s  issued %s, %s", token.Name, token.Created.Local().Format(time.DateTime), end)
				} else if err := printJSON(token); err != nil {
					return err
				}
			}
			return err
		}),
	}
	list.Flags().BoolVar(&asJSON, "json", false, "print one JSON object per token")

	command.AddCommand(issue, list, &cobra.Command{
		Use:     "revoke NAME",
		Short:   "Void a token at once, on every replica",
		Example: "  picket token revoke ana",
		Args:    cobra.ExactArgs(1),
		RunE: withGuard(func(g *guard.Guard, args []string) error {
			err := tokens.Revoke(g, args[0])
			if err == nil {
				say("revoked the token of %s", args[0])
			}
			return err
		}),
	})
	return command
}
