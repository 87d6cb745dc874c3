package claude

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"picket/internal/agent/hook"
	"picket/internal/base/strictjson"
)

// A command that the person types with ! reaches the prefix just as a skill's does. But Claude Code
// adds only what is typed to its history of prompts, at about the moment that it starts the command.

var _ hook.Typable = Adapter{}

// IsTyped implements [hook.Typable].
func (Adapter) IsTyped(x hook.Exchange, command string) bool {
	const (
		patience  = 400 * time.Millisecond
		lookEvery = 20 * time.Millisecond
	)
	if x.Env["CLAUDE_CODE_ENTRYPOINT"] != "cli" { // there is no terminal to type in
		return false
	}
	history := filepath.Join(userFolder(x), "history.jsonl")
	for start := time.Now(); time.Since(start) < patience; time.Sleep(lookEvery) {
		latest := latestPrompt(history, x.Session)
		if latest.runs(command, x.GuardSession().Guard().Now()) {
			return true
		}
	}
	return false
}

type typedPrompt struct {
	Text    string `json:"display"`
	Session string `json:"sessionId"`
	Time    int64  `json:"timestamp"` // in milliseconds
}

func (p typedPrompt) runs(command string, now time.Time) bool {
	const recent = 30 * time.Second
	typed, isCommand := strings.CutPrefix(p.Text, "!")
	isRecent := now.Sub(time.UnixMilli(p.Time)).Abs() < recent
	return isCommand && isRecent && strings.TrimSpace(typed) == strings.TrimSpace(command)
}

func latestPrompt(history, session string) (latest typedPrompt) {
	const maxTail = 64 << 10
	file, err := os.Open(history)
	if err != nil {
		return latest
	}
	defer file.Close()
	_, _ = file.Seek(-maxTail, io.SeekEnd) // a shorter file is read from its start
	tail, _ := io.ReadAll(io.LimitReader(file, maxTail))
	for line := range bytes.Lines(tail) {
		var prompt typedPrompt
		if strictjson.Unmarshal(line, &prompt) == nil && prompt.Session == session {
			latest = prompt
		}
	}
	return latest
}
