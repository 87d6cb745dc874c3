package guard

import (
	"os"
	"slices"

	"picket/internal/confine/place"
	"picket/internal/core/action"
	"picket/internal/core/call"
	"picket/internal/core/rule"
	"picket/internal/core/scan"
	"picket/internal/core/shell"
	"picket/internal/guard/state"
	"picket/internal/policy"
	"picket/internal/policy/dotenv"
	"picket/internal/store"
)

// markDotenv gives each read of a dotenv file in the project the trait masked or loaded, if it has earned one.
func (c *Case) markDotenv(scanner *scan.Scanner) {
	var exposure *shell.Exposure
	for i := range c.Actions {
		a := &c.Actions[i]
		if a.Kind != action.Read || !dotenv.Names(a) {
			continue
		}
		if a.Traits&(action.Unresolved|action.Remote) != 0 || !a.Target.Resolver.InProject(a.Target.Real) {
			continue
		}
		if exposure == nil {
			exposure = new(c.exposure())
		}
		switch {
		case exposure.Loaded[i]:
			a.Traits |= action.Loaded
		case exposure.Shown[i] && c.session.admission.MaskDotenv(scanner, c.Request.ID, a):
			a.Traits |= action.Masked
		}
	}
}

// exposure counts as shown only what goes to a result that will be replaced.
func (c *Case) exposure() (exposure shell.Exposure) {
	if c.Tool.Source() != call.Builtin {
		return exposure
	}
	switch op := c.Op.(type) {
	case call.Read, call.Search:
		exposure.Shown = map[int]bool{}
		for i := range c.Actions {
			exposure.Shown[i] = true
		}
	case call.Shell:
		exposure = shell.Expose(op.Command, c.Actions)
	}
	if !c.resultIsReplaced(exposure) {
		exposure.Shown = nil
	}
	return exposure
}

func (c *Case) resultIsReplaced(exposure shell.Exposure) bool {
	input, _ := c.Request.Input.(map[string]any)
	goesElsewhere := c.Request.Parent != "" || input["run_in_background"] == true
	if goesElsewhere || input["-o"] == true { // a search that shows only what matched
		return false
	}
	_, isCommand := c.Op.(call.Shell)
	adapter := c.session.adapter
	if adapter.ReplacesAll || !isCommand {
		return adapter.ReplacesAll || adapter.ReplacesSome
	}
	return adapter.ReplacesSome && exposure.Single && !slices.ContainsFunc(c.Actions, mayFailAfterOutput)
}

// mayFailAfterOutput takes an action of a pipeline that only shows files.
func mayFailAfterOutput(a action.Action) bool {
	if a.Kind != action.Read {
		return len(a.Argv) > 0 && a.Argv[0] == "diff" || slices.Contains(a.Argv, "--no-index")
	}
	if info, err := os.Stat(a.Target.Real); err != nil || !info.Mode().IsRegular() {
		return true
	}
	file, err := os.Open(a.Target.Real)
	return err != nil || file.Close() != nil
}

// dotenvConsent is what the person has said of confined programs and the project's dotenv files.
type dotenvConsent struct {
	*Case
	refusal *state.Approval // to be recorded with the call
}

// Files implements [place.Consent].
func (d *dotenvConsent) Files() (paths []string) {
	for path := range d.session.known.DotenvFiles() {
		paths = append(paths, path)
	}
	return paths
}

// Reply implements [place.Consent]. A no is kept among the approvals, so that revoking them asks afresh.
func (d *dotenvConsent) Reply(objection rule.Objection) place.Reply {
	approvals, err := d.session.approvals()
	if err != nil {
		return place.Refused
	}
	alone := *d.Case
	alone.Ruling = rule.Ruling{Verdict: rule.Allow}.With(objection)
	refusedScope := "refused " + alone.scope()
	refusedBefore := slices.ContainsFunc(approvals, func(a state.Approval) bool { return a.Scope == refusedScope })
	answer := d.Request.Answer
	switch {
	case alone.coveredBy(approvals):
		return place.Granted
	case d.Declined() && answer.Question == alone.questionID() && answer.Choice != aborted:
		d.Request.Answer = nil // the no is to the files, not to the command
		const covers = state.CoversNothing + "the project's dotenv files stay hidden"
		d.refusal = &state.Approval{Scope: refusedScope, Covers: covers, Granted: d.session.guard.Now()}
		return place.Refused
	case refusedBefore || d.Request.Asking != AskInDialog:
		return place.Refused
	}
	return place.Unasked
}

// stage is an [Opinion.Stage].
func (d *dotenvConsent) stage(_ *store.Entry, change *store.Change) error {
	if d.refusal == nil {
		return nil
	}
	approvals, err := d.session.approvals()
	kept := state.Approvals.Put(d.session.id, append(approvals, *d.refusal), d.refusal.Granted)
	change.States = append(change.States, kept)
	return err
}

// scannerFor spares a person's own command the search for dotenv files, if it is too short to hold a known value.
func (s *Session) scannerFor(current *policy.Policy, request Request) (*scan.Scanner, error) {
	input, _ := request.Input.(map[string]any)
	command, isText := input["command"].(string)
	if request.Direct != nil && isText && !scan.MayHoldKnown(command) {
		return s.guard.Scanners.For(current)
	}
	return s.admission.ScannerFor(current)
}
