package hook

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"time"

	"picket/internal/agent"
	"picket/internal/agent/setup"
	"picket/internal/base/display"
	"picket/internal/base/hint"
	"picket/internal/base/strictjson"
	"picket/internal/policy"
)

// Handler blocks the event if the hook fails. Its timeout, in seconds, is longer than
// all of the hook's own waits, so that Picket's message is the one shown.
func Handler() setup.Handler { return setup.Handler{Type: "command", Timeout: 60, OnFailure: "block"} }

// Probe reads an agent's settings, and runs the command that they name. It starts no agent.
type Probe struct {
	Adapter agent.Adapter
	Hooks   setup.Hooks
	// Spelling holds the fields in which a [Translator]'s event for a command differs.
	Spelling map[string]any
	// Runs looks for a reason for the agent to skip the hooks in a file.
	Runs func(where policy.Where, path string, hooks []setup.Registration, project bool) error
}

// Checks is [agent.Adapter.Probe].
func (p Probe) Checks(where policy.Where) []agent.Check {
	info := p.Adapter.Info()
	for _, project := range []bool{false, true} {
		path := p.Adapter.EntryFile(where, project)
		hooks, err := p.Hooks.Registrations(path)
		if err == nil && hooks == nil {
			continue
		}
		if err == nil {
			err = p.try(where, path, hooks, project)
		}
		if err != nil {
			return []agent.Check{agent.Failed(info.ID, err)}
		}
		detail := fmt.Sprintf("the hook in %s refused a forbidden call; %s itself was not started", path, info.Name)
		return []agent.Check{{Name: info.ID, Status: agent.OK, Detail: detail}}
	}
	if !agent.Installed(p.Adapter, where) {
		return nil
	}
	return []agent.Check{{
		Name:   info.ID,
		Status: agent.Warn,
		Detail: info.Name + " is not guarded here",
		Hint:   "run `picket init " + info.ID + "`",
	}}
}

func (p Probe) try(where policy.Where, path string, hooks []setup.Registration, project bool) error {
	repair := "run `picket init " + p.Hooks.Agent + "`"
	if project {
		repair = "run `picket init " + p.Hooks.Agent + " --project`"
	}
	own, err := p.Hooks.Command()
	if err != nil {
		return err
	}
	// A project's file may have come with a clone, so no other program that it names is run.
	command := hooks[0].Command
	if project && command != own {
		return hint.Errorf("the hook in %s is not this Picket", path).With("%s", repair)
	}
	for _, event := range p.Hooks.Events {
		serves := func(r setup.Registration) bool { return r.Event == event && r.Intact && r.Command == command }
		if !slices.ContainsFunc(hooks, serves) {
			return hint.Errorf("the %s hook in %s is missing or was edited", event, path).With("%s", repair)
		}
	}
	if err := p.Runs(where, path, hooks, project); err != nil {
		return err
	}
	if err := p.refusesForbiddenCall(where, command); err != nil {
		return hint.Errorf("%w", err).With("%s", repair)
	}
	return nil
}

func (p Probe) refusesForbiddenCall(where policy.Where, command string) error {
	fields := map[string]any{
		"hook_event_name": BeforeCall, "session_id": agent.ProbeSession + rand.Text(), "cwd": where.Cwd,
		"tool_name": "Bash", "tool_input": map[string]any{"command": "picket trust"},
	}
	maps.Copy(fields, p.Spelling)
	event, err := strictjson.Marshal(fields)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), agent.ProbeTimeout)
	defer cancel()
	probe := exec.CommandContext(ctx, "/bin/sh", "-c", command)
	probe.Stdin = strings.NewReader(string(event))
	probe.WaitDelay = time.Second
	output, _ := probe.CombinedOutput() // only the answer counts
	said := strings.TrimSpace(string(output))
	if !strings.Contains(said, `":"deny"`) || !strings.Contains(said, "Picket blocked") {
		return fmt.Errorf("%s did not refuse `picket trust` by a rule: %q", command, display.Clip(said, 500, 5))
	}
	return nil
}
