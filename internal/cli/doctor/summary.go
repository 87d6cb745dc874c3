package doctor

import (
	"fmt"
	"slices"
	"strings"

	"picket/internal/base/display"
)

// Summary is the short form of a report. It leaves out what passed and the fixed caveats, but nothing that is off.
type Summary struct {
	State  string  // one sentence
	ToDo   []Check // failures, then warnings
	Agents []Line  // those that are installed
	Parts  []Line  // what the agents share
}

// Line says how one agent or part stands.
type Line struct{ Name, State string }

// Summary sums the report up.
func (r *Report) Summary() Summary {
	summary := Summary{State: r.state(), ToDo: r.toDo(), Parts: r.parts()}
	for _, row := range r.installed() {
		summary.Agents = append(summary.Agents, Line{row.info.Name, r.describeAgent(row)})
	}
	return summary
}

// installed leaves out the launchers' rows too.
func (r *Report) installed() []Coverage {
	return slices.DeleteFunc(slices.Clone(r.Agents), func(row Coverage) bool { return !row.isInstalled })
}

func (r *Report) rowOf(name string) (Coverage, bool) {
	i := slices.IndexFunc(r.Agents, func(row Coverage) bool { return row.Agent == name })
	if i < 0 {
		return Coverage{}, false
	}
	return r.Agents[i], true
}

func (c Coverage) isGuarded() bool { return c.Promises.Rules != No }

func (r *Report) state() string {
	failsForAll := func(check Check) bool {
		_, isAgents := r.rowOf(check.Name)
		return check.Status == Fail && !isAgents
	}
	if slices.ContainsFunc(r.Checks, failsForAll) {
		return "Picket needs repair in this folder."
	}
	var guarded, unguarded []string
	for _, row := range r.installed() {
		if row.isGuarded() {
			guarded = append(guarded, row.info.Name)
		} else {
			unguarded = append(unguarded, row.info.Name)
		}
	}
	switch {
	case guarded == nil && unguarded == nil:
		return "Picket works, but it found no agent to guard."
	case guarded == nil:
		return "Picket guards no agent in this folder yet."
	case unguarded == nil:
		return fmt.Sprintf("Picket guards %s in this folder.", display.Join(guarded, "and"))
	}
	return fmt.Sprintf("Picket guards %s in this folder, but not %s.",
		display.Join(guarded, "and"), display.Join(unguarded, "or"))
}

func (r *Report) toDo() []Check {
	var failures, warnings []Check
	for _, check := range r.Checks {
		row, isAgents := r.rowOf(check.Name)
		isAboutAbsentAgent := isAgents && !row.isInstalled && check.Name == row.info.ID
		switch {
		case check.Status == Fail:
			failures = append(failures, check)
		case check.Status == Warn && !isAboutAbsentAgent:
			warnings = append(warnings, check)
		}
	}
	return append(failures, warnings...)
}

func (r *Report) describeAgent(row Coverage) string {
	if row.isGuarded() {
		return describePromises(row.Promises, row.isOnWire)
	}
	if launched, ok := r.rowOf(row.info.Launcher); ok && launched.isGuarded() {
		return "guarded only when you start it with `" + row.info.Launcher + "`"
	}
	return "not guarded"
}

func describePromises(kept Promises, isOnWire bool) string {
	text := "guarded"
	if kept.Rules != Yes || kept.Flow != Yes {
		text = "mostly guarded"
	}
	switch kept.Sandbox {
	case Yes:
		text += ", in the sandbox"
	case Partly:
		text += ", in a weaker sandbox"
	case No:
		text += ", without Picket's sandbox"
	}
	if isOnWire {
		return text + "; requests are redacted"
	}
	switch kept.Admission {
	case Partly:
		text += "; some text is not scanned"
	case No:
		text += "; secrets are not kept out"
	case Yes:
	}
	return text
}

// parts leaves a check that did not pass to [Summary.ToDo].
func (r *Report) parts() []Line {
	var lines []Line
	add := func(title, name string) {
		if check, ok := r.find(name); ok && check.Status == OK {
			lines = append(lines, Line{title, check.Detail})
		}
	}
	add("Rules", "policy")
	if len(r.disabled) > 0 {
		lines = append(lines, Line{"Switched off", strings.Join(r.disabled, ", ")})
	}
	for _, gap := range r.gaps {
		lines = append(lines, Line{"Not covered", gap})
	}
	add("Variables", variablesCheck)
	add("Undo", "undo")
	lines = append(lines, Line{"Egress", r.describeEgress()})
	add("Server", "server")
	return lines
}

func (r *Report) describeEgress() string {
	var served []string
	for _, row := range r.Agents {
		if row.Promises.Egress != No {
			served = append(served, row.info.Name)
		}
	}
	if served == nil {
		return "not in use, so model requests go straight to the provider"
	}
	return "checks the model requests of " + display.Join(served, "and")
}
