package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"picket/internal/agent/all"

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
		Long: `Where an agent cannot ask you, always or in its present mode, a call that asks is blocked and held.
This shows each held call in full, the latest first. Once you approve one, tell the agent to try again:
exactly that call then runs, in that session. It works only at a terminal, and has no option that answers
for you.`,
		Example: "  picket approve",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, args []string) error {
			if isModelsCommand() || !isTerminal(os.Stdin) || !isTerminal(os.Stdout) {
				return hint.Errorf("approve works only for a person at a terminal").
					With("run it yourself, outside the agent, with no pipe or redirection")
			}
			return withGuard(func(g *guard.Guard, _ []string) error { return answerHeld(g) })(command, args)
		},
	}
}

// isModelsCommand goes by the marks that agents leave in the environment, since
// the model's commands can get a terminal.
func isModelsCommand() bool {
	isSet := func(name string) bool { return os.Getenv(name) != "" }
	for _, adapter := range all.Adapters() {
		if slices.ContainsFunc(adapter.Info().ModelVariables, isSet) {
			return true
		}
	}
	return false
}

func answerHeld(g *guard.Guard) error {
	waiting, err := g.Held.Waiting()
	if err != nil {
		return err
	}
	if len(waiting) == 0 {
		life := display.Duration(state.HeldLife)
		say("No call is held. One waits for %s; after that, have the agent make it again.", life)
	}
	keyboard := bufio.NewReader(os.Stdin)
	for i, held := range waiting {
		say("Held call %d of %d, from %s session %s", i+1, len(waiting), held.Agent, held.Session)
		fmt.Printf("\n%s\n\n", held.Text)
		choice, err := askAboutHeld(keyboard, held)
		if err != nil {
			return hint.Errorf("no answer came").With("the call is still held; run this again")
		}
		if err := g.Held.Answer(held, choice); err != nil {
			return err
		}
		switch choice {
		case guard.No:
			say("Declined.")
		case guard.Always:
			say("Approved. Tell the agent to try again; the lines are added then.")
		default:
			say("Approved. Tell the agent to try again.")
		}
	}
	return nil
}

// askAboutHeld takes any answer that it has not offered as a no.
func askAboutHeld(keyboard *bufio.Reader, held state.Held) (guard.Choice, error) {
	offered := map[string]guard.Choice{"y": guard.Once, "yes": guard.Once}
	keys := "y"
	if held.Covers != "" {
		say("y allows it once. s allows for that session: %s.", held.Covers)
		offered["s"] = guard.ForSession
		keys += "/s"
	}
	if held.Always != "" {
		fmt.Printf("a allows it always in this project. %s\n\n", strings.TrimSpace(held.Always))
		offered["a"] = guard.Always
		keys += "/a"
	}
	if keys == "y" {
		fmt.Print("Allow it once? [y/N] ")
	} else {
		fmt.Printf("Allow? [%s/N] ", keys)
	}
	line, err := keyboard.ReadString('\n')
	return cmp.Or(offered[strings.ToLower(strings.TrimSpace(line))], guard.No), err
}
