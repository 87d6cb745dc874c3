package hook

import (
	"cmp"
	"strings"

	"picket/internal/agent"
	"picket/internal/base/hint"
	"picket/internal/policy"
	"picket/internal/policy/wire"
)

// Wired is a dialect whose agent may be sending its model requests to the wire.
type Wired interface {
	// RunningWiring is that of the agent which sent the event. Its base URL is the one in force.
	RunningWiring(x Exchange) agent.Wiring
}

// Start is how the event's agent was started, as far as a hook can tell.
func (x Exchange) Start() agent.Start {
	where := policy.Where{Dirs: x.session.Guard().Dirs, Cwd: x.session.Cwd(), Project: x.Project()}
	return agent.Start{Where: where, Env: x.Env, Args: x.Arguments()}
}

// checkWire stops a turn whose requests would go astray, and tells the wire of a base URL that has changed.
func (x Exchange) checkWire() error {
	dialect, isWired := x.dialect.(Wired)
	g := x.session.Guard()
	beginsTurn := x.Name == SessionStart || x.Name == Prompted
	mustStop := x.Name == BeforeRequest && g.Wire.Fault() != nil
	if !isWired || !beginsTurn && !mustStop {
		return nil
	}
	wiring := dialect.RunningWiring(x)
	link, _, usesWire := wire.Parse(wiring.BaseURL)
	if !usesWire {
		return nil
	}
	outdated := wiring.Outdated(link, wire.Load(g.Dirs))
	if outdated != nil || g.Wire.Fault() != nil {
		if x.Name == SessionStart { // which cannot be stopped
			return nil
		}
		return cmp.Or(outdated, g.Wire.Fault())
	}
	if link.Written {
		return nil
	}
	if !wire.CanCarry(wiring.Upstream) {
		return hint.Errorf("the wire cannot follow the base URL in the environment").With("run `picket init`")
	}
	return x.session.FollowUpstream(link, wiring.Upstream)
}

// WireWillRedact reports whether the wire would make of the event's result what admission has made of it.
func (x Exchange) WireWillRedact(result Admitted) bool {
	original, isText := x.Response.(string)
	admitted, _ := result.Response.(string)
	if !isText || result.Withheld != "" || !x.session.IsOnWire() {
		return false
	}
	return x.session.Admission().FoundByShape(x.request(x.ToolUse).Made(), original, admitted)
}

// StartedWith returns a variable as it was before the agent's settings changed it, if the system shows that.
func (x Exchange) StartedWith(name string) (value string, known bool) {
	pairs := startingEnvironment(x.parent)
	for _, pair := range pairs {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value, true
		}
	}
	return "", pairs != nil
}
