package hook

import (
	"picket/internal/agent"
	"picket/internal/base/strictjson"
	"picket/internal/guard"
)

// statusLine opens no session, since its command may have another environment than the hooks.
func statusLine(g *guard.Guard, request agent.HookRequest) (string, error) {
	var status struct {
		Session string `json:"session_id"`
	}
	if err := strictjson.Unmarshal([]byte(request.Event), &status); err != nil {
		return "", err
	}
	session := g.Live(status.Session)
	if session == nil {
		return "waiting for a prompt", nil
	}
	return session.Footer()
}
