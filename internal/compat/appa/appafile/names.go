package appafile

import (
	"slices"
	"strings"

	"picket/internal/base/hint"
	"picket/internal/compat/appa/flow"
)

// target is a tool that a rule applies to.
type target struct {
	id string
	// arguments renames the rule's arguments for this tool; nil keeps them.
	arguments map[string]string
}

func (t target) argument(name string) (string, error) {
	if renamed, mapped := t.arguments[name]; mapped {
		return renamed, nil
	} else if t.arguments != nil {
		return "", hint.Errorf("the alias for %s does not map the argument %q", t.id, name).
			With("add it to that target's args")
	}
	return name, nil
}

// toolIDs returns the canonical ids that a name covers, aliases included.
func (c *compiler) toolIDs(name string) ([]string, error) {
	id := name
	valid := flow.ValidID(name)
	if !strings.Contains(name, "/") {
		id, valid = flow.CanonicalID(name)
	}
	if id == flow.ControlTool || id == "mcp/"+flow.ControlTool {
		return nil, hint.Errorf("a policy cannot declare the control tool").
			With("remove it: the runtime handles that tool itself")
	}
	if !valid {
		return nil, hint.Errorf("%q is not a tool name", name).
			With("write it as Bash, mcp__server__tool or mcp/server/tool")
	}
	parts := strings.Split(id, "/")
	var namespaces []string
	switch parts[0] {
	case "mcp":
		namespaces = slices.Concat(c.root.ServerAliases[parts[1]], c.root.Aliases.MCP[parts[1]])
	case "host":
		namespaces = c.root.Aliases.Host[parts[1]]
	}
	ids := []string{id}
	for _, namespace := range namespaces {
		alias := parts[0] + "/" + namespace + "/" + parts[2]
		if !flow.ValidID(alias) {
			return nil, hint.Errorf("the alias %q of %s is not a namespace", namespace, parts[1]).
				With("use letters, digits and _ . -, without __")
		}
		addUnique(&ids, alias)
	}
	return ids, nil
}

func (c *compiler) targets(name, server string) ([]target, error) {
	if server != "" {
		if strings.Contains(name, "/") || strings.HasPrefix(name, "mcp__") {
			return nil, hint.Errorf("server goes with a short tool name").
				With("remove server, or write only the tool in name")
		}
		name = "mcp/" + server + "/" + name
	}
	aliases := []aliasTarget{{Name: name}}
	if rest, isAbstract := strings.CutPrefix(name, "tool/"); isAbstract {
		namespace, tool, _ := strings.Cut(rest, "/")
		aliases = nil
		for _, f := range c.files {
			for _, alias := range f.Aliases.Tool[namespace][tool] {
				if alias.Args == nil {
					alias.Args = map[string]string{}
				}
				aliases = append(aliases, alias)
			}
		}
	}
	var targets []target
	for _, alias := range aliases {
		ids, err := c.toolIDs(alias.Name)
		if err != nil {
			return nil, err
		}
		for _, id := range ids {
			targets = append(targets, target{id: id, arguments: alias.Args})
			if alias.Confined {
				c.Flow.Confined[id] = true
			}
		}
	}
	return targets, nil
}
