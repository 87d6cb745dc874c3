package appa

import (
	"fmt"
	"maps"

	"picket/internal/compat/appa/flow"
)

type object = map[string]any

func (in hookInput) output(r reply) (object, error) {
	isCall := in.Name == "PreToolUse"
	var value string
	if r.Value != nil {
		value = *r.Value
	}
	switch {
	case isCall && r.Decision == flow.Release:
		return in.permission("allow", "appa: the call is released"), nil
	case isCall && r.Decision == flow.PassControl:
		return in.permission("allow", "appa: the runtime's own control tool"), nil
	case isCall && r.Decision == flow.Deny:
		return in.permission("deny", r.Feedback), nil
	case isCall:
	case r.Decision == flow.Ack:
		return object{}, nil
	case r.Decision == flow.Withhold:
		return in.withholding(r.Reason), nil
	case in.hasRun() && (r.Decision == flow.Replace || r.Decision == flow.Deliver):
		return in.replacement(r.Output + value), nil
	case in.Name == "SubagentStop" && r.Decision == flow.Return:
		const instruction = "[appa] Only the text below may go to your parent. " +
			"Answer with exactly this and nothing else:\n\n"
		return block(instruction + value), nil
	case !in.hasRun() && r.Decision == flow.Context:
		return in.specific(object{"additionalContext": r.Text}), nil
	}
	return nil, fmt.Errorf("the runtime answered %s with %.32q", in.Name, r.Decision)
}

func (in hookInput) specific(fields object) object {
	fields["hookEventName"] = in.Name
	return object{"hookSpecificOutput": fields}
}

func (in hookInput) permission(decision, reason string) object {
	return in.specific(object{"permissionDecision": decision, "permissionDecisionReason": reason})
}

func block(reason string) object { return object{"decision": "block", "reason": reason} }

func (in hookInput) withholding(reason string) object {
	output := in.replacement("[appa] the tool result was withheld: " + reason)
	maps.Copy(output, block(reason))
	return output
}
