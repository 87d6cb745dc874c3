package daemon

import (
	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/compat/appa/gate"
	"picket/internal/guard"
)

// plugins are the gates that the daemon adds to the guard's own.
func plugins() []guard.OpenPlugin { return []guard.OpenPlugin{gate.Plugin(gate.Options{})} }

type appaParams struct {
	On *bool `json:"on"`
}

// dispatchAppa performs the operations that only an appa.toml needs.
func (c *connection) dispatchAppa(op string, params jsontext.Value) (any, error) {
	appa, _ := guard.PluginOf[*gate.Session](c.session) // it is among the plugins
	switch op {
	case "remedy":
		return with(params, appa.Remedy)
	case "turn":
		c.session.Prompted()
		return done{}, appa.EndTurn()
	}
	return with(params, func(p appaParams) (string, error) { return appa.Command(p.On) })
}
