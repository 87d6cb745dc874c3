package agent

import (
	"errors"
	"slices"

	"picket/internal/agent/setup"
	"picket/internal/policy"
)

// PlanInit plans to guard every session of the agents, or those of this project.
func PlanInit(where policy.Where, adapters []Adapter, project bool) (*setup.Plan, error) {
	plan := setup.NewPlan(where.Dirs)
	for _, adapter := range adapters {
		if err := adapter.Connect(plan, where, project); err != nil {
			return nil, err
		}
	}
	return plan, nil
}

// PlanUninstall plans to undo every init, or only this project's. The policy and
// the journal stay. With an error, the plan still covers the other files.
func PlanUninstall(where policy.Where, adapters []Adapter, project bool) (*setup.Plan, error) {
	plan := setup.NewPlan(where.Dirs)
	var paths []string
	for _, adapter := range adapters {
		paths = append(paths, adapter.EntryFile(where, true))
		if !project {
			paths = append(paths, adapter.EntryFile(where, false))
		}
	}
	if !project {
		paths = append(paths, plan.Tracked()...)
	}
	slices.Sort(paths)

	var failures []error
	for _, path := range slices.Compact(paths) {
		failures = append(failures, disconnect(plan, adapters, path))
	}
	return plan, errors.Join(failures...)
}

func disconnect(plan *setup.Plan, adapters []Adapter, path string) error {
	for _, adapter := range adapters {
		if err := adapter.Disconnect(plan, path); err != nil {
			return err
		}
	}
	plan.Untrack(path)
	return nil
}
