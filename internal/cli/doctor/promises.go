package doctor

import (
	"slices"

	"picket/internal/agent"
	"picket/internal/agent/all"
)

// Kept is how far a promise holds.
type Kept string

// A promise that holds partly has its limits in [Coverage.NotCovered], or in a check.
const (
	Yes    Kept = "yes"
	Partly Kept = "partly"
	No     Kept = "no"
)

// Promises are Picket's five.
type Promises struct {
	Rules     Kept `json:"rules"`
	Admission Kept `json:"admission"`
	Flow      Kept `json:"flow"`
	Sandbox   Kept `json:"sandbox"`
	Egress    Kept `json:"egress"`
}

// Coverage is what holds for one agent, started in this folder.
type Coverage struct {
	Agent      string   `json:"agent"`
	Promises   Promises `json:"promises"`
	NotCovered []string `json:"notCovered"`

	info        agent.Info
	isOnWire    bool
	isInstalled bool // false in a launcher's row
}

// checkAgents probes each agent, and adds its rows of the table.
func (r *Report) checkAgents(trial agent.Trial) {
	for _, adapter := range all.Adapters() {
		checks := adapter.Probe(trial)
		r.Checks = append(r.Checks, checks...)
		wireChecks, isOnWire := checkWire(adapter, trial, checks)
		r.Checks = append(r.Checks, wireChecks...)

		abilities := adapter.Abilities()
		promises := r.promisesOf(abilities, trial.Policy.FailsToLoad())
		if slices.ContainsFunc(checks, func(c Check) bool { return c.Unconfined }) {
			promises.Sandbox = No
		}
		if isOnWire {
			promises.Egress = Partly
		}
		guarded := Coverage{Promises: promises, NotCovered: append(adapter.Gaps(), gapsOf(abilities)...)}
		guarded.isOnWire = isOnWire

		info := adapter.Info()
		row := r.row(info.ID, info, guarded)
		row.isInstalled = row.isGuarded() || agent.Installed(adapter, trial.Where)
		r.Agents = append(r.Agents, row)
		// A launcher is tried only where the agent is not guarded without it.
		if _, ok := r.find(info.Launcher); ok {
			r.Agents = append(r.Agents, r.row(info.Launcher, info, guarded))
		}
	}
}

func (r *Report) find(name string) (Check, bool) {
	i := slices.IndexFunc(r.Checks, func(c Check) bool { return c.Name == name })
	if i < 0 {
		return Check{}, false
	}
	return r.Checks[i], true
}

// row is the guarded one if the checks of that name bear it out.
func (r *Report) row(name string, info agent.Info, guarded Coverage) Coverage {
	if r.kept(name) != No {
		guarded.Agent = name
		guarded.info = info
		return guarded
	}
	row := Coverage{Agent: name, Promises: Promises{No, No, No, No, No}, info: info}
	if check, ok := r.find(name); ok { // without one, the agent is not installed
		row.NotCovered = []string{"Everything: " + check.Detail + "."}
	}
	return row
}

// kept sums up the checks of one name. What was not tried does not hold.
func (r *Report) kept(name string) Kept {
	has := func(status Status) bool {
		return slices.ContainsFunc(r.Checks, func(c Check) bool { return c.Name == name && c.Status == status })
	}
	switch {
	case has(Fail) || !has(OK):
		return No
	case has(Warn):
		return Partly
	}
	return Yes
}

// promisesOf says what holds in an agent that is guarded. Faulty says that a policy file does not load.
func (r *Report) promisesOf(can agent.Abilities, faulty bool) Promises {
	wholeIf := func(complete bool) Kept {
		if complete && !faulty {
			return Yes
		}
		return Partly
	}
	promises := Promises{
		Rules:     wholeIf(can.ShowsEveryCall),
		Admission: wholeIf(can.ReplacesResults == agent.All && can.RewritesInput),
		Flow:      wholeIf(can.ShowsEveryCall && can.ReportsForks),
		Sandbox:   No,
		Egress:    No,
	}
	if can.ReplacesResults == agent.None {
		promises.Admission = No
	}
	if can.Confines {
		promises.Sandbox = r.kept("sandbox")
	}
	if can.SignsRequests {
		promises.Egress = r.kept("egress")
	}
	return promises
}

func gapsOf(can agent.Abilities) []string {
	var gaps []string
	if !can.ReportsForks {
		gaps = append(gaps, "A forked session starts as if it had read nothing.")
	}
	if !can.Confines {
		gaps = append(gaps, "Picket does not confine its commands.")
	}
	if !can.SignsRequests {
		gaps = append(gaps, "Its model requests carry no receipt.")
	}
	return gaps
}
