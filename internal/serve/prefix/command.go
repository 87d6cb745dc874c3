package prefix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"sync"
	"syscall"

	"picket/internal/agent/hook"
	"picket/internal/base/home"
	"picket/internal/confine/handoff"
	"picket/internal/confine/handoff/shim"
	"picket/internal/confine/hosts"
	"picket/internal/confine/place"
	"picket/internal/confine/plan"
	"picket/internal/confine/runner"
	"picket/internal/core/rule"
	"picket/internal/guard"
	"picket/internal/serve/daemon"
)

// command is one that the agent has started.
type command struct {
	hook.Invocation
	host   *host
	caller hook.Caller
	input  *os.File
	env    map[string]string
	output *os.File
	call   string

	interrupts chan struct{}

	mutex    sync.Mutex // one question is judged at a time
	approved []string
	held     int // how many of its connections were held for `picket approve`
}

func (h *host) serve(conn *net.UnixConn) {
	defer conn.Close()
	request, files, err := handoff.Receive(conn)
	for _, file := range files {
		defer file.Close()
	}
	if err == nil && len(request.Args) == 0 {
		err = errors.New("the request holds no command")
	}
	if err != nil {
		_, _ = conn.Write(refusal(err).Encode()) // the client takes no reply as a refusal
		return
	}
	if request.Name == daemon.ExplainRequest {
		_, _ = conn.Write(h.explain(request).Encode())
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	c := h.newCommand(request, files)
	c.interrupts = make(chan struct{}, 1)
	go func() {
		awaitClient(conn, c.interrupts)
		cancel()
	}()
	reply, err := c.run(ctx, conn)
	if err != nil {
		reply = refusal(err)
	}
	_, _ = conn.Write(reply.Encode())
}

func (h *host) newCommand(request shim.Request, files []*os.File) *command {
	c := &command{host: h, env: home.Variables(request.Env), output: files[syscall.Stdout]}
	c.Invocation = h.adapter.Invocation(hook.Started{Args: request.Args, Env: c.env, Agent: h.agent, Dirs: h.dirs})
	c.caller = hook.Caller{Session: c.Session, Cwd: request.Dir, Env: request.Env, Agent: h.agent}
	if c.ReadsInput {
		c.input = files[syscall.Stdin]
	}
	return c
}

func (c *command) run(ctx context.Context, client net.Conn) (shim.Reply, error) {
	var start daemon.PrefixParams
	if c.isExplainedLater() {
		start.ExplainedAt = c.host.socket
	}
	answer, err := c.ask(start)
	if err != nil {
		return shim.Reply{}, err
	}
	decision := answer.Decision
	if decision.Outcome != guard.Run {
		return shim.Reply{Status: shim.Refused, Message: decision.Reason}, nil
	}
	c.call = answer.Call
	c.approved = decision.Approved
	if decision.Confinement == nil {
		return c.leaveToClient(ctx, client, answer.Unseen)
	}
	exit, err := c.confine(ctx, decision.Confinement)
	if err == nil && answer.Unseen {
		err = c.admitOutput()
	}
	switch {
	case err != nil:
		return shim.Reply{}, err
	case exit.Status != 0 && c.AfterFailure != nil:
		return shim.Reply{Data: c.AfterFailure(exit.Status, c.host.binary)}, nil
	}
	return shim.Reply{Status: exit.Status}, nil
}

// leaveToClient has a command run as it would without a prefix. It waits only for one whose output no hook will see.
func (c *command) leaveToClient(ctx context.Context, client net.Conn, isUnseen bool) (shim.Reply, error) {
	reply := shim.Reply{Data: c.Plain, Inside: isUnseen}
	if !isUnseen {
		return reply, nil
	}
	if _, err := client.Write(reply.Encode()); err != nil {
		return shim.Reply{}, err
	}
	<-ctx.Done()
	return shim.Reply{}, c.admitOutput()
}

func (c *command) confine(ctx context.Context, confinement *place.Confinement) (runner.Exit, error) {
	keeper, err := c.host.keeper(confinement.Backend)
	if err != nil {
		return runner.Exit{}, err
	}
	confined := &runner.Command{
		Argv:    c.Confined,
		Dir:     c.caller.Cwd,
		Env:     c.env,
		Profile: *confinement.Profile,
	}
	c.protectOutput(&confined.Profile)
	judges := runner.Judges{HandOff: c.judgeHandOff, Connection: c.judgeConnection, Failure: c.recordFailure}
	judges.Interrupts = c.interrupts
	output, finish := c.openOutput()
	exit, err := keeper.Run(ctx, confined, judges, c.input, output)
	finish()
	if exit.Note != "" {
		fmt.Fprintf(c.output, "\n%s\n", exit.Note)
	}
	if err == nil && c.isExplainedLater() {
		explain := func(output string) (string, error) { return keeper.Explain(exit, output, judges) }
		c.host.keepUnexplained(unexplained{call: c.call, explain: explain})
	}
	if c.AwaitReading != nil && c.hasTerminal() {
		c.AwaitReading()
	}
	return exit, err
}

func (c *command) ask(params daemon.PrefixParams) (daemon.PrefixAnswer, error) {
	params.Caller = c.caller
	params.Agent = c.host.adapter.Info().ID
	params.Command = c.Command
	params.Call = c.call
	return c.host.ask(params)
}

func (c *command) judgeHandOff(_ context.Context, question handoff.Question) error {
	_, err := c.judge(daemon.PrefixParams{HandOff: (*place.HandOff)(&question)})
	return err
}

func (c *command) judgeConnection(_ context.Context, to hosts.Connection) (hosts.Grant, error) {
	decision, err := c.judge(daemon.PrefixParams{Connection: &to})
	return hosts.Grant{Reach: decision.Reach}, err
}

func (c *command) recordFailure(failure plan.Failure) {
	_, _ = c.ask(daemon.PrefixParams{Failure: &failure}) // the command's note says the same
}

// judge returns an error unless the outcome is to run.
func (c *command) judge(params daemon.PrefixParams) (guard.Decision, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	params.Approved = c.approved
	params.Held = c.held
	answer, err := c.ask(params)
	if err != nil {
		return guard.Decision{}, fmt.Errorf("it was refused, since Picket could not judge it: %w", err)
	}
	decision := answer.Decision
	if decision.Outcome == guard.Run {
		c.approved = slices.Compact(slices.Sorted(slices.Values(append(c.approved, decision.Approved...))))
		return decision, nil
	}
	if params.Connection != nil && decision.Verdict == rule.Ask {
		c.held++
	}
	return guard.Decision{}, errors.New(cmp.Or(decision.Reason, "it was refused"))
}
