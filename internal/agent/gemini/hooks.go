package gemini

import (
	"path/filepath"
	"slices"

	"picket/internal/agent"
	"picket/internal/agent/hook"
	"picket/internal/base/disk"
	"picket/internal/base/hint"
	"picket/internal/guard"
)

// Answer implements [agent.Hooked].
func (a Adapter) Answer(g *guard.Guard, request agent.HookRequest) (any, error) {
	if leavesToLaunch(variablesOf(request.Env)) {
		return nil, nil
	}
	event, err := readEvent(request)
	if err != nil {
		return nil, err
	}
	process := hook.ProcessOf(request.Parent).ID
	restored := restorations{g, event, process}
	if event.Tool == "" {
		if err := restored.takeBack(); err != nil {
			return nil, err
		}
	}
	switch {
	case event.Name == sessionEnd:
		return nil, nil
	case event.Name == beforeAgent && restored.areLoaded():
		const advice = "Picket: the prompt was not sent, since this session was resumed with a secret in an earlier " +
			"call. Its file is clean now, so quit and resume it once more."
		return reply{Decision: "deny", Reason: advice}, nil
	case readsCleanCopy(event):
		return nil, finishWithCopy(event)
	case event.Name == beforeTool && wouldGuessFile(event):
		const advice = "Picket: there is no such file in the working folder. Give its absolute path."
		return reply{Decision: "deny", Reason: advice}, nil
	case event.Name == sessionStart, event.Name == beforeTool && event.Tool == shellTool:
		if err := noteSession(g.Dirs, process, event.Session); err != nil {
			return nil, err
		}
	}
	answer, err := a.answerWithLabel(g, request, event)
	if err != nil {
		return nil, err
	}
	if event.Name == sessionStart {
		return startNotices(g, event, request), nil
	}
	if input := rewrittenInput(answer); input != nil {
		err = restored.note(input)
	}
	return translate(answer), err
}

// answerWithLabel is [hook.Answer], and then lowers the label for a conversation that came from elsewhere.
func (a Adapter) answerWithLabel(g *guard.Guard, request agent.HookRequest, event hook.Event) (any, error) {
	isStranger, err := importsStranger(g, event)
	if err != nil {
		return nil, err
	}
	answer, err := hook.Answer(a, g, request)
	if err != nil || !isStranger && event.Name != beforeAgent {
		return answer, err
	}
	session := g.Live(event.Session)
	switch {
	case session == nil:
		return nil, hint.Errorf("the session was closed in the meantime").With("send the prompt again")
	case isStranger:
		return answer, session.GiveUpOnOrigin()
	}
	return answer, inheritLoaded(session, event)
}

func rewrittenInput(answer any) any {
	if common, ok := answer.(*hook.Reply); ok && common.Specific != nil {
		return common.Specific.Input
	}
	return nil
}

// wouldGuessFile reports whether Gemini CLI would search for the file of an edit, and
// so change another than the one that is judged.
func wouldGuessFile(event hook.Event) bool {
	name := text(event.Input, "file_path")
	changesFile := event.Tool == editTool && text(event.Input, "old_string") != ""
	return changesFile && !filepath.IsAbs(name) && !disk.Exists(within(event.Cwd, name))
}

// Refuse implements [agent.Hooked].
func (a Adapter) Refuse(event string, cause error) any {
	return translate(hook.Refuse(a, event, cause))
}

// Start implements [hook.Dialect].
func (Adapter) Start(x hook.Exchange, _ string) error {
	forgetEndedSessions(x.GuardSession().Guard().Dirs)
	return nil
}

// Attachments implements [hook.Dialect].
func (Adapter) Attachments(x hook.Exchange) []hook.Attachment {
	attached, _ := x.Response.(string)
	if attached == "" {
		return nil
	}
	return []hook.Attachment{{Name: "a file", Text: attached}}
}

// Notes implements [hook.Dialect].
func (Adapter) Notes(x hook.Exchange) []string {
	notes := []string{filepath.Join(runningOf(x).userFolder(), "GEMINI.md")}
	if folder := projectFolderOf(x.Transcript); folder != "" {
		notes = append(notes, filepath.Join(folder, "memory"), filepath.Join(folder, x.Session, "plans"))
	}
	return notes
}

// DropPrompt implements [hook.Dialect].
func (Adapter) DropPrompt(reason string) *hook.Reply { return hook.Block(reason) }

// dialogMode is the mode of an event for which Gemini CLI can show its dialog.
const dialogMode = "dialog"

// dialogTools are those for which a hook's ask always opens the dialog. It does not for
// a tool of a trusted MCP server, nor for one that the person has allowed there before.
var dialogTools = []string{shellTool, readTool, writeTool, editTool, grepTool, fetchTool, "glob", "list_directory"}

// Asking implements [hook.Dialect].
func (Adapter) Asking(event hook.Event) guard.Asking {
	if event.Mode == dialogMode && slices.Contains(dialogTools, event.Tool) {
		return guard.AskDelegated
	}
	return guard.AskHeld
}

// Rewrite implements [hook.Dialect].
func (Adapter) Rewrite(input any) *hook.Reply {
	return &hook.Reply{Specific: &hook.Specific{Input: input}}
}
