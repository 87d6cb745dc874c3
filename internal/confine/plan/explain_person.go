package plan

import (
	"strings"

	"picket/internal/base/display"
	"picket/internal/core/program"
)

// ExplainToPerson is [Plan.Explain] for a failed command that a person ran. It is empty if the sandbox seems blameless.
func (p *Plan) ExplainToPerson(tail []byte) string {
	found := p.findCause(strings.TrimSpace(string(tail)), true)
	if found.what == "" {
		return ""
	}
	note := "the sandbox (profile " + p.Name + ") is the likely cause of the error: " + found.what + "."
	if found.allow != nil {
		note += " `picket allow " + program.Quote(found.allow) + "` allows it."
	} else {
		note += " `picket why` says more."
	}
	return display.Line(note)
}

// DescribeLimits is for a failed command whose output was not seen.
func (p *Plan) DescribeLimits() string {
	return display.Line("in case it matters, the command ran in the sandbox (profile " + p.Name + "): " +
		p.listLimits() + ". `picket allow --help` shows how to lift a limit.")
}

func (p *Plan) listLimits() string {
	limits := []string{writesOnly}
	if !p.Writes(p.Project) {
		limits[0] = "it may write only to $TMPDIR"
	}
	if p.Closed {
		limits = append(limits, "the network is closed")
	}
	limits = append(limits, "credentials are hidden")
	if p.Withheld != nil {
		limits = append(limits, "it does not get "+listSome(p.Withheld))
	}
	return strings.Join(limits, "; ")
}
