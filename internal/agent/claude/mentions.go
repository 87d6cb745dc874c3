package claude

import (
	"regexp"
	"sync"

	"picket/internal/agent"
	"picket/internal/agent/hook"
	"picket/internal/base/disk"
	"picket/internal/core/call"
)

// mention matches @name and @"a name", for which Claude Code attaches the file with no call.
var mention = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:^|\s)@(?:"([^"#]+)|([^\s#]*[^\s#[:punct:]]))`)
})

const (
	maxMentions    = 100
	maxMentionSize = 1 << 20 // Claude Code attaches less
)

// Attachments implements [hook.Dialect].
func (Adapter) Attachments(x hook.Exchange) []hook.Attachment {
	origin := call.Origin{Cwd: x.Cwd, Home: x.Env["HOME"]}
	var attachments []hook.Attachment
	for _, match := range mention().FindAllStringSubmatch(x.Prompt, maxMentions) {
		name := match[1] + match[2]
		if text, err := disk.ReadRegular(agent.Absolute(name, origin), maxMentionSize); err == nil {
			attachments = append(attachments, hook.Attachment{Name: name, Text: text})
		}
	}
	return attachments
}
