package hook_test

import (
	"testing"

	"picket/internal/agent/claude"
	"picket/internal/agent/codex"
)

func TestAForkTakesItsOriginsLabelOrTheLowest(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	instruct := object{"command": "touch AGENTS.md"}
	r.want(t, "reading", claude.ID, r.event(t, "WebFetch", object{"url": "https://raw.githubusercontent.com/a"}), "")
	for name, c := range map[string]struct{ id, file, want string }{
		"a branch":          {claude.ID, `{"forkedFrom": {"sessionId": "s"}}`, "ask"},
		"a clean branch":    {claude.ID, `{"forkedFrom": {"sessionId": "clean"}}`, ""},
		"a clean fork":      {codex.ID, `{"payload": {"forked_from_id": "clean"}}`, ""},
		"an unknown origin": {codex.ID, `{}`, "deny"},
	} {
		r.write(t, name, c.file+"\n")
		session := []any{"session_id", name, "transcript_path", r.project + "/" + name}
		start := r.event(t, "", nil, append(session, "hook_event_name", "SessionStart", "source", "fork")...)
		r.want(t, name, c.id, start, "")
		r.want(t, name, c.id, r.event(t, "Bash", instruct, session...), c.want)
	}
}
