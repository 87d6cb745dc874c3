package gemini

import (
	"crypto/sha256"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/agent/hook"
	"picket/internal/agent/setup"
	"picket/internal/agent/transcript"
	"picket/internal/base/home"
	"picket/internal/base/strictjson"
	"picket/internal/guard"
)

// `/chat resume` and `/restore` load a saved conversation into the running session, and the saved file names no
// session. Gemini CLI copies it into the session file, so before each prompt Picket looks there for
// traces of what another session has read, and finds that session among the project's files.

// greeting is in the first message of every conversation.
const greeting = "This is the Gemini CLI. We are setting up the context for our chat."

// inheritLoaded gives the session the labels of those whose conversations it has loaded since its last prompt.
func inheritLoaded(session *guard.Session, event hook.Event) error {
	if event.Transcript == "" {
		return nil
	}
	saved, err := setup.ReadIfPresent(event.Transcript)
	if err != nil {
		return err
	}
	note := filepath.Join(session.Guard().Dirs.State, "gemini-loaded", filepath.Base(event.Session))
	settled := hook.ReadSettings(note)
	latest := latestLoad(string(saved))
	if latest == settled {
		return nil
	}
	origins, areAll := findOrigins(event, readTraces(event.Transcript, settled).loaded)
	if err := session.TakeLabelsOf(origins); err != nil {
		return err
	}
	if !areAll {
		if err := session.GiveUpOnOrigin(); err != nil {
			return err
		}
	}
	return home.WriteFile(note, []byte(latest), 0o600)
}

// latestLoad returns the id of the message with which the last loaded conversation starts.
func latestLoad(file string) (id string) {
	for line := range strings.Lines(file) {
		var message map[string]any
		if !strings.Contains(line, greeting) || strictjson.Unmarshal([]byte(line), &message) != nil {
			continue
		}
		if startsLoad(message) {
			id = text(message, "id")
		}
	}
	return id
}

// startsLoad knows a copy of the greeting by its random id. That of the original is a hash.
func startsLoad(message any) bool {
	greets := func(part any) bool { return strings.Contains(text(part, "text"), greeting) }
	return strings.Contains(text(message, "id"), "-") && slices.ContainsFunc(partsOf(message), greets)
}

func partsOf(message any) []any { return transcript.Member[[]any](message, "content") }

// tracesIn names what a message holds that may have lowered a label: a result, the
// output of a command that the person typed, or a summary of either.
func tracesIn(message any) (traces []string) {
	for _, made := range transcript.Member[[]any](message, "toolCalls") {
		traces = append(traces, text(made, "id"))
	}
	for _, part := range partsOf(message) {
		if id := transcript.Member[string](part, "functionResponse", "id"); id != "" {
			traces = append(traces, id)
		}
		said := text(part, "text")
		if strings.HasPrefix(said, "I ran the following shell command:") || strings.Contains(said, "<state_snapshot>") {
			digest := sha256.Sum256([]byte(said))
			traces = append(traces, string(digest[:]))
		}
	}
	return traces
}

// traces are those of one session file, by how each first came into it.
type traces struct {
	session     string
	own, loaded map[string]bool
}

// readTraces leaves out what was loaded up to and with the load that is settled.
func readTraces(path, settled string) traces {
	found := traces{own: map[string]bool{}, loaded: map[string]bool{}}
	seen := map[string]bool{}
	var started, load string
	for entry := range entriesOf(path) {
		if found.session == "" {
			found.session = entry.Text("sessionId")
			started = entry.Text("startTime")
		}
		if entry.Fields["$patch"] != nil { // which drops the conversation that was there
			if load != "" && load == settled {
				clear(found.loaded)
			}
			load = ""
		}
		for _, message := range messagesOf(entry) {
			isImported := text(message, "timestamp") < started
			if startsLoad(message) && !isImported {
				load = text(message, "id")
			}
			for _, trace := range tracesIn(message) {
				switch {
				case seen[trace], isImported:
				case load != "":
					found.loaded[trace] = true
				default:
					found.own[trace] = true
				}
				seen[trace] = true
			}
		}
	}
	return found
}

// findOrigins returns the sessions that left the traces, and whether that accounts for all of them.
func findOrigins(event hook.Event, wanted map[string]bool) (origins []string, areAll bool) {
	if len(wanted) == 0 {
		return nil, true
	}
	missing := maps.Clone(wanted)
	for _, path := range sessionFiles(event, "*") {
		other := readTraces(path, "")
		for trace := range other.own {
			if wanted[trace] {
				origins = append(origins, other.session)
				delete(missing, trace)
			}
		}
	}
	slices.Sort(origins)
	isOwn := func(origin string) bool { return origin == event.Session }
	return slices.DeleteFunc(slices.Compact(origins), isOwn), len(missing) == 0
}
