package hook

import (
	"cmp"
	"os/exec"
	"slices"

	"picket/internal/agent"
	"picket/internal/base/strictjson"
	"picket/internal/guard"
	"picket/internal/policy"
)

// Prefixed is a dialect whose agent starts each command through Picket.
type Prefixed interface {
	Dialect
	Invoker
	// Obstacle says why a command would not run in Picket's sandbox. It is empty if it would.
	Obstacle(x Exchange) string
	// Command returns the command that a call runs, if it runs one.
	Command(tool string, input any) (command string, inBackground bool)
	// RunsUnseenCommands reports whether a tool can start commands of which no hook is told.
	RunsUnseenCommands(tool string) bool
}

// Executing is a [Prefixed] dialect whose agent sends lines of requests to an executor, which starts its commands.
type Executing interface {
	Prefixed
	// OwnExecutor is the program that does the work behind Picket.
	OwnExecutor() *exec.Cmd
	// Divert takes a line on its way there. If that starts a command which nothing confines, it puts
	// the prefix before the program. Any other line stays as it is.
	Divert(line []byte, prefix []string) ([]byte, error)
}

// Evadable is a [Prefixed] dialect in which the model can choose to start a command without Picket.
type Evadable interface {
	// Evasion tells the model how to make a call that has chosen so. It is empty for any other.
	Evasion(x Exchange) string
}

// Typable is a [Prefixed] dialect whose agent also starts the person's own commands through Picket.
type Typable interface {
	// IsTyped reports whether the person has just typed a command of which no hook was told.
	IsTyped(x Exchange, command string) bool
}

// Warner is a [Prefixed] dialect in which a project's settings can change what confines the commands.
type Warner interface {
	// StartWarning is what the person must hear of that as a session starts. It is usually empty.
	StartWarning(x Exchange) string
}

func (x Exchange) startWarning() *Reply {
	warner, ok := x.dialect.(Warner)
	if !ok || x.Source == "compact" {
		return nil
	}
	if warning := warner.StartWarning(x); warning != "" {
		return &Reply{Message: "Picket: " + warning}
	}
	return nil
}

// Caller is the session that a shell prefix runs in.
type Caller struct {
	Session string   `json:"session"`
	Cwd     string   `json:"cwd"`
	Env     []string `json:"env"`
	Agent   int      `json:"agent"` // its process id
}

// Join returns the caller's session, as an event of it would.
func Join(dialect Prefixed, g *guard.Guard, caller Caller) (Exchange, error) {
	event := Event{Name: BeforeCall, Session: caller.Session, Cwd: caller.Cwd, FromPrefix: true}
	// A command's variables are not quite a hook's, and must not make the session start again.
	if live := g.Live(caller.Session); live != nil {
		return Exchange{Event: event, Env: live.Env(), dialect: dialect, session: live, parent: caller.Agent}, nil
	}
	text, err := strictjson.Marshal(event)
	if err != nil {
		return Exchange{}, err
	}
	x, err := open(dialect, g, agent.HookRequest{Event: string(text), Env: caller.Env, Parent: caller.Agent})
	if err == nil {
		x.FromPrefix = true
		x.confine()
	}
	return x, err
}

// GuardSession is the event's session.
func (x Exchange) GuardSession() *guard.Session { return x.session }

// DecideUnseen judges a command of which no hook was told. The agent shows no dialog for it, so an ask is held.
func (x Exchange) DecideUnseen(use ToolUse) (guard.Decision, error) {
	x.confine()
	request := x.request(use)
	request.Asking = guard.AskHeld
	if x.isTyped(use) {
		request = request.AsTyped()
	}
	return x.session.Decide(request)
}

func (x Exchange) isTyped(use ToolUse) bool {
	typable, ok := x.dialect.(Typable)
	args, _ := use.Input.(map[string]any)
	command, _ := args["command"].(string)
	return ok && typable.IsTyped(x, command)
}

// confine is also for an agent with no prefix, in which a policy that demands the sandbox must stop each command.
func (x Exchange) confine() {
	obstacle := "Picket cannot confine the commands of " + x.dialect.Info().Name
	if prefixed, ok := x.dialect.(Prefixed); ok {
		obstacle = prefixed.Obstacle(x)
	}
	x.session.Confine(obstacle)
}

// decideAndRelease keeps the decision on a command for the prefix.
func (x Exchange) decideAndRelease(request guard.Request) (guard.Decision, error) {
	prefixed, ok := x.dialect.(Prefixed)
	if !ok {
		x.confine()
		return x.session.Decide(request)
	}
	command, _ := prefixed.Command(x.Tool, x.Input)
	if command == "" {
		if refusal := x.refuseUnseenCommands(prefixed); refusal != "" {
			return guard.Decision{Outcome: guard.Block, Reason: refusal}, nil
		}
		return x.session.Decide(request)
	}
	if evadable, ok := x.dialect.(Evadable); ok {
		if advice := evadable.Evasion(x); advice != "" {
			return guard.Decision{Outcome: guard.Block, Reason: advice}, nil
		}
	}
	x.confine()
	decision, err := x.session.Decide(request)
	if err != nil {
		return decision, err
	}
	restored, _ := prefixed.Command(x.Tool, decision.Input)
	x.session.Release(x.ID, cmp.Or(restored, command), decision)
	return decision, nil
}

// refuseUnseenCommands stops a tool that could start commands past a policy that demands the sandbox.
func (x Exchange) refuseUnseenCommands(prefixed Prefixed) string {
	if !prefixed.RunsUnseenCommands(x.Tool) || x.session.Policy().Sandbox.Mode != policy.SandboxAlways {
		return ""
	}
	obstacle := prefixed.Obstacle(x)
	if obstacle == "" {
		return ""
	}
	return "Picket blocked this call, which can start commands. " + NoCommandRuns(obstacle) +
		" Tell the user, who can run `picket doctor`."
}

// NoCommandRuns is the sentence for an obstacle to a policy that demands the sandbox.
func NoCommandRuns(obstacle string) string {
	return `No command runs, since the policy has mode = "always" under [sandbox], and ` + obstacle + "."
}

// dropReleased forgets the decisions on commands that will not start. The agent does not report a no
// in its dialog, so an ask is also forgotten before anything that could start the same command unseen.
func (x Exchange) dropReleased() {
	prefixed, ok := x.dialect.(Prefixed)
	if !ok {
		return
	}
	_, inBackground := prefixed.Command(x.Tool, x.Input)
	switch {
	case x.Name == AfterCall && inBackground:
		x.session.KeepReleased(x.ID)
	case x.Name == BeforeRequest:
		x.session.DropReleased(func(released guard.Released) bool {
			return slices.ContainsFunc(x.Batch, func(use ToolUse) bool { return use.ID == released.Call })
		})
	case x.Name == Prompted, x.Name == BeforeCall && prefixed.RunsUnseenCommands(x.Tool):
		x.session.DropReleased(func(released guard.Released) bool { return released.Decision.Outcome == guard.Ask })
	}
}
