package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"picket/internal/agent/hook"
	"picket/internal/agent/setup"
	"picket/internal/base/hint"
	"picket/internal/policy"
	"picket/internal/serve/daemon"
)

func initCommand() *cobra.Command {
	var project, yes bool
	command := &cobra.Command{
		Use:   "init [pi|claude-code|codex]",
		Short: "Guard every session of an agent from now on",
		Long:  "Connects an agent to Picket, or every agent that is installed.\nIt shows each change first, can be repeated, and `picket uninstall` undoes it.",
		Example: `  picket init
  picket init pi --project --yes`,
		ValidArgs: []string{setup.Pi, hook.ClaudeCode, hook.Codex},
		Args:      cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs),
		RunE: func(_ *cobra.Command, agents []string) error {
			where, err := here()
			if err != nil {
				return err
			}
			plan, err := setup.PlanInit(where, agents, project)
			if err != nil {
				return err
			}
			show(plan)
			if len(plan.Steps) > 0 && !yes && !confirm("Make these changes?") {
				return hint.Errorf("nothing was changed").With("answer y, or add --yes")
			}
			if err := plan.Apply(); err != nil {
				return err
			}
			for _, note := range plan.Notes {
				say("%s", note)
			}
			say("`picket doctor` tries the guard, and lists what it does not cover.")
			return nil
		},
	}
	command.Flags().BoolVar(&project, "project", false, "only for this project")
	command.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask first")
	return command
}

func uninstallCommand() *cobra.Command {
	var project, yes bool
	command := &cobra.Command{
		Use:     "uninstall",
		Short:   "Undo every init",
		Long:    "Disconnects the agents that `picket init` connected, in every project, and stops the daemon.\nYour policy and journal stay.",
		Example: "  picket uninstall",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			where, err := here()
			if err != nil {
				return err
			}
			plan, leftOver := setup.PlanUninstall(where, project)
			show(plan)
			if len(plan.Steps) > 0 && !yes && isTerminal(os.Stdin) && !confirm("Make these changes?") {
				return hint.Errorf("nothing was changed").With("answer y, or add --yes")
			}
			if err := plan.Apply(); err != nil || project || leftOver != nil {
				return errors.Join(err, leftOver)
			}
			say("Nothing is deleted from %s (your policy) or %s (the journal).", where.Dirs.Config, where.Dirs.State)
			if len(policy.Load(where).Egress.Providers) > 0 {
				say("A plain pi no longer takes the egress, so give it your provider's key again.")
			}
			_, err = daemon.Stop(where.Dirs)
			return err
		},
	}
	command.Flags().BoolVar(&project, "project", false, "only for this project")
	command.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask first")
	return command
}

func show(plan *setup.Plan) {
	if len(plan.Steps) == 0 {
		say("There is nothing to change.")
	}
	for _, step := range plan.Steps {
		if step.After == nil {
			say("remove %s", step.Path)
			continue
		}
		say("write %s:", step.Path)
		for line := range strings.Lines(step.Shown) {
			fmt.Println(paint(dim, "  "+strings.TrimSuffix(line, "\n")))
		}
	}
}
