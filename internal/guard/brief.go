package guard

import (
	"picket/internal/base/display"
	"picket/internal/core/label"
	"picket/internal/policy"
)

// Brief is what an agent shows without being asked.
type Brief struct {
	Footer   string   `json:"footer"`
	Warnings []string `json:"warnings,omitempty"` // each to be shown once
	Notices  []string `json:"notices,omitempty"`  // news, which comes only once
	Halt     string   `json:"halt,omitempty"`     // why no model request may be sent
	Appa     bool     `json:"appa,omitzero"`      // an appa.toml applies
}

// Warn adds a warning.
func (b *Brief) Warn(text string) { b.Warnings = append(b.Warnings, display.Line(text)) }

// ShowLabel adds a label to the footer, clipped if it is long.
func (b *Brief) ShowLabel(text string) {
	const maxChars = 40
	b.show(display.Clip(text, maxChars, 1))
}

func (b *Brief) show(text string) { b.Footer += " · " + display.Line(text) }

// Brief sums up the session's state.
func (s *Session) Brief() Brief {
	current := s.Policy()
	brief := briefOn(current)
	brief.Notices = s.PolicyNotices()
	now, err := s.Label()
	if err != nil {
		brief.ShowLabel("label unreadable")
		return brief
	}
	brief.ShowLabel(label.DefaultChain().Describe(now))
	for _, plugin := range s.plugins {
		plugin.Brief(&brief)
	}
	footer, warning := s.placer.Brief(s.situation(current, now))
	if footer != "" {
		brief.show(footer)
	}
	if warning != "" {
		brief.Warn(warning)
	}
	return brief
}

func briefOn(current *policy.Policy) Brief {
	brief := Brief{Footer: "on"}
	if current.FailsToLoad() {
		brief.Footer = "policy broken, asking for every call"
	}
	if err := halted(current); err != nil {
		brief.Footer = "policy broken, sending no request"
		brief.Halt = err.Error()
	}
	for i, file := range current.Files {
		isUsers := i == 0
		switch {
		case isUsers && brief.Halt != "":
			brief.Warn(brief.Halt + ".")
		case file.FailsToLoad():
			brief.Warn(DescribeFault(file))
		case file.State == policy.Untrusted && len(file.Ignored) > 0:
			brief.Warn(file.Path + " applies only where it tightens. Read it, then run `picket trust`.")
		}
	}
	return brief
}
