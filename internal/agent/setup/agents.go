package setup

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/agent/hook"
	"picket/internal/base/hint"
	"picket/internal/policy"
)

// Agent is one that Picket can guard.
type Agent struct{ ID, Name, Program string }

// Pi is the id of the agent that has an extension, and no hooks.
const Pi = "pi"

// Agents lists them all.
func Agents() []Agent {
	return []Agent{{Pi, "Pi", "pi"}, {hook.ClaudeCode, "Claude Code", "claude"}, {hook.Codex, "Codex", "codex"}}
}

// Installed also counts an agent that only an editor starts, by its folder.
func (a Agent) Installed(where policy.Where) bool {
	folder := where.PiAgent
	if a.ID != Pi {
		folder = AgentFolder(where, a.ID)
	}
	_, notOnPath := exec.LookPath(a.Program)
	_, noFolder := os.Stat(folder)
	return notOnPath == nil || noFolder == nil
}

// PlanInit plans to guard every session of the named agents, or those of this
// project. With no name it takes the agents that are installed.
func PlanInit(where policy.Where, ids []string, project bool) (*Plan, error) {
	plan := &Plan{dirs: where.Dirs}
	for _, agent := range Agents() {
		if !slices.Contains(ids, agent.ID) && (len(ids) > 0 || !agent.Installed(where)) {
			continue
		}
		var err error
		switch agent.ID {
		case Pi:
			err = plan.connectPi(where, project)
		case hook.Codex:
			err = plan.connectCodex(where, project)
		default: // Claude Code runs a command once, however many of its files name it
			err = plan.connectHook(HookFile(where, agent.ID, project), agent.ID)
			plan.Notes = append(plan.Notes, "Claude Code is connected. Start it again if it is running.")
		}
		if err != nil {
			return nil, err
		}
	}
	if plan.Notes == nil {
		return nil, hint.Errorf("found no agent: none of pi, claude and codex is on PATH").With("name one, as in `picket init claude-code`")
	}
	return plan, nil
}

// connectCodex leaves one registration, since Codex would run both the user's
// and a project's, and only one of them could spend an approval.
func (p *Plan) connectCodex(where policy.Where, project bool) error {
	user, own := HookFile(where, hook.Codex, false), HookFile(where, hook.Codex, true)
	if everywhere, _ := Registrations(user, hook.Codex); project && everywhere != nil {
		p.Notes = append(p.Notes, "Codex is already connected for every project, in "+user+".")
		return nil
	}
	p.Notes = append(p.Notes, "Codex is not guarded until you trust the hooks: start it, and review them in /hooks. It skips an untrusted hook with no warning.")
	if project {
		return p.connectHook(own, hook.Codex)
	}
	for _, path := range connected(p.dirs) {
		if filepath.Base(path) == "hooks.json" && filepath.Base(filepath.Dir(path)) == ".codex" && path != user && path != filepath.Join(where.Dirs.User, ".codex", "hooks.json") {
			if err := p.disconnectHook(path); err != nil {
				return err
			}
			p.disconnects = append(p.disconnects, path)
		}
	}
	return p.connectHook(user, hook.Codex)
}

// PlanUninstall plans to undo every init, or only this project's. The policy and
// the journal stay. With an error, the plan still covers the other files.
func PlanUninstall(where policy.Where, project bool) (*Plan, error) {
	filesOf := func(project bool) []string {
		return []string{piLoader(where, project), HookFile(where, hook.ClaudeCode, project), HookFile(where, hook.Codex, project)}
	}
	paths := filesOf(true)
	if !project {
		paths = slices.Concat(paths, filesOf(false), connected(where.Dirs))
	}
	slices.Sort(paths)
	plan := &Plan{dirs: where.Dirs}
	var failures []error
	for _, path := range slices.Compact(paths) {
		disconnect := plan.disconnectHook
		if strings.Contains(path, "\t") {
			continue
		} else if filepath.Ext(path) == ".ts" {
			disconnect = plan.disconnectPi
		}
		if err := disconnect(path); err != nil {
			failures = append(failures, err)
		} else {
			plan.disconnects = append(plan.disconnects, path)
		}
	}
	return plan, errors.Join(failures...)
}
