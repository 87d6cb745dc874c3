package guard

import (
	"fmt"
	"slices"

	"picket/internal/base/display"
	"picket/internal/base/hint"
	"picket/internal/core/label"
)

const maxFooterLabel = 40

// briefLabels adds both labels to the footer.
func (s *Session) briefLabels(brief *Brief) {
	show := func(text string) { brief.Footer += " · " + display.Line(display.Clip(text, maxFooterLabel, 1)) }
	if current, err := s.Label(); err != nil {
		show("label unreadable")
	} else {
		show(label.DefaultChain().Describe(current))
	}
	for _, name := range []string{"APPA_HOOK_BIN", "APPA_RUNTIME_URL"} {
		if s.env[name] != "" {
			brief.Warnings = append(brief.Warnings, name+" has no effect: Picket is its own OpenAPPA runtime.")
		}
	}
	if brief.Appa = s.appaGate() != ""; !brief.Appa {
		return
	}
	family, err := s.peekFamily()
	if err != nil {
		show("appa: no policy, blocking")
		brief.Warnings = append(brief.Warnings, display.Line("OpenAPPA is on and blocks every call: "+hint.Text(err)))
		return
	}
	show("appa: " + family.policy.Flow.Chain.Describe(s.appaLabel(family)))
	for _, warning := range s.appaWarnings(family) {
		brief.Warnings = append(brief.Warnings, display.Line(warning))
	}
}

// labelStatus says what lowered each label, and what that rules out.
func (s *Session) labelStatus() ([]string, error) {
	current, err := s.Label()
	if err != nil {
		return nil, err
	}
	stored, err := s.guard.storedLabel(s.id)
	lines := describeLabel("Label: "+label.DefaultChain().Describe(current), stored.Lowered, "now asks", ruledOut(s.policy.Current(), current))
	return append(lines, s.appaStatus()...), err
}

func describeLabel(heading string, lowered []lowering, consequence string, ruledOut []string) []string {
	lines := []string{heading}
	for _, step := range lowered {
		lines = append(lines, fmt.Sprintf("  lowered to %s by %s", step.To, step.Call))
	}
	if len(ruledOut) > 0 {
		lines = append(lines, fmt.Sprintf("  %s: %s", consequence, listSome(ruledOut)))
	}
	return lines
}

func (s *Session) appaStatus() []string {
	gate := s.appaGate()
	if gate == "" {
		return []string{"OpenAPPA: off (switch it on with /appa on, a .pi/openappa file or APPA_GATE=1)"}
	}
	lines := []string{"OpenAPPA: on, by " + gate, "  Runtime: Picket's daemon at " + s.guard.Dirs.Socket() + ", ok"}
	family, err := s.peekFamily()
	if err != nil {
		return append(lines, "  Every call is blocked: "+hint.Text(err))
	}
	label, policy := s.appaLabel(family), family.policy
	lines = append(lines, "  Policy: "+policy.Source.Files[0].Path+", as it was when the session opened")
	for _, line := range slices.Concat(
		describeLabel("Label: "+policy.Flow.Chain.Describe(label), family.Lowered, "now needs a remedy, or is denied", policy.Flow.RuledOut(label)),
		s.appaWarnings(family),
	) {
		lines = append(lines, "  "+line)
	}
	return lines
}

func (s *Session) appaWarnings(family *familyChange) []string {
	warnings := slices.Concat(family.Warnings, family.policy.Warnings)
	if family.policy.Source.Options.Untrusted && family.policy.ReachesOut() && !family.trusted() {
		warnings = append(warnings, family.policy.Source.Files[0].Path+" runs no command and calls no URL, so calls that need one are refused. Read it, then run `picket trust`.")
	}
	return warnings
}
