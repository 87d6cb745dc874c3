package claude

import (
	"path"
	"strings"
	"unicode"

	"picket/internal/agent"
	"picket/internal/core/call"
)

// resolve reads a path as Claude Code does: without the spaces around it, with ~
// as the home folder, and with ".." taken before any symlink.
func resolve(tool, name string, origin call.Origin) call.Path {
	files := call.Path{agent.Absolute(strings.TrimFunc(name, isSpace), origin)}
	// Most tools' paths reach the hook resolved, and "a /" has then become "/project/a ".
	if path.IsAbs(name) && path.Clean(name) != files[0] {
		files = append(files, path.Clean(name))
	}
	if tool != agent.Read || origin.Exists(files[0]) {
		return files
	}
	if twin := screenshotTwin(files[0]); twin != "" && origin.Exists(twin) {
		return append(call.Path{twin}, files...)
	}
	return files
}

// isSpace is what JavaScript trims.
func isSpace(r rune) bool { return r == '\uFEFF' || unicode.IsSpace(r) && r != '\u0085' }

// screenshotTwin is the name that Read tries for a missing screenshot: macOS puts
// either of two spaces before AM and PM. It is empty for any other name.
func screenshotTwin(name string) string {
	for _, end := range []string{"AM.png", "PM.png"} {
		if start, ok := strings.CutSuffix(name, " "+end); ok {
			return start + "\u202F" + end
		}
		if start, ok := strings.CutSuffix(name, "\u202F"+end); ok {
			return start + " " + end
		}
	}
	return ""
}
