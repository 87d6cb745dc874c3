package cli

import (
	"bufio"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"picket/internal/base/display"
	"picket/internal/base/hint"
	"picket/internal/guard"
	"picket/internal/guard/state"
)

func approveCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "approve",
		Short: "Approve a call that the agent could not ask about",
		Long: `In Codex, and in Claude Code while it bypasses permissions, a call that asks is blocked and held.
This shows each held call in full, the latest first. Once you approve one, tell the agent to try again:
exactly that call then runs, in that session. It works only at a terminal, and has no option that answers
for you.`,
		Example: "  picket approve",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, args []string) error {
			// The model's commands can get a terminal, but the agents mark their environment.
			byModel := os.Getenv("CODEX_THREAD_ID")+os.Getenv("CODEX_TOOL_CALL_ID")+os.Getenv("CLAUDE_CODE_CHILD_SESSION") != ""
			if byModel || !isTerminal(os.Stdin) || !isTerminal(os.Stdout) {
				return hint.Errorf("approve works only for a person at a terminal").With("run it yourself, outside the agent, with no pipe or redirection")
			}
			return withGuard(func(g *guard.Guard, _ []string) error { return answerHeld(g) })(command, args)
		},
	}
}

func answerHeld(g *guard.Guard) error {
	waiting, err := g.Held.Waiting()
	if err != nil {
		return err
	}
	if len(waiting) == 0 {
		say("No call is held. One waits for %s; after that, have the agent make it again.", display.Duration(state.HeldLife))
	}
	keyboard := bufio.NewReader(os.Stdin)
	for i, held := range waiting {
		say("Held call %d of %d, from %s session %s", i+1, len(waiting), held.Agent, held.Session)
		fmt.Printf("\n%s\n\n", held.Text)
		if held.Covers == "" {
			fmt.Print("Allow it once? [y/N] ")
		} else {
			say("y allows it once. s allows for that session: %s.", held.Covers)
			fmt.Print("Allow? [y/s/N] ")
		}
		line, err := keyboard.ReadString('\n')
		if err != nil {
			return hint.Errorf("no answer came").With("the call is still held; run this again")
		}
		choice, outcome := guard.No, "Declined."
		const approved = "Approved. Tell the agent to try again."
		switch strings.ToLower(strings.TrimSpace(line)) {
		case "y", "yes":
			choice, outcome = guard.Once, approved
		case "s":
			if held.Covers != "" {
				choice, outcome = guard.ForSession, approved
			}
		}
		if err := g.Held.Answer(held, choice); err != nil {
			return err
		}
		say("%s", outcome)
	}
	return nil
}
