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
}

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
