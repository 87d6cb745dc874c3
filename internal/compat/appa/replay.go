package appa

import (
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/base/display"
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

// Run replays each trace as a session of its own, up to its first bad step.
func (r Replay) Run(traces []Trace) Summary {
	var summary Summary
	for _, trace := range traces {
		verdict := "FAIL"
		switch r.runTrace(trace) {
		case cannotRun:
			summary.CannotRun++
		case mismatch:
			summary.Failed++
		default:
			summary.OK++
			verdict = "ok  "
		}
		if !r.JSON {
			fmt.Fprintf(r.Out, "%s  %s\n", verdict, trace.path)
		}
	}
	if r.JSON {
		r.printJSON(map[string]Summary{"summary": summary})
	} else {
		fmt.Fprintf(r.Out, "%s: %d ok, %d failed, %d could not run\n",
			display.Count(len(traces), "file"), summary.OK, summary.Failed, summary.CannotRun)
	}
	return summary
}

// runTrace returns the outcome of the first bad step, or else passed.
func (r Replay) runTrace(trace Trace) string {
	engine := &flow.Engine{
		Policy:    r.Policy.Flow,
		Externals: consult.StandIn{Client: consult.Client{Config: r.Policy.Externals, Env: r.Env}},
		Family:    flow.NewFamily(r.Policy.Flow, "replay:"+trace.path),
	}
	for _, step := range trace.steps {
		report := runStep(engine, step)
		report.File = trace.path
		r.print(report)
		if report.Outcome == mismatch || report.Outcome == cannotRun {
			return report.Outcome
		}
	}
	return passed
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
