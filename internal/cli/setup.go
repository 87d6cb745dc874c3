package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"picket/internal/agent"
	"picket/internal/agent/all"

	"github.com/spf13/cobra"

	"picket/internal/base/hint"
	"picket/internal/policy"
	"picket/internal/policy/wire"
	"picket/internal/serve/daemon"
	"picket/internal/serve/run"
)

func initCommand() *cobra.Command {
	var project, yes, diff bool
	var accepted []string
	ids := all.IDs[agent.Adapter]()
	command := &cobra.Command{
		Use:   "init [" + strings.Join(ids, "|") + "]",
		Short: "Guard every session of your agents from now on",
		Long: "Connects an agent to Picket, or every agent that is installed.\n" +
			"It lists the files that it will change, and asks first. `picket uninstall` undoes it.",
		Example: `  picket init
  picket init --diff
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
			wireOffers, err := planWires(plan, where, adapters, project)
			if err != nil {
				return err
			}
			offers = append(offers, wireOffers...)
			view := planView{dirs: where.Dirs, inFull: diff}
			view.show(plan)
			if len(plan.Steps) > 0 && !yes && !view.confirm(plan, "Make these changes?") {
				return hint.Errorf("nothing was changed").With("answer y, or add --yes")
			}
			if err := plan.Apply(); err != nil {
				return err
			}
			if err := settleOffers(where.Dirs, view, offers, accepted, !yes && isTerminal(os.Stdin)); err != nil {
				return err
			}
			startWires(where)
			fmt.Println()
			for _, note := range plan.Notes {
				sayWrapped(0, note)
			}
			sayWrapped(0, "Next, restart any agent that is running, and run `picket doctor` in a project.")
			return nil
		},
	}
	command.Flags().BoolVar(&project, "project", false, "only for this project")
	command.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask first")
	command.Flags().BoolVar(&diff, "diff", false, "show each change in full")
	command.Flags().StringSliceVar(&accepted, "accept", nil,
		"take an offer that init makes: limits, swap, wire or dotenv")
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
		Short: "Disconnect Picket from your agents",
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
			view := planView{dirs: where.Dirs}
			view.show(plan)
			mustAsk := len(plan.Steps) > 0 && !yes && isTerminal(os.Stdin)
			if mustAsk && !view.confirm(plan, "Make these changes?") {
				return hint.Errorf("nothing was changed").With("answer y, or add --yes")
			}
			if err := plan.Apply(); err != nil || project || leftOver != nil {
				return errors.Join(err, leftOver)
			}
			fmt.Println()
			sayWrapped(0, fmt.Sprintf("Your policy stays in %s, and the journal and checkpoints in %s.",
				view.dirs.Shorten(where.Dirs.Config), view.dirs.Shorten(where.Dirs.State)))
			if len(policy.Load(where).Egress.Providers) > 0 {
				say("A plain pi no longer takes the egress, so give it your provider's key again.")
			}
			run.StopHosts(where.Dirs)
			if _, err := daemon.Stop(where.Dirs); err != nil {
				return err
			}
			if err := wire.Remove(where.Dirs); err != nil {
				return err
			}
			for _, note := range slices.Compact(plan.Notes) {
				sayWrapped(0, note)
			}
			sayWrapped(0, "Next, restart any agent that is running. `picket init` connects them again.")
			return nil
		},
	}
	command.Flags().BoolVar(&project, "project", false, "only for this project")
	command.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask first")
	return command
}
