package flow

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"picket/internal/core/label"
)

func (e *Engine) causes(s *session, b block) []string {
	why := explain(b.Gaps, e.Policy.Chain, e.checkedLabel(s, b.Contract))
	why = append(why, e.narrowing(s, b.Contract.Delta)...)
	if b.Call.Spawn != NoSpawn {
		why = append(why, "a subagent needs a declaration of how its answer may come back")
	}
	if !e.mayReach(s, s.Label.Meet(b.Contract.Delta)) {
		why = append(why, "that is stricter than your parent takes back")
	}
	return why
}

func (e *Engine) blockText(s *session, b block) string {
	var text strings.Builder
	fmt.Fprintf(&text, "[appa] Blocked: %s cannot run yet.", b.Call.Name)
	section(&text, "Why", e.causes(s, b))
	ways := e.planLines(b.Plans)
	if !slices.ContainsFunc(b.Plans, func(p plan) bool { return p.Input == "" }) {
		ways = append(ways, e.advice(s, b.Gaps)...)
	}
	section(&text, "Continue", ways)
	return text.String()
}

func (e *Engine) heldText(s *session, h held) string {
	var text strings.Builder
	text.WriteString("[appa] The call ran, and its sanitized result is held back.")
	section(&text, "Why", e.narrowing(s, h.Label))
	section(&text, "Continue", e.planLines(h.Plans))
	return text.String()
}

func section(text *strings.Builder, title string, lines []string) {
	if len(lines) > 0 {
		fmt.Fprintf(text, "\n\n%s:\n  - %s", title, strings.Join(lines, "\n  - "))
	}
}

func (e *Engine) narrowing(s *session, delta label.Label) []string {
	var lines []string
	after := s.Label.Meet(delta)
	if after.Trust != s.Label.Trust {
		lines = append(lines, fmt.Sprintf("session trust would fall: %s -> %s",
			e.Policy.Chain.Name(s.Label.Trust), e.Policy.Chain.Name(after.Trust)))
	}
	if !after.Audience.Equal(s.Label.Audience) {
		lines = append(lines, fmt.Sprintf("allowed readers would narrow: %s -> %s",
			s.Label.Audience.Counts(), after.Audience.Counts()))
	}
	return lines
}

func (e *Engine) planLines(plans []plan) []string {
	control := cmp.Or(e.ControlName, hostControlTool)
	lines := make([]string, len(plans))
	for i, p := range plans {
		more := ""
		if p.Returns {
			more = `, label: {"trust"?: <lowest rank you take back>, "audience"?: [<readers>]}`
		}
		if p.Answer == AttestSchema {
			more += ", return_schema: <JSON Schema of an object without free text>"
		}
		lines[i] = fmt.Sprintf("%s:\n    %s(offer_id: %q%s)", p.describe(), control, p.ID, more)
	}
	return lines
}

func (p plan) describe() string {
	var steps []string
	if len(p.Authorities) > 0 {
		steps = append(steps, "ask "+strings.Join(unique(p.Authorities), " and ")+" to approve this call")
	}
	switch {
	case p.Input != "":
		steps = append(steps, "have "+p.Input+" rewrite the arguments")
	case p.Accept:
		steps = append(steps, "accept the narrowing for the rest of the session")
	case p.Output != "":
		steps = append(steps, "take the result as "+p.Output+" rewrites it")
	case p.Withhold:
		steps = append(steps, "run it without seeing the result")
	}
	if p.Answer != "" {
		steps = append(steps, "take the subagent's answer through "+p.Answer)
	} else if p.Returns {
		steps = append(steps, "take the subagent's answer as spoken")
	}
	sentence := strings.Join(steps, ", and ")
	return strings.ToUpper(sentence[:1]) + sentence[1:]
}

// advice names tools that would close a gap which no authority can.
func (e *Engine) advice(s *session, gaps []gap) []string {
	var lines []string
	for _, gap := range gaps {
		if gap.Kind != gapPrior && gap.Kind != label.GapWithin {
			continue
		}
		helps := func(rule *Rule) bool {
			if gap.Kind == gapPrior {
				return slices.Contains(rule.Contract.Effects, gap.Name)
			}
			return e.Policy.Directory.provablyWithin(s.Label.Meet(rule.Contract.Delta).Audience, gap.Audience)
		}
		for _, tool := range slices.Sorted(maps.Keys(e.Policy.Rules)) {
			if slices.ContainsFunc(e.Policy.Rules[tool], helps) {
				lines = append(lines, fmt.Sprintf("Run %s first, then propose this call again.", hostName(tool)))
			}
		}
	}
	return unique(lines)
}

// Question is the whole of a [Review], as plain text.
func (d Decision) Question() string { return fmt.Sprintf("%s %s\n\n%s", d.Tool, d.Arguments, d.Text) }

// reviewText says why a person is asked, or is empty if the plan needs none.
func (e *Engine) reviewText(s *session, b block, p plan) string {
	var gaps []gap
	var hints []string
	for i, name := range p.Authorities {
		if authority := e.Policy.authority(name); authority.Person {
			gaps = append(gaps, b.Gaps[i])
			hints = append(hints, strings.TrimSuffix(name+": "+authority.Hint, ": "))
		}
	}
	if len(gaps) == 0 {
		return ""
	}
	var text strings.Builder
	section(&text, "It needs approval because", explain(gaps, e.Policy.Chain, e.checkedLabel(s, b.Contract)))
	section(&text, "You are asked as", unique(hints))
	return strings.TrimSpace(text.String())
}

func (e *Engine) termsText(t terms) string {
	text := fmt.Sprintf("[appa] Your last message is checked before your parent sees it. "+
		"The parent takes back nothing below trust %s and readers %s.",
		e.Policy.Chain.Name(t.Floor.Trust), t.Floor.Audience.Counts())
	if t.Schema != nil {
		schema, _ := json.Marshal(t.Schema, json.Deterministic(true)) // it was decoded from JSON
		return fmt.Sprintf("%s Answer with one JSON object and nothing else, matching this schema: %s", text, schema)
	}
	if t.Sanitizer != "" {
		return fmt.Sprintf("%s Your answer passes through %s.", text, t.Sanitizer)
	}
	return text
}
