package appa

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"picket/internal/compat/appa/flow"
)

type stepReport struct {
	File    string   `json:"file"`
	Line    int      `json:"line"`
	Tool    string   `json:"tool"`
	Check   string   `json:"check"`
	Got     *string  `json:"got"`
	Offers  []string `json:"offers"`
	Taken   *string  `json:"taken"`
	Outcome string   `json:"outcome"`
	Detail  *string  `json:"detail"`

	note, blockText string
}

func runStep(engine *flow.Engine, s step) stepReport {
	report := stepReport{Line: s.line, Tool: s.tool, Check: cmp.Or(s.expectation(), "observe"), Outcome: mismatch}
	call := s.call()
	var decision flow.Decision
	switch {
	case s.tool != probeTool:
		decision = engine.Propose(call)
	case len(s.arguments) == 1:
		decision = engine.Probe(s.arguments["requires"])
	default:
		decision.Text = probeTool + " takes the one argument requires"
	}
	if decision.Kind != flow.Release && decision.Kind != flow.Deny {
		return report.couldNotRun(decision.Text)
	}
	report.Offers = kinds(decision.Offers)
	report.blockText = decision.Text
	got := cmp.Or(strings.Join(report.Offers, "|"), "deny")
	if decision.Kind == flow.Release {
		got = "allow"
	}
	report.Got = &got
	fitting := slices.IndexFunc(decision.Offers, s.fits)
	hasOffer := fitting >= 0
	decidedAsExpected := len(decision.Offers) == 0 && got == s.expect
	if s.expect == "" {
		report.Outcome = observed
	} else if hasOffer || decidedAsExpected {
		report.Outcome = passed
	}
	runs := hasOffer || decision.Kind == flow.Release
	if s.tool == probeTool || !runs {
		return report
	}
	if hasOffer {
		offer := decision.Offers[fitting]
		report.Taken = new(kind(offer))
		report.note = note(offer)
		if err := take(engine, offer, &call); err != nil {
			return report.couldNotRun(err.Error())
		}
	}
	result := engine.Admit(flow.Result{Tool: call.Tool, Arguments: call.Arguments, Outcome: flow.Success})
	if result.Kind == flow.Withhold {
		return report.couldNotRun(result.Text)
	}
	return report
}

func (s stepReport) couldNotRun(detail string) stepReport {
	s.Outcome = cannotRun
	s.Detail = &detail
	return s
}

// take does what the model would: it takes the offer and proposes the call again.
func take(engine *flow.Engine, offer flow.Offer, call *flow.Call) error {
	decision := engine.Take(fmt.Appendf(nil, `{"offer_id":%q}`, offer.ID), flow.Approved)
	if decision.Kind == flow.Authorize {
		call.Arguments = decision.Arguments
		decision = engine.Propose(*call)
	}
	if decision.Kind != flow.Release {
		return errors.New("the offer did not lead to a release: " + strings.Join(strings.Fields(decision.Text), " "))
	}
	return nil
}

func (s step) fits(offer flow.Offer) bool {
	switch s.expect {
	case "authority":
		return len(offer.Authorities) > 0 && (s.name == "" || slices.Contains(offer.Authorities, s.name))
	case "sanitizer":
		return offer.Sanitizer != "" && (s.name == "" || s.name == offer.Sanitizer)
	case "withhold":
		return offer.Withhold
	}
	return s.expect != "deny" && kind(offer) == "allow"
}

// kind words an offer as an expect line would.
func kind(offer flow.Offer) string {
	switch {
	case len(offer.Authorities) > 0:
		return "authority " + strings.Join(offer.Authorities, "+")
	case offer.Sanitizer != "":
		return "sanitizer " + offer.Sanitizer
	case offer.Withhold:
		return "withhold"
	}
	return "allow"
}

func kinds(offers []flow.Offer) []string {
	var words []string
	for _, offer := range offers {
		words = append(words, kind(offer))
	}
	slices.Sort(words)
	return slices.Compact(words)
}

func note(offer flow.Offer) string {
	switch {
	case len(offer.Authorities) > 0:
		return " (after " + strings.Join(offer.Authorities, " and ") + " approved)"
	case offer.Sanitizer != "":
		return " (after " + offer.Sanitizer + " rewrote it)"
	case offer.Withhold:
		return " (after withholding the result)"
	}
	return " (after accepting the narrowing)"
}
