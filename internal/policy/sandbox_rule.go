package policy

import (
	"picket/internal/core/call"
	"picket/internal/core/rule"
)

// compileHold reads a rule's sandbox key. Where the sandbox could not hold the
// rule, the key is a mistake: the person would count on what is not there.
func (l *layer) compileHold(r *rule.Rule, written *string, path ...any) error {
	if written == nil {
		return nil
	}
	if err := l.oneOf(*written, []string{string(rule.HoldAll), string(rule.HoldUntracked)}, path...); err != nil {
		return err
	}
	r.Sandbox = rule.Hold(*written)
	switch {
	case r.Verdict != rule.Ask || r.Contract != nil:
		return l.Errorf(path, `sandbox applies only to a rule with verdict = "ask"`).
			With("remove it; the sandbox holds a never rule in any case")
	case !SandboxCanHold(r):
		return l.Errorf(path, "the sandbox cannot hold this rule").
			With("give it read, write or delete, and no when, args, with, or tool that leaves bash out")
	case r.Sandbox == rule.HoldUntracked && r.Actions.Read == nil:
		return l.Errorf(path, `sandbox = "untracked" applies to the paths under read`).With(`write sandbox = "all"`)
	}
	return nil
}

func (l *layer) compileContents(r *rule.Rule, written *string, path ...any) error {
	if written == nil {
		return nil
	}
	r.Contents = rule.Contents(*written)
	return l.oneOf(*written, []string{string(rule.Dotenv), string(rule.Settings), string(rule.Hosts)}, path...)
}

// SandboxCanHold reports whether a rule names paths, and no condition. The
// kernel knows nothing of a call, so a rule with conditions stays a rule.
func SandboxCanHold(r *rule.Rule) bool {
	named := r.Actions
	if named == nil {
		return false
	}
	namesPaths := named.Read != nil || named.Write != nil || named.Delete != nil
	hasConditions := named.With != 0 || r.When != nil || len(r.Args) > 0
	coversShell := r.Tool.Matches(call.Tool{Name: "bash"}, r.Verdict)
	return namesPaths && coversShell && !hasConditions
}
