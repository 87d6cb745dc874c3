package place

import (
	"fmt"
	"strconv"

	"picket/internal/confine/hosts"
	"picket/internal/core/rule"
)

// connecting is the place of a connection that a confined command makes.
const connecting = "connection"

// Connection says what stands against a connection, apart from the rules.
// The filter asks about this machine only for a port that controls something.
func Connection(to hosts.Connection) Placement {
	placement := Placement{Name: connecting}
	if to.Host != hosts.Localhost {
		return placement
	}
	const text = "Port %d of this machine usually controls a program outside the sandbox, " +
		"such as Docker or a debugger. Through it the command could do all that the user can. " +
		"`picket allow port %[1]d` opens it."
	objection := ask("sandbox.port", to.Profile, strconv.Itoa(to.Port), fmt.Sprintf(text, to.Port))
	objection.Covers = fmt.Sprintf("connections to port %d of this machine", to.Port)
	objection.QuietedBy = []rule.Allowance{{Key: rule.KeyPort, Value: strconv.Itoa(to.Port)}}
	placement.Objections = []rule.Objection{objection}
	return placement
}

// Filters reports whether each connection of the session's commands will be judged when it is made, or refused.
func (p *Placer) Filters(at Situation) bool {
	d := p.demandAt(at)
	if d.profiles == nil || d.obstacle != "" {
		return false
	}
	return d.support.Filtering != "" && networkOf(at.Policy, d.profiles, d.support) != open
}
