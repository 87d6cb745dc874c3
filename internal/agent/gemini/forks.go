package gemini

import (
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"

	"picket/internal/agent/hook"
	"picket/internal/agent/transcript"
	"picket/internal/guard"
)

// No event says that a session continues another's conversation. This file finds that out for a session that
// has got a new id, and checkpoints.go for one that loads a conversation under the id that it has.

// shortID is as much of a session's id as the name of its file holds.
func shortID(session string) string { return session[:min(len(session), 8)] }

// stableSession undoes the change of id with which Gemini CLI falls back on another model. The file stays the same.
func stableSession(event hook.Event) string {
	if event.Transcript == "" || strings.HasSuffix(event.Transcript, shortID(event.Session)+".jsonl") {
		return event.Session
	}
	if saved := sessionIn(event.Transcript); saved != "" {
		return saved
	}
	return event.Session
}

func entriesOf(path string) iter.Seq[transcript.Entry] {
	return hook.Event{Transcript: path}.Entries()
}

// sessionIn returns the id of the session that a file holds.
func sessionIn(path string) string {
	for header := range entriesOf(path) {
		return header.Text("sessionId")
	}
	return ""
}

// sessionFiles lists those of the event's project whose names match, without those of subagents.
func sessionFiles(event hook.Event, pattern string) (paths []string) {
	project := projectFolderOf(event.Transcript)
	if project == "" {
		return nil
	}
	names, _ := fs.Glob(os.DirFS(project), "chats/session-"+pattern) // a bad pattern matches nothing
	for _, name := range names {
		paths = append(paths, filepath.Join(project, name))
	}
	return paths
}

// importedFile returns the file from which --session-file made the session, if it did.
// At the start, the event may name another file than the one that says so.
func importedFile(event hook.Event) string {
	for _, path := range sessionFiles(event, "*-"+shortID(event.Session)+".jsonl") {
		for entry := range entriesOf(path) {
			source, isImport := strings.CutPrefix(entry.Text("content"), "Imported session from ")
			if isImport && entry.Text("type") == "info" {
				return within(event.Cwd, source)
			}
			if entry.Line > 1 { // only the header comes before that note
				break
			}
		}
	}
	return ""
}

func startsImport(event hook.Event) bool {
	return event.Name == sessionStart && event.Source == "resume" && importedFile(event) != ""
}

// Origins implements [hook.Dialect].
func (Adapter) Origins(event hook.Event) []string {
	if origin := sessionIn(importedFile(event)); origin != "" {
		return []string{origin}
	}
	return nil
}

// importsStranger reports whether a new session starts from one that Picket never saw, such as another person's.
func importsStranger(g *guard.Guard, event hook.Event) (bool, error) {
	if !startsImport(event) {
		return false, nil
	}
	if isOld, err := g.HasOpened(event.Session); err != nil || isOld {
		return false, err
	}
	isKnown, err := g.HasOpened(sessionIn(importedFile(event)))
	return !isKnown, err
}
