package setup

import (
	"strings"

	"github.com/tailscale/hujson"

	"picket/internal/base/strictjson"
)

const (
	statusKey  = "statusLine"
	statusFlag = " --status-line"
)

// StatusLine is the setting that shows Picket's state, given the hook's command.
func StatusLine(command string) map[string]any {
	return map[string]any{"type": "command", "command": command + statusFlag}
}

func commandOf(object *hujson.Value) string {
	command := object.Find("/command")
	if command == nil {
		return ""
	}
	text, _ := command.Value.(hujson.Literal)
	return text.String()
}

func (h Hooks) isOwnStatusLine(name string, value *hujson.Value) bool {
	command, hasFlag := strings.CutSuffix(commandOf(value), statusFlag)
	return name == statusKey && hasFlag && h.isOwn(command)
}

// lacksStatusLine also counts that of a Picket which has moved.
func (h Hooks) lacksStatusLine(s *settings, command string) bool {
	present := s.root.Find("/" + statusKey)
	if present == nil {
		return h.ShowsStatus
	}
	return h.isOwnStatusLine(statusKey, present) && commandOf(present) != command+statusFlag
}

func (h Hooks) setStatusLine(s *settings, command string) (shown string, err error) {
	line, err := strictjson.Marshal(StatusLine(command))
	if err != nil {
		return "", err
	}
	drop(&s.root, h.isOwnStatusLine)
	return string(line), s.add("", statusKey, line)
}
