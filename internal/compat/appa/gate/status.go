package gate

import (
	"slices"

	"picket/internal/base/hint"
	"picket/internal/core/label"
	"picket/internal/guard"
)

// Brief adds the appa label to the footer.
func (s *Session) Brief(brief *guard.Brief) {
	for _, variable := range []string{"APPA_HOOK_BIN", "APPA_RUNTIME_URL"} {
		if s.session.Env()[variable] != "" {
			brief.Warn(variable + " has no effect: Picket is its own OpenAPPA runtime.")
		}
	}
	if s.gatedBy() == "" {
		return
	}
	brief.Appa = true
	f, err := s.peekFamily()
	if err != nil {
		brief.ShowLabel("appa: no policy, blocking")
		brief.Warn("OpenAPPA is on and blocks every call: " + hint.Text(err))
		return
	}
	brief.ShowLabel("appa: " + f.policy.Flow.Chain.Describe(s.labelIn(f)))
	for _, warning := range f.warnings() {
		brief.Warn(warning)
	}
}

// Status is the text of /appa, in lines.
func (s *Session) Status() []string {
	gatedBy := s.gatedBy()
	if gatedBy == "" {
		return []string{"OpenAPPA: off (switch it on with /appa on, a .pi/openappa file or APPA_GATE=1)"}
	}
	lines := []string{
		"OpenAPPA: on, by " + gatedBy,
		"  Runtime: Picket's daemon at " + s.families.guard.Dirs.Socket() + ", ok",
	}
	f, err := s.peekFamily()
	if err != nil {
		return append(lines, "  Every call is blocked: "+hint.Text(err))
	}
	lines = append(lines, "  Policy: "+f.policy.Source.Files[0].Path+", as it was when the session opened")
	now := s.labelIn(f)
	rules := f.policy.Flow
	const consequence = "now needs a remedy, or is denied"
	described := guard.DescribeLabel(rules.Chain.Describe(now), f.Lowered, consequence, rules.RuledOut(now))
	for _, line := range slices.Concat(described, f.warnings()) {
		lines = append(lines, "  "+line)
	}
	return lines
}

func (s *Session) labelIn(f *family) label.Label {
	labels := f.Family.Labels()
	if own, known := labels[s.memberID(s.session.ID())]; known {
		return own
	}
	return labels[s.memberID(s.session.Parent())]
}

func (f *family) warnings() []string {
	warnings := slices.Concat(f.Warnings, f.policy.Warnings)
	source := f.policy.Source
	if source.Options.Untrusted && f.policy.ReachesOut() && !f.trusted() {
		const muted = " runs no command and calls no URL, so calls that need one are refused. " +
			"Read it, then run `picket trust`."
		warnings = append(warnings, source.Files[0].Path+muted)
	}
	return warnings
}
