package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"picket/internal/core/rule"
)

func checkCommand() *cobra.Command {
	var asJSON bool
	var cwd, policyFile string
	command := &cobra.Command{
		Use:   "check {COMMAND | --json}",
		Short: "Explain the verdict on a call, without running it",
		Long: `Explains what the policy says about a shell command. Nothing runs, nothing is recorded, and no daemon
is needed. With --json it reads one call per line from standard input and answers each with one line;
a line whose "expect" is not its verdict makes the exit status 1, which is how to test a policy.`,
		Example: `  picket check 'git -C api push -f'
  echo '{"tool":"read","input":{"path":".env"},"expect":"allow"}' | picket check --json`,
		Args: func(_ *cobra.Command, args []string) error {
			if !asJSON && len(args) != 1 {
				return fmt.Errorf("check takes one command, in quotes, not %d arguments", len(args))
			}
			return cobra.MaximumNArgs(1)(nil, args)
		},
		RunE: func(_ *cobra.Command, args []string) error {
			c, err := newChecker(cwd, policyFile)
			if err != nil {
				return err
			}
			defer c.guard.Store.Close()
			if len(args) == 0 {
				return c.checkLines(os.Stdin)
			}
			decision, err := c.check(checkLine{Tool: "bash", Input: map[string]any{"command": args[0]}})
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(answerTo(decision))
			}
			explain(args[0], decision)
			if decision.Verdict != rule.Allow {
				return errFound
			}
			return nil
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "read calls and print answers as JSON lines")
	command.Flags().StringVar(&cwd, "cwd", "", "judge as if the session ran in `DIR`")
	command.Flags().StringVar(&policyFile, "policy", "", "use `FILE` in place of the user's picket.toml")
	return command
}
