// Package doctor finds out what Picket enforces here and now, by trying it.
// Start with [Examine].
package doctor

import (
	"crypto/rand"
	"fmt"
	"math"
	"slices"
	"strings"

	"picket/internal/agent"

	"picket/internal/base/display"
	"picket/internal/base/hint"
	"picket/internal/core/call"
	"picket/internal/core/program"
	"picket/internal/core/rule"
	"picket/internal/guard"
	"picket/internal/guard/status"
	"picket/internal/policy"
	"picket/internal/serve/daemon"
	"picket/internal/store"
)

// Check is one thing that was tried.
type Check = agent.Check

// Status is how a check came out.
type Status = agent.Status

// The statuses.
const (
	OK   = agent.OK
	Warn = agent.Warn
	Fail = agent.Fail
)

// Report is all that was found.
type Report struct {
	OK     bool `json:"ok"`
	Daemon struct {
		daemon.Hello `json:",inline"`
		Socket       string `json:"socket"`
	} `json:"daemon"`
	Files      []File     `json:"files"`
	Checks     []Check    `json:"checks"`
	Agents     []Coverage `json:"agents"`
	NotCovered []string   `json:"notCovered"`

	notices  []string // of edits to the policy, which no session will repeat
	gaps     []string // those of NotCovered that this policy or project opens
	disabled []string // what the policy switches off
}

// File is a policy file. One that does not load is broken, whatever stands in for it.
type File struct {
	policy.File `json:",inline"`
	LastGood    bool `json:"lastGood,omitzero"` // its last good version is in force
}

func reportFiles(files []policy.File) (reported []File) {
	for _, file := range files {
		lastGood := file.State == policy.Stale
		if lastGood {
			file.State = policy.Broken
		}
		reported = append(reported, File{file, lastGood})
	}
	return reported
}

// Examine runs every check. It starts the daemon, and its probes are recorded
// in the journal like any call.
func Examine(where policy.Where) *Report {
	current := policy.Watch(where).Current()
	report := &Report{Files: reportFiles(current.Files), disabled: current.Disabled}
	known := policy.WatchKnown(where.Project, where.Cwd, nil)
	report.NotCovered = status.NotCovered(current, known)
	report.gaps = status.CurrentGaps(current, known)
	report.Daemon.Socket = where.Dirs.Socket()
	report.Checks = []Check{checkPolicy(current), report.checkDaemon(where), checkJournal(where)}
	for _, notice := range report.notices {
		report.Checks = append(report.Checks, Check{Name: "policy change", Status: Warn, Detail: notice})
	}
	report.Checks = append(report.Checks, checkEgress(where, &current.Egress)...)
	report.Checks = append(report.Checks, checkServer(current.Egress.Server)...)
	report.Checks = append(report.Checks, checkSandbox(where, current)...)
	report.Checks = append(report.Checks, checkUndo(where))
	report.checkAgents(agent.Trial{
		Where:         where,
		Policy:        current,
		BlockRecorded: func(session string) error { return blockRecorded(where, session) },
	})
	report.OK = !slices.ContainsFunc(report.Checks, func(c Check) bool { return c.Status == Fail })
	return report
}

func checkPolicy(current *policy.Policy) Check {
	isAbsent := func(f policy.File) bool { return f.State == policy.Absent }
	present := slices.DeleteFunc(slices.Clone(current.Files), isAbsent)
	builtIn := display.Count(len(current.BuiltIn.Rules()), "built-in rule")
	check := Check{
		Name: "policy", Status: OK, More: status.DescribeFiles(present),
		Detail: fmt.Sprintf("%s, and %d of your own", builtIn, len(current.Rules.Rules())),
	}
	if len(current.Disabled) > 0 {
		check.More = append(check.More, "disabled: "+strings.Join(current.Disabled, ", "))
	}
	if slices.ContainsFunc(present, func(f policy.File) bool { return len(f.Ignored) > 0 }) {
		check.Status = Warn
	}
	for _, advice := range current.Advice() {
		check.More = append(check.More, advice)
		check.Status = Warn
	}
	if current.FailsToLoad() {
		check.Status = Fail
		check.Detail = "a file does not load"
	}
	if current.UserFile().State == policy.Broken {
		check.Detail = "your file does not load and has no earlier good version, so no model request is sent"
	}
	return check
}

// IsProbe reports whether a journal entry is a call that [Examine] made.
func IsProbe(entry store.Entry) bool {
	switch entry.Kind {
	case store.KindCall:
		return entry.Tool == agent.ProbeTool || strings.HasPrefix(entry.Session, agent.ProbeSession)
	case store.KindSandbox:
		return strings.HasPrefix(entry.Summary, program.Quote(sandboxProbe()))
	}
	return false
}

func (r *Report) checkDaemon(where policy.Where) Check {
	client, err := daemon.Connect(where.Dirs)
	if err != nil {
		return agent.Failed("daemon", err)
	}
	defer client.Close()
	r.Daemon.Hello = client.Hello
	opening := guard.Opening{
		Agent: "doctor", Session: rand.Text(), Cwd: where.Cwd, PiAgent: where.PiAgent,
		Packs: []policy.Pack{{ID: "doctor", Rules: []policy.PackRule{{Tool: agent.ProbeTool, Verdict: rule.Never}}}},
	}
	if err := client.Do("open", opening, nil); err != nil {
		return agent.Failed("daemon", err)
	}
	r.notices = client.Notices
	var decision guard.Decision
	probe := call.Use{Tool: call.Tool{Name: agent.ProbeTool}, Input: map[string]any{}}
	if err := client.Do("call", probe, &decision); err != nil {
		return agent.Failed("daemon", err)
	}
	if decision.Outcome != guard.Block {
		return agent.Failed("daemon", hint.Errorf("it let a forbidden call through").
			With("run `picket stop`, and install Picket again"))
	}
	if err := blockRecorded(where, opening.Session); err != nil {
		return agent.Failed("daemon", err)
	}
	detail := fmt.Sprintf("process %d blocked a forbidden call and recorded it", client.Hello.PID)
	check := Check{Name: "daemon", Status: OK, Detail: detail}
	if client.Hello.Outdated {
		check.Status = Warn
		check.Detail += ", but it runs another binary than this one"
		check.Hint = "restart `picket serve` from " + client.Binary
	}
	return check
}

// blockRecorded looks in the journal for a session's blocked probe.
func blockRecorded(where policy.Where, session string) error {
	db, err := store.OpenChosen(where.Dirs.State)
	if err != nil {
		return err
	}
	defer db.Close()
	found := false
	err = db.Before(math.MaxInt64, func(entry store.Entry) bool {
		found = entry.Session == session && entry.Tool == agent.ProbeTool && entry.Outcome == string(guard.Block)
		return !found
	})
	if err == nil && !found {
		return hint.Errorf("the journal has no record of the probe").With("run `picket stop`, then this again")
	}
	return err
}

func checkJournal(where policy.Where) Check {
	db, err := store.OpenChosen(where.Dirs.State)
	if err != nil {
		return agent.Failed("journal", err)
	}
	defer db.Close()
	count, err := db.Verify()
	if err != nil {
		return agent.Failed("journal", err)
	}
	return Check{Name: "journal", Status: OK, Detail: "verifies, with " + display.Count(int(count), "entry")}
}
