package hook

import (
	"fmt"
	"slices"
	"strings"

	"picket/internal/guard/status"
)

// halt keeps content from the model while no request may be sent. No hook stands
// before every request, so a turn that is under way has its results withheld.
func (x Exchange) halt() *Reply {
	cause := status.Halt(x.session.Policy())
	if cause == nil {
		return nil
	}
	text := fmt.Sprintf("Picket: %v, or switch Picket off with `picket uninstall`.", cause)
	switch x.Name {
	case Prompted:
		return x.dialect.DropPrompt(text)
	case AfterCall:
		return x.dialect.Withhold(x.ToolUse, "[Picket withheld this result, since the user's policy does not load. "+
			"The tool has run. Tell the user, who can run `picket doctor`.]")
	case BeforeRequest:
		return Block(text)
	}
	return nil
}

// withNotices adds what the person has not yet heard about losses, the policy and withheld variables.
func (x Exchange) withNotices(reply *Reply) *Reply {
	isBefore := x.Name == Prompted || x.Name == BeforeCall
	canTell := isBefore || x.Name == AfterCall || x.Name == AfterFailure
	if !canTell || reply != nil && reply.Decision != "" { // a blocked prompt shows only its reason
		return reply
	}
	notices := x.session.UndoNotices()
	if isBefore {
		notices = slices.Concat(notices, x.session.PolicyNotices(), x.session.NewPolicyFaults())
	}
	if x.Name == BeforeCall {
		notices = append(notices, x.session.WithheldNotices()...)
	}
	if len(notices) == 0 {
		return reply
	}
	if reply == nil {
		reply = &Reply{}
	}
	reply.Message = "Picket: " + strings.Join(notices, " ")
	return reply
}
