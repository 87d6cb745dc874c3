package guard

import (
	"slices"
	"strings"

	"picket/internal/base/display"
	"picket/internal/confine/place"
	"picket/internal/confine/plan"
	"picket/internal/core/action"
	"picket/internal/core/call"
	"picket/internal/core/rule"
	"picket/internal/core/shell"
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
	lines := s.linesToLift(current, failed)
	if arguments.HideQuoted(lines) == lines {
		cause.Exception = lines
	}
	entry.Causes = []store.Cause{cause}
	return s.Record(store.Change{Entries: []store.Entry{entry}})
}

// linesToLift is empty if `picket allow` would refuse, or if its lines are there and have not helped.
func (s *Session) linesToLift(current *policy.Policy, failed Failed) string {
	allowances, err := s.allowancesToLift(current, failed)
	isLacking := func(a rule.Allowance) bool { return !current.Grants(a) }
	if err != nil || !slices.ContainsFunc(allowances, isLacking) {
		return ""
	}
	return current.EditFor(allowances).Lines()
}

func (s *Session) allowancesToLift(current *policy.Policy, failed Failed) ([]rule.Allowance, error) {
	failure := failed.Failure
	switch {
	case len(failure.Allow) == 2:
		return current.Request(failure.Allow[0], failure.Allow[1], s.env)
	case failure.NewFile != "":
		return s.requestFile(current, failure.NewFile)
	case failure.Unseen:
		return s.requestWritesOf(current, failed.Command)
	}
	return nil, nil
}

// requestFile is for a path that `picket allow write` may take for a folder, since it does not exist yet.
func (s *Session) requestFile(current *policy.Policy, path string) ([]rule.Allowance, error) {
	allowances, err := current.Request(rule.KeyWrite, path, s.env)
	for i := range allowances {
		allowances[i].Value = strings.TrimSuffix(allowances[i].Value, "/**")
	}
	return allowances, err
}

// requestWritesOf goes by what a command visibly writes outside the project, where its errors were not seen.
func (s *Session) requestWritesOf(current *policy.Policy, command string) (all []rule.Allowance, err error) {
	actions := shell.Analyze(call.Shell{Command: command}, s.surroundings(current, s.cwd, s.env))
	for i := range actions {
		a := &actions[i]
		isCertain := a.Specific() && a.Traits&(action.Guessed|action.Remote) == 0
		writesOutside := a.Kind == action.Write && a.Traits.Has(action.Outside)
		if !isCertain || !writesOutside {
			continue
		}
		var allowances []rule.Allowance
		if a.Traits.Has(action.Recursive) || place.MakesFolder(a, actions) {
			allowances, err = current.Request(rule.KeyWrite, a.Path+"/", s.env)
		} else {
			allowances, err = s.requestFile(current, a.Path)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, allowances...)
	}
	return all, nil
}
