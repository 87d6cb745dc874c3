package daemon

import (
	"crypto/rand"
	"fmt"

	"picket/internal/agent/all"
	"picket/internal/agent/hook"
	"picket/internal/confine/hosts"
	"picket/internal/confine/place"
	"picket/internal/confine/plan"
	"picket/internal/guard"
)

// PrefixParams are those of the operation prefix, by which an agent's shell prefix asks about
// a command. With none of the optional pointers set, the command is about to start.
type PrefixParams struct {
	Agent   string      `json:"agent"`
	Caller  hook.Caller `json:"caller"`
	Command string      `json:"command"`
	Holds   string      `json:"holds,omitempty"` // as in [CallParams]
	// ExplainedAt is the socket of the host, for a command whose output only the hook will see.
	ExplainedAt string `json:"explainedAt,omitempty"`

	Call       string            `json:"call,omitempty"`
	HandOff    *place.HandOff    `json:"handoff,omitzero"`
	Connection *hosts.Connection `json:"connection,omitzero"`
	Failure    *plan.Failure     `json:"failure,omitzero"`
	Approved   []string          `json:"approved,omitempty"`
	Held       int               `json:"held,omitzero"`    // how many of its connections were held so far
	Output     *string           `json:"output,omitzero"`  // of an unseen command that has ended
	Printed    *string           `json:"printed,omitzero"` // by a command that is still running
	Result     *string           `json:"result,omitzero"`  // all of its output so far, before a hook is told
}

// PrefixAnswer answers prefix.
type PrefixAnswer struct {
	Decision guard.Decision `json:"decision,omitzero"`
	Call     string         `json:"call,omitempty"`
	Unseen   bool           `json:"unseen,omitzero"` // no hook was told of the command
	Output   *string        `json:"output,omitzero"` // to stand in for the command's

	HoldsSecret bool `json:"holdsSecret,omitzero"` // answers Printed
}

func (c *connection) prefix(params PrefixParams) (PrefixAnswer, error) {
	answer, err := c.answerPrefix(params)
	if confinement := answer.Decision.Confinement; confinement != nil {
		answer.Decision.Confinement = c.abridge(*confinement, params.Holds)
	}
	return answer, err
}

func (c *connection) answerPrefix(params PrefixParams) (PrefixAnswer, error) {
	adapter, err := all.Find[hook.Prefixed](params.Agent)
	if err != nil {
		return PrefixAnswer{}, err
	}
	x, err := hook.Join(adapter, c.server.guard, params.Caller)
	if err != nil {
		return PrefixAnswer{}, err
	}
	use := hook.ToolUse{ID: params.Call, Tool: adapter.ShellTool(), Input: map[string]any{"command": params.Command}}
	switch {
	case params.HandOff != nil || params.Connection != nil:
		return decideInMidCommand(x.GuardSession(), use.Tool, params)
	case params.Failure != nil:
		failed := guard.Failed{Call: params.Call, Command: params.Command, Failure: *params.Failure}
		return PrefixAnswer{}, x.GuardSession().RecordFailure(failed)
	case params.Output != nil:
		use.Response = *params.Output
		return endUnseen(x, use)
	case params.Printed != nil:
		holdsSecret, err := x.HoldsSecret(use, *params.Printed)
		return PrefixAnswer{HoldsSecret: holdsSecret}, err
	case params.Result != nil:
		use.Response = *params.Result
		return maskResult(x, use)
	}
	released, found, err := x.GuardSession().Claim(params.Command)
	isConfined := released.Decision.Confinement != nil
	if isConfined && params.ExplainedAt != "" {
		x.GuardSession().ExplainLater(released.Call, explainerAt(params.ExplainedAt, released.Call))
	}
	if found || err != nil {
		return PrefixAnswer{Decision: released.Decision, Call: released.Call}, err
	}
	use.ID = "unseen-" + rand.Text()
	decision, err := x.DecideUnseen(use)
	return PrefixAnswer{Decision: decision, Call: use.ID, Unseen: true}, err
}

// decideInMidCommand holds what asks, since the agent can show no dialog while a command runs.
func decideInMidCommand(session *guard.Session, tool string, params PrefixParams) (PrefixAnswer, error) {
	var request guard.Request
	var err error
	if params.HandOff != nil {
		request, err = guard.HandOffRequest(params.Call, params.HandOff, params.Approved)
	} else {
		wanted := guard.Connection{Connection: *params.Connection, Command: params.Command, Asked: params.Held}
		request, err = guard.ConnectionRequest(params.Call, wanted, params.Approved)
	}
	if err != nil {
		return PrefixAnswer{}, err
	}
	request.Tool.Name = tool // as the agent's codec knows it
	request.Asking = guard.AskHeld
	decision, err := session.Decide(request)
	return PrefixAnswer{Decision: decision}, err
}

// maskResult leaves a result that must be withheld to the hook.
func maskResult(x hook.Exchange, use hook.ToolUse) (PrefixAnswer, error) {
	result, err := x.Admit(use, "")
	x.GuardSession().Admission().ForgetFiles(use.ID)
	if err != nil || result.Withheld != "" || !result.Changed {
		return PrefixAnswer{}, err
	}
	return PrefixAnswer{Output: new(fmt.Sprint(result.Response))}, nil
}

func endUnseen(x hook.Exchange, use hook.ToolUse) (PrefixAnswer, error) {
	if _, err := x.GuardSession().Done(guard.Result{Call: use.ID, Tool: use.Tool}); err != nil {
		return PrefixAnswer{}, err
	}
	result, err := x.Admit(use, "")
	switch {
	case err != nil:
		return PrefixAnswer{}, err
	case result.Withheld != "":
		return PrefixAnswer{Output: &result.Withheld}, nil
	case result.Changed:
		return PrefixAnswer{Output: new(fmt.Sprint(result.Response))}, nil
	}
	return PrefixAnswer{}, nil
}
