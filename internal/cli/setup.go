package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"picket/internal/agent"
	"picket/internal/agent/all"

	"github.com/spf13/cobra"

	"picket/internal/agent/setup"
	"picket/internal/base/hint"
	"picket/internal/policy"
	"picket/internal/serve/daemon"
)

func initCommand() *cobra.Command {
	var project, yes bool
	var accepted []string
	ids := all.IDs[agent.Adapter]()
	command := &cobra.Command{
		Use:   "init [" + strings.Join(ids, "|") + "]",
		Short: "Guard every session of an agent from now on",
		Long: "Connects an agent to Picket, or every agent that is installed.\n" +
			"It shows each change first, can be repeated, and `picket uninstall` undoes it.",
		Example: `  picket init
  picket init pi --project --yes`,
		ValidArgs: ids,
		Args:      cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs),
		RunE: func(_ *cobra.Command, named []string) error {
			if err := checkOfferNames(accepted); err != nil {
				return err
			}
			where, err := here()
			if err != nil {
				return err
			}
			adapters, err := agentsToConnect(where, named)
			if err != nil {
				return err
			}
			plan, err := agent.PlanInit(where, adapters, project)
			if err != nil {
				return err
			}
			offers, err := planSandboxes(plan, where, adapters, project)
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
			if err := settleOffers(where.Dirs, offers, accepted, !yes && isTerminal(os.Stdin)); err != nil {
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
	command.Flags().StringSliceVar(&accepted, "accept", nil,
		"take an offer about an agent's own sandbox: limits or swap")
	return command
}

// agentsToConnect returns the named agent, or else those that are installed.
func agentsToConnect(where policy.Where, named []string) ([]agent.Adapter, error) {
	if len(named) > 0 {
		adapter, err := all.Find[agent.Adapter](named[0])
		return []agent.Adapter{adapter}, err
	}
	var installed []agent.Adapter
	var programs []string
	for _, adapter := range all.Adapters() {
		programs = append(programs, adapter.Info().Program)
		if agent.Installed(adapter, where) {
			installed = append(installed, adapter)
		}
	}
	if installed == nil {
		return nil, hint.Errorf("found no agent: none of %s is on PATH", strings.Join(programs, ", ")).
			With("name one, as in `picket init %s`", all.IDs[agent.Hooked]()[0])
	}
	return installed, nil
}

func uninstallCommand() *cobra.Command {
	var project, yes bool
	command := &cobra.Command{
		Use:   "uninstall",
		Short: "Undo every init",
		Long: "Disconnects the agents that `picket init` connected, in every project, and stops the daemon.\n" +
			"Your policy and journal stay.",
		Example: "  picket uninstall",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			where, err := here()
			if err != nil {
				return err
			}
			plan, leftOver := agent.PlanUninstall(where, all.Adapters(), project)
			show(plan)
			mustAsk := len(plan.Steps) > 0 && !yes && isTerminal(os.Stdin)
			if mustAsk && !confirm("Make these changes?") {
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
