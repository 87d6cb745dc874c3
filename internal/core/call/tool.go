package call

import "strings"

// Tool is what the agent knows about the tool that a call names.
type Tool struct {
	Name       string `json:"name"`
	Namespace  string `json:"namespace,omitempty"`
	ReadOnly   bool   `json:"readOnly,omitzero"`   // it declares readOnlyHint
	Overridden bool   `json:"overridden,omitzero"` // an extension registered it, whatever its name
	Unlisted   bool   `json:"unlisted,omitzero"`   // the agent does not list it

	// BuiltIn says that the tool is the agent's own. Only a [Codec] sets it.
	BuiltIn bool `json:"-"`
	// Vetting stands in for ReadOnly in an agent that does not pass a tool's hints on.
	Vetting Vetting `json:"-"`
}

// Vetting is whether an agent runs an MCP tool only on terms that the person set.
type Vetting int

// With the zero value, the tool's hints are known.
const (
	// Vetted is a tool that the person allowed in the agent, that the agent reviews itself, or that is read-only.
	Vetted Vetting = iota + 1
	// Unvetted is one that the agent would run with no review, and without the person's word.
	Unvetted
)

// MCPPrefix starts the name of an MCP server's tool in every agent.
const MCPPrefix = "mcp__"

// Source is where a tool comes from.
type Source int

// The sources.
const (
	MCP Source = iota
	Builtin
	Extension
)

func (s Source) String() string { return [...]string{"mcp", "builtin", "extension"}[s] }

// Source tells which default applies to the tool.
func (t Tool) Source() Source {
	switch {
	case strings.HasPrefix(t.Name, MCPPrefix), strings.HasPrefix(t.Namespace, MCPPrefix):
		return MCP
	case t.BuiltIn:
		return Builtin
	}
	return Extension
}
