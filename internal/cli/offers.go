package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/agent"
	"picket/internal/agent/setup"
	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/confine/profile"
	"picket/internal/confine/runner"
	"picket/internal/core/action"
	"picket/internal/policy"
)

// planSandboxes adds to a plan what confines the agents' commands, and returns what the person has to decide.
func planSandboxes(plan *setup.Plan, where policy.Where, adapters []agent.Adapter, project bool) (
	offers []agent.Offer, err error,
) {
	var limits *agent.Limits
	for _, adapter := range adapters {
		sandboxed, ok := adapter.(agent.Sandboxed)
		if !ok {
			continue
		}
		if limits == nil {
			limits = sandboxLimits(where, project)
		}
		offered, err := sandboxed.ConnectSandbox(plan, where, project, *limits)
		if err != nil {
			return nil, err
		}
		offers = append(offers, offered...)
	}
	if offers != nil && policy.Load(where).Sandbox.Mode == policy.SandboxOff {
		return nil, nil // a swap would leave the agent with no sandbox at all
	}
	return offers, nil
}

func checkOfferNames(accepted []string) error {
	names := []string{agent.OfferLimits, agent.OfferSwap, agent.OfferWire, agent.OfferDotenv}
	for _, name := range accepted {
		if !slices.Contains(names, name) {
			return hint.Errorf("no offer is named %q", name).With("%s", hint.Choose(name, names))
		}
	}
	return nil
}

// settleOffers applies those that the person names, or says yes to. --yes accepts none.
func settleOffers(dirs home.Dirs, view planView, offers []agent.Offer, accepted []string, mayAsk bool) error {
	for _, offer := range offers {
		plan := setup.NewPlan(dirs)
		if err := offer.Plan(plan); err != nil {
			warn("%v", err)
			continue
		}
		if len(plan.Steps) == 0 {
			continue
		}
		fmt.Println()
		sayWrapped(0, offer.Text)
		isNamed := slices.Contains(accepted, offer.Name)
		if !isNamed && !mayAsk {
			say("`picket init --accept %s` does that.", offer.Name)
			continue
		}
		if isNamed {
			view.list(plan)
		} else if !view.confirmOffer(plan) {
			continue
		}
		if err := plan.Apply(); err != nil {
			return err
		}
		for _, note := range plan.Notes {
			sayWrapped(0, note)
		}
	}
	return nil
}

// sandboxLimits leaves out what holds in this project only, unless the agent is connected for this project only.
func sandboxLimits(where policy.Where, project bool) *agent.Limits {
	current := policy.Load(where)
	path := os.Getenv("PATH")
	widest := profile.Widest(current, current.Env(where.Cwd, where.Project, home.Environment()))
	limits := &agent.Limits{HasBackend: runner.Probe(widest, path).Backend != ""}
	for _, limit := range widest.Limits {
		if limit.Access != profile.Hidden || limit.SparesTracked || limit.HoldsSettings {
			continue
		}
		for _, glob := range limit.Paths {
			limits.Hidden = append(limits.Hidden, hiddenPaths(glob, where)...)
		}
	}
	limits.Hidden = slices.Compact(slices.Sorted(slices.Values(limits.Hidden)))
	for _, entry := range current.Entries() {
		holdsHere := entry.Project == "" || project && entry.Project == where.Project
		if holdsHere && allowsHost(current, entry) {
			limits.Hosts = append(limits.Hosts, entry.Value)
		}
	}
	return limits
}

// allowsHost reports whether an entry is one that `picket allow host` writes for a name.
func allowsHost(current *policy.Policy, entry policy.Entry) bool {
	if entry.Key != string(action.Connect) || strings.Contains(entry.Value, "/") {
		return false
	}
	written, err := current.Request("host", entry.Value, nil)
	return err == nil && written[0].Rule == entry.Rule
}

// hiddenPaths spells a glob for an agent's sandbox. Of Picket's state, the shell prefix must stay in sight.
func hiddenPaths(glob action.Glob, where policy.Where) []string {
	path := strings.TrimSuffix(filepath.Join(append([]string{glob.Base}, glob.Rest...)...), "/**")
	switch {
	case path == where.Dirs.State:
		return []string{path + "/key", path + "/picket.db", path + "/picket.db-wal", path + "/" + home.Wire}
	case glob.Base == "/" || strings.Contains(path, "**"): // the agent would search the disk for each command
		return nil
	}
	return []string{path}
}
