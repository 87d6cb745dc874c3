package guard

import (
	"time"

	"picket/internal/base/display"
	"picket/internal/core/call"
	"picket/internal/core/label"
	"picket/internal/guard/state"
	"picket/internal/guard/status"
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

// ShowLabel adds a label to the footer, clipped if it is long. A clean one is empty, and adds nothing.
func (b *Brief) ShowLabel(text string) {
	const maxChars = 80
	if text != "" {
		b.show(display.Clip(text, maxChars, 1))
	}
}

func (b *Brief) show(text string) { b.Footer += " · " + display.Line(text) }

// Brief sums up the session's state.
func (s *Session) Brief() Brief {
	current := s.Policy()
	brief := briefOn(current)
	brief.Notices = s.PolicyNotices()
	now, err := s.Label()
	if err != nil {
		brief.ShowLabel("cannot tell what was read")
		return brief
	}
	brief.ShowLabel(now.Plain())
	s.briefOnUndo(&brief)
	for _, plugin := range s.plugins {
		plugin.Brief(&brief)
	}
	sandbox := s.briefOnSandbox(current, now)
	if sandbox.footer != "" {
		brief.show(sandbox.footer)
	}
	if sandbox.warning != "" {
		brief.Warn(sandbox.warning)
	}
	brief.Notices = append(brief.Notices, s.noticesOfWithheld(sandbox.withheld)...)
	return brief
}

// sandboxBrief is kept with what it follows from, since each answer to the agent needs it.
type sandboxBrief struct {
	policy  *policy.Policy
	packs   *packs
	label   label.Label
	expires time.Time // a back end may be installed meanwhile

	footer   string
	warning  string
	withheld []string
}

func (s *Session) briefOnSandbox(current *policy.Policy, now label.Label) *sandboxBrief {
	kept := s.sandboxBrief.Load()
	packs := s.packs.Load()
	hasSameCauses := kept != nil && kept.policy == current && kept.packs == packs
	if hasSameCauses && kept.label.Equal(now) && s.guard.Now().Before(kept.expires) {
		return kept
	}
	at := s.situation(current, now)
	footer, warning := s.placer.Brief(at)
	kept = &sandboxBrief{
		policy:   current,
		packs:    packs,
		label:    now,
		expires:  s.guard.Now().Add(time.Second),
		footer:   footer,
		warning:  warning,
		withheld: s.placer.Withheld(at),
	}
	s.sandboxBrief.Store(kept)
	return kept
}

// Footer is the state of the policy and the labels, in one line. Unlike [Session.Brief], it uses up no notice.
func (s *Session) Footer() (string, error) {
	brief := briefOn(s.Policy())
	if lacks, err := s.LacksOrigin(); err != nil || lacks {
		return brief.Footer, err
	}
	now, err := s.Label()
	brief.ShowLabel(now.Plain())
	for _, plugin := range s.plugins {
		plugin.Brief(&brief)
	}
	return brief.Footer, err
}

func briefOn(current *policy.Policy) Brief {
	brief := Brief{Footer: "on"}
	if current.FailsToLoad() {
		brief.Footer = "policy broken, asking for every call"
	}
	if err := status.Halt(current); err != nil {
		brief.Footer = "policy broken, sending no request"
		brief.Halt = err.Error()
	}
	for i, file := range current.Files {
		isUsers := i == 0
		switch {
		case isUsers && brief.Halt != "":
			brief.Warn(brief.Halt + ".")
		case file.FailsToLoad():
			brief.Warn(status.DescribeFault(file))
		case file.State == policy.Untrusted && len(file.Ignored) > 0:
			brief.Warn(file.Path + " applies only where it tightens. Read it, then run `picket trust`.")
		}
	}
	for _, advice := range current.Advice() {
		brief.Warn(advice + ".")
	}
	return brief
}

// PolicyNotices returns what edits to the policy, or a change of store, have taken away since it was last called.
func (s *Session) PolicyNotices() []string {
	if s.parent != "" {
		return nil // a subagent has no person
	}
	notices := s.history.NewLosses()
	if s.moveUntold.Swap(false) {
		notices = append(notices, movedNotice)
	}
	return notices
}

// NewPolicyFaults describes the files that do not load, once for each edit that leaves them so, and
// once each line that cannot do what it says. It is for an agent that cannot remember what it has shown.
func (s *Session) NewPolicyFaults() (faults []string) {
	for _, file := range s.history.NewFaults() {
		faults = append(faults, status.DescribeFault(file))
	}
	if s.parent != "" {
		return faults // the person has had the advice from the parent
	}
	for _, advice := range s.history.NewAdvice() {
		faults = append(faults, advice+".")
	}
	return faults
}

// Status describes the session for a person. tools are those that the agent
// lists now; rules lists each rule too.
func (s *Session) Status(tools []call.Tool, rules bool) (_ string, err error) {
	report := status.Session{
		Project:   s.project,
		Policy:    s.Policy(),
		Known:     s.known,
		Now:       s.guard.Now(),
		Tools:     tools,
		ListRules: rules,
	}
	if report.Approvals, err = s.approvals(); err != nil {
		return "", err
	}
	if report.Gates, err = s.gateStatus(rules); err != nil {
		return "", err
	}
	packs := s.packs.Load()
	for i, pack := range packs.list {
		report.Packs = append(report.Packs, status.Pack{ID: pack.ID, Rules: packs.sets[i]})
	}
	return report.String(), nil
}

// gateStatus describes the label, the plugins and the sandbox. Those who list the rules get the label's
// own names, which the rules use.
func (s *Session) gateStatus(withNames bool) ([]string, error) {
	now, err := s.Label()
	if err != nil {
		return nil, err
	}
	lines, err := s.describeRead(now)
	if err != nil {
		return nil, err
	}
	current := s.Policy()
	if withNames {
		stored, _, err := state.Labels.Get(s.guard.Store, s.id)
		if err != nil {
			return nil, err
		}
		lines = DescribeLabel(label.DefaultChain().Describe(now), stored.Lowered, "now asks", ruledOut(current, now))
	}
	for _, plugin := range s.plugins {
		lines = append(lines, plugin.Status()...)
	}
	lines = append(lines, s.undoStatus()...)
	return append(lines, s.placer.Status(s.situation(current, now))...), nil
}
