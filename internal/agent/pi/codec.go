package pi

import (
	"picket/internal/agent"
	"picket/internal/core/call"
)

// Codec reads Pi's calls, whose names are those of policies. The zero value is
// for an unknown version, and gives every spelling of a path that one may use.
type Codec struct{ paths pathStyle }

// Decode implements [call.Codec]. An extension's tool is read like the one that
// it replaces, if its arguments fit.
func (c Codec) Decode(use call.Use, origin call.Origin) call.Call {
	use.Tool.BuiltIn = agent.IsKnown(use.Tool.Name) && !use.Tool.Overridden
	return agent.Decode(use, origin, c.paths.resolve)
}

// Encode implements [call.Codec].
func (Codec) Encode(use call.Use, op call.Op) any { return agent.Encode(use, op) }
