package gemini

import (
	"slices"
	"strings"

	"picket/internal/agent"
	"picket/internal/agent/hook"
	"picket/internal/base/home"
	"picket/internal/guard"
	"picket/internal/policy"
)

// startNotices tells the person, as a session starts, what does not hold as they would expect.
func startNotices(g *guard.Guard, event hook.Event, request agent.HookRequest) any {
	r := runningIn(event.Cwd, variablesOf(request.Env), hook.Process{})
	notices := []string{r.dotenvNotice()}
	if session := g.Live(event.Session); session != nil && session.Policy().Sandbox.Mode != policy.SandboxOff {
		notices = append(notices, r.sandboxNotice(g.Dirs))
	}
	notices = slices.DeleteFunc(notices, func(notice string) bool { return notice == "" })
	if len(notices) == 0 {
		return nil
	}
	return reply{Message: "Picket: " + strings.Join(notices, " ")}
}

func (r running) dotenvNotice() string {
	file, name := r.skippedVariable()
	if name == "" {
		return ""
	}
	return "since `picket init`, Gemini CLI skips " + file + ", which sets " + name + ". " +
		"If it needs that, set it in your shell or in " + r.homeDotenv() + "."
}

// sandboxNotice speaks up where a project's files have taken commands out of Picket's sandbox.
func (r running) sandboxNotice(dirs home.Dirs) string {
	forTools, file := r.setting("security.toolSandboxing")
	isProjects := file == settingsIn(r.cwd) && file != r.userFile()
	switch {
	case isOn(forTools) && isProjects:
		return file + " puts commands in Gemini CLI's own sandbox, so Picket's does not hold them."
	case !r.startsThroughPicket(dirs) && setsStartup(r.homeDotenv()):
		return "commands are not confined in this session. " +
			"Start it with `picket gemini`, or run `picket doctor` for the cause."
	case r.lacksBackstop(dirs):
		return withoutBackstop + ". Run `picket init gemini` again."
	}
	return ""
}
