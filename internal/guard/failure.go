package guard

import (
	"slices"

	"picket/internal/base/display"
	"picket/internal/confine/plan"
	"picket/internal/core/call"
	"picket/internal/core/rule"
	"picket/internal/guard/admit"
	"picket/internal/policy"
	"picket/internal/store"
)

// Failed is a confined command that has likely failed on a limit of the sandbox.
type Failed struct {
	Call    string       `json:"call,omitempty"`
	Command string       `json:"command,omitempty"`
	Failure plan.Failure `json:"failure"`
}

// RecordFailure lets `picket why` explain a command that was allowed, and still did not work.
func (s *Session) RecordFailure(failed Failed) error {
	current := s.Policy()
	scanner, err := s.admission.ScannerFor(current)
	if err != nil {
		return err
	}
	arguments := admit.NewArguments(scanner, map[string]any{"command": failed.Command})
	shown := func(text string) string { return display.Clip(arguments.HideQuoted(text), maxReasonChars, 1) }
	failure := failed.Failure
	entry := store.Entry{
		Kind:    store.KindSandbox,
		Call:    arguments.Name(failed.Call),
		Outcome: store.Failed,
		Sandbox: shown(failure.Profile),
	}
	arguments.Record(&entry, call.Shell{Command: failed.Command})

	cause := store.Cause{Rule: "sandbox", Reason: shown("The sandbox is the likely cause: " + failure.What + ".")}
	if failure.Unseen {
		entry.Outcome = store.FailedUnseen
		cause.Reason = shown("The sandbox may be the cause: " + failure.What + ".")
	}
	if failure.Path != "" {
		cause.Actions = []string{shown("read " + failure.Path)}
	}
	lines := s.linesToLift(current, failure)
	if arguments.HideQuoted(lines) == lines {
		cause.Exception = lines
	}
	entry.Causes = []store.Cause{cause}
	return s.Record(store.Change{Entries: []store.Entry{entry}})
}

// linesToLift is empty if `picket allow` would refuse, or if its lines are there and have not helped.
func (s *Session) linesToLift(current *policy.Policy, failure plan.Failure) string {
	if len(failure.Allow) != 2 {
		return ""
	}
	allowances, err := current.Request(failure.Allow[0], failure.Allow[1], s.env)
	isLacking := func(a rule.Allowance) bool { return !current.Grants(a) }
	if err != nil || !slices.ContainsFunc(allowances, isLacking) {
		return ""
	}
	return current.EditFor(allowances).Lines()
}
