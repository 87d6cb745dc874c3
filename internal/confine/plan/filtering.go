package plan

import "picket/internal/confine/profile"

// Filtering ties a command to the supervisor that judges its connections.
type Filtering struct {
	How profile.Filtering `json:"how"`
	// Ticket tells the supervisor whose connections they are. The command never sees it.
	Ticket string `json:"ticket"`
	// Proxy is the address and port at which a closed network is to have its proxy.
	Proxy string `json:"proxy,omitzero"`
	// Env replaces variables. An empty value removes one.
	Env map[string]string `json:"env,omitempty"`
}

func (p *Plan) setFilterVariables() {
	if !p.Filtered() || p.Command.Filtering == nil {
		return
	}
	for name, value := range p.Command.Filtering.Env {
		p.Env[name] = value
		if value == "" {
			delete(p.Env, name)
		}
	}
}

func (p *Plan) hasOnlyProxy() bool {
	return p.Filtered() && p.Command.Filtering != nil && p.Command.Filtering.How == profile.FilterByProxy
}
