// Package hook is what the agents with command hooks share: it takes an event to
// the guard, and the decision back. Start with [Answer]; [Refuse] answers when that
// cannot. With no objection it says nothing, so that the agent's own prompts still appear.
package hook

import (
	"cmp"
	"fmt"
	"path/filepath"

	"picket/internal/agent"
	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/core/call"
	"picket/internal/guard"
)

// Dialect is where one agent's hooks differ from another's.
type Dialect interface {
	agent.Adapter
	// Start prepares a session. The binary is the picket that the agent ran.
	Start(x Exchange, binary string) error
	// Origins names the sessions that a fork comes from, the nearest last. It is nil until the agent has told.
	Origins(event Event) []string
	// Attachments returns the files that the agent sends along with the prompt.
	Attachments(x Exchange) []Attachment
	// DropPrompt keeps the prompt from the model.
	DropPrompt(reason string) *Reply
	// Asking is how the person can be asked about the event's call.
	Asking(event Event) guard.Asking
	// Vets reports whether the agent runs the event's MCP tool only on terms that the person set.
	Vets(x Exchange) bool
	// Notes returns the folders in which the model keeps its plans, and its memory of this project.
	Notes(x Exchange) []string
	// Rewrite has the call run with other arguments.
	Rewrite(input any) *Reply
	// AdmitResult answers [AfterCall], with the help of [Exchange.Admit].
	AdmitResult(x Exchange) (*Reply, error)
	// Withhold puts a notice in place of a whole result.
	Withhold(use ToolUse, notice string) *Reply
}

// Exchange is one event in its session.
type Exchange struct {
	Event
	Env map[string]string

	dialect Dialect
	session *guard.Session
	parent  int // the process that ran the hook
}

// Home is the user's home folder.
func (x Exchange) Home() string { return x.session.Guard().Dirs.User }

// Project is the root of the session's project.
func (x Exchange) Project() string { return x.session.Project() }

// Answer is [agent.Hooked.Answer] for a dialect. The reply is a [*Reply].
func Answer(dialect Dialect, g *guard.Guard, request agent.HookRequest) (any, error) {
	if request.StatusLine {
		return statusLine(g, request)
	}
	x, err := open(dialect, g, request)
	if err != nil {
		return nil, err
	}
	reply, err := x.answer(request.Binary)
	if err != nil {
		return nil, err
	}
	return orNil(x.withNotices(reply)), nil
}

func open(dialect Dialect, g *guard.Guard, request agent.HookRequest) (Exchange, error) {
	event, err := eventOf(dialect, request)
	if err != nil {
		return Exchange{}, err
	}
	if !filepath.IsAbs(event.Cwd) {
		return Exchange{}, hint.Errorf("the event's cwd %q is not an absolute path", event.Cwd).
			With("send the full path")
	}
	env := home.Variables(request.Env)
	opening := guard.Opening{
		Agent:   dialect.Info().ID,
		Session: event.Session,
		Cwd:     event.Cwd,
		PiAgent: g.Dirs.PiAgent(func(name string) string { return env[name] }),
		Env:     env,
		Folders: append(addedFolders(dialect, agentArguments(request.Parent)), event.Folders...),
		Forked:  event.StartsFork || event.Name == SessionStart && event.Source == "fork",
	}
	restarted := event.Name == SessionStart && event.Source == "resume"
	session, err := g.Resume(opening, agent.ForGuard(dialect), restarted)
	if err != nil {
		return Exchange{}, err
	}
	x := Exchange{Event: event, Env: env, dialect: dialect, session: session, parent: request.Parent}
	x.session, err = x.joinOrigin(opening)
	return x, err
}

func (x Exchange) answer(binary string) (*Reply, error) {
	shown, err := x.endCall()
	if err != nil {
		return nil, err
	}
	x.dropReleased()
	if err := x.checkWire(); err != nil {
		return nil, err
	}
	if refusal := x.halt(); refusal != nil {
		return refusal, nil
	}
	if shown.Text != nil {
		return x.showInstead(*shown.Text)
	}
	switch x.Name {
	case SessionStart:
		x.session.StartCheckpoint()
		x.startLookup()
		return x.startWarning(), x.dialect.Start(x, binary)
	case Prompted:
		x.session.Prompted()
		if err := x.session.EndTurn(); err != nil {
			return nil, err
		}
		return x.admitPrompt()
	case BeforeCall:
		return x.decide()
	case AfterCall:
		return x.dialect.AdmitResult(x)
	case BeforeRequest:
		return x.admitBatch()
	case AfterFailure, "PermissionRequest", "PermissionDenied":
		return nil, nil
	}
	if x.Tool != "" {
		return nil, hint.Errorf("the event %q holds a call, and Picket does not know it", x.Name).
			With("upgrade Picket, and run `picket init`")
	}
	return nil, nil
}

func (x Exchange) request(use ToolUse) guard.Request {
	sent := call.Use{ID: use.ID, Tool: call.Tool{Name: use.Tool}, Input: use.Input}
	return guard.Request{Use: sent, Cwd: cmp.Or(x.CallFolder, x.Cwd), Env: x.Env}
}

func (x Exchange) decide() (*Reply, error) {
	if x.Tool == "" {
		return nil, hint.Errorf("the event has no tool_name").With("send the event as the agent does")
	}
	request := x.request(x.ToolUse)
	request.Asking = x.dialect.Asking(x.Event)
	if request.Asking == guard.AskDelegated && x.session.IsWatched() {
		request.Asking = guard.AskHeld // the agent's dialog reports no answer
	}
	request.Notes = func() []string { return x.dialect.Notes(x) }
	if agent.IsMCP(request.Tool) {
		vetting, isSettled := x.vetting()
		if !isSettled {
			return deny("Picket is still asking the MCP server which of its tools are read-only, so this call " +
				"did not run. Nothing is wrong with it: make the same call again."), nil
		}
		request.Tool.Vetting = vetting
	}
	decision, err := x.decideAndRelease(request)
	switch {
	case err != nil:
		return nil, err
	case decision.Outcome == guard.Ask:
		question := decision.Question.Title + "\n" + decision.Question.Text
		ask := Specific{Event: BeforeCall, Permission: "ask", Reason: question, Input: decision.Input}
		return &Reply{Specific: &ask}, nil
	case decision.Outcome != guard.Run:
		return deny(decision.Reason), nil
	case decision.Input != nil:
		return x.dialect.Rewrite(decision.Input), nil
	}
	return nil, nil
}

// Refuse is [agent.Hooked.Refuse] for a dialect.
func Refuse(dialect Dialect, text string, cause error) any {
	event, err := eventOf(dialect, agent.HookRequest{Event: text})
	if err != nil {
		return nil
	}
	why := hint.Text(cause)
	switch event.Name {
	case BeforeCall:
		return deny(fmt.Sprintf("Picket could not judge this call, so it did not run: %s. "+
			"Tell the user, who can run `picket doctor`, or `picket uninstall` to switch Picket off.", why))
	case AfterCall:
		notice := fmt.Sprintf("[Picket withheld this result, since it could not be scanned: %s. "+
			"The tool has run.]", why)
		return dialect.Withhold(event.ToolUse, notice)
	case Prompted:
		return dialect.DropPrompt(fmt.Sprintf("Picket could not admit this prompt, so it was not sent: %s. "+
			"`picket uninstall` switches Picket off.", why))
	case BeforeRequest:
		return Block(fmt.Sprintf("Picket could not admit the results, so they were not sent: %s.", why))
	}
	return nil
}
