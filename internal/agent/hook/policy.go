package hook

import (
	"fmt"
	"strings"

	"picket/internal/guard/status"
)

// halt keeps content from the model while no request may be sent. No hook stands
// before every request, so a turn that is under way has its results withheld.
func (x exchange) halt() *Reply {
	cause := status.Halt(x.session.Policy())
	if cause == nil {
		return nil
	}
	text := fmt.Sprintf("Picket: %v, or switch Picket off with `picket uninstall`.", cause)
	switch x.Name {
	case prompted:
		return dropPrompt(x.agent, text)
	case afterCall:
		return withhold(x.agent, x.toolUse, "[Picket withheld this result, since the user's policy does not load. "+
			"The tool has run. Tell the user, who can run `picket doctor`.]")
	case beforeRequest:
		return block(text)
	}
	return nil
}

// withNotices adds what the person has not yet heard about the policy.
func (x exchange) withNotices(reply *Reply) *Reply {
	canTell := x.Name == prompted || x.Name == beforeCall
	if !canTell || reply != nil && reply.Decision != "" { // a blocked prompt shows only its reason
		return reply
	}
	notices := append(x.session.PolicyNotices(), x.session.NewPolicyFaults()...)
	if len(notices) == 0 {
		return reply
	}
	if reply == nil {
		reply = &Reply{}
	}
	reply.Message = "Picket: " + strings.Join(notices, " ")
	return reply
}
