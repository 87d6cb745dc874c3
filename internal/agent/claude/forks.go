package claude

import (
	"cmp"
	"slices"
	"time"

	"picket/internal/agent/hook"
	"picket/internal/agent/transcript"
)

// Origins implements [hook.Dialect]. A fork's file starts with copies of its origins' entries. After /branch it
// is there at once. After --fork-session it is written about when the first call is made, so that call waits for it.
func (Adapter) Origins(event hook.Event) []string {
	const patience, pause = 3 * time.Second, 25 * time.Millisecond
	deadline := time.Now().Add(patience)
	for {
		ids, complete := readOrigins(event)
		switch {
		case complete, time.Now().After(deadline):
			return ids
		case event.Name != hook.BeforeCall:
			return nil
		}
		time.Sleep(pause)
	}
}

func readOrigins(event hook.Event) (ids []string, complete bool) {
	branchOf := ""
	for entry := range event.Entries() {
		branchOf = cmp.Or(entry.Text("forkedFrom", "sessionId"), branchOf)
		id := entry.Text("requestSessionId")
		isOrigin := id != "" && id != event.Session
		if isOrigin && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
		complete = complete || holdsCall(entry, event.ID)
	}
	// A --fork-session of a branch copies the branch's marks too, so they are final only at the start.
	if branchOf != "" && event.Name == hook.SessionStart {
		return append(ids, branchOf), true
	}
	return ids, complete
}

func holdsCall(entry transcript.Entry, id string) bool {
	isCall := func(block any) bool { return id != "" && transcript.Member[string](block, "id") == id }
	return slices.ContainsFunc(transcript.Member[[]any](entry.Fields, "message", "content"), isCall)
}
