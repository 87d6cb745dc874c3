package appa

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/compat/appa/appafile"
	"picket/internal/compat/appa/consult"
	"picket/internal/compat/appa/flow"
)

// Replay runs traces against a policy. No tool runs: every authority approves
// and every sanitizer returns its input, while annotators and audience sources
// are really asked.
type Replay struct {
	Policy  *appafile.Policy
	Env     []string
	Out     io.Writer
	Verbose bool
	JSON    bool
}

// Summary counts trace files by how they ended.
type Summary struct {
	OK        int `json:"ok"`
	Failed    int `json:"failed"`
	CannotRun int `json:"cannot_run"`
}

const (
	passed    = "passed"
	observed  = "observed"
	mismatch  = "mismatch"
	cannotRun = "cannot_run"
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

// Run replays each trace as a session of its own, up to its first bad step.
func (r Replay) Run(traces []Trace) Summary {
	var summary Summary
	for _, trace := range traces {
		engine := &flow.Engine{
			Policy: r.Policy.Flow, Externals: consult.StandIn{Client: consult.Client{Config: r.Policy.Externals, Env: r.Env}},
			Family: flow.NewFamily(r.Policy.Flow, "replay:"+trace.path),
		}
		verdict, count := "ok  ", &summary.OK
		for _, step := range trace.steps {
			report := runStep(engine, step)
			report.File = trace.path
			r.print(report)
			if report.Outcome == mismatch || report.Outcome == cannotRun {
				if verdict, count = "FAIL", &summary.Failed; report.Outcome == cannotRun {
					count = &summary.CannotRun
				}
				break
			}
		}
		*count++
		if !r.JSON {
			fmt.Fprintf(r.Out, "%s  %s\n", verdict, trace.path)
		}
	}
	files := "files"
	if len(traces) == 1 {
		files = "file"
	}
	if r.JSON {
		r.printJSON(map[string]Summary{"summary": summary})
	} else {
		fmt.Fprintf(r.Out, "%d %s: %d ok, %d failed, %d could not run\n", len(traces), files, summary.OK, summary.Failed, summary.CannotRun)
	}
	return summary
}

func (r Replay) printJSON(value any) {
	line, _ := json.Marshal(value, jsontext.AllowInvalidUTF8(true)) // strings and numbers only
	fmt.Fprintf(r.Out, "%s\n", line)
}

func (r Replay) print(s stepReport) {
	switch {
	case r.JSON:
		r.printJSON(s)
	case s.Outcome == cannotRun:
		fmt.Fprintf(r.Out, "%s:%d: %s: cannot run: %s\n", s.File, s.Line, s.Tool, *s.Detail)
	case s.Outcome == mismatch:
		fmt.Fprintf(r.Out, "%s:%d: %s: got %s, want %s\n", s.File, s.Line, s.Tool, *s.Got, s.Check)
		for line := range strings.Lines(s.blockText) {
			fmt.Fprintf(r.Out, "    %s\n", strings.TrimSuffix(line, "\n"))
		}
	case s.Outcome == observed:
		fmt.Fprintf(r.Out, "obs   %s:%d %s got %s%s\n", s.File, s.Line, s.Tool, *s.Got, s.note)
	case r.Verbose:
		fmt.Fprintf(r.Out, "ok    %s:%d %s %s%s\n", s.File, s.Line, s.Tool, s.Check, s.note)
	}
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
		report.Outcome, report.Detail = cannotRun, &decision.Text
		return report
	}
	report.Offers, report.blockText = kinds(decision.Offers), decision.Text
	got := cmp.Or(strings.Join(report.Offers, "|"), "deny")
	if decision.Kind == flow.Release {
		got = "allow"
	}
	report.Got = &got
	fitting := slices.IndexFunc(decision.Offers, s.fits)
	if s.expect == "" {
		report.Outcome = observed
	} else if fitting >= 0 || len(decision.Offers) == 0 && got == s.expect {
		report.Outcome = passed
	}
	if s.tool == probeTool || fitting < 0 && decision.Kind != flow.Release {
		return report
	}
	if fitting >= 0 {
		offer := decision.Offers[fitting]
		report.Taken, report.note = new(kind(offer)), note(offer)
		if err := take(engine, offer, &call); err != nil {
			report.Outcome, report.Detail = cannotRun, new(err.Error())
			return report
		}
	}
	if result := engine.Admit(flow.Result{Tool: call.Tool, Arguments: call.Arguments, Outcome: flow.Success}); result.Kind == flow.Withhold {
		report.Outcome, report.Detail = cannotRun, &result.Text
	}
	return report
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
