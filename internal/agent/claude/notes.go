package claude

import (
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf16"

	"picket/internal/agent/hook"
	"picket/internal/base/home"
)

func userFolder(x hook.Exchange) string { return x.UserFolder("CLAUDE_CONFIG_DIR", ".claude") }

// Notes implements [hook.Dialect]. A repository's folders and worktrees share the memory of its main tree.
func (Adapter) Notes(x hook.Exchange) []string {
	user := userFolder(x)
	projects := filepath.Join(user, "projects")
	folders := []string{
		filepath.Join(user, "plans"),
		filepath.Join(user, "agent-memory"),
		filepath.Join(projects, slug(home.MainTree(x.Project())), "memory"),
	}
	// Claude Code shortens a long slug with a hash of its own.
	if sessions := filepath.Dir(x.Transcript); filepath.Dir(sessions) == projects {
		folders = append(folders, filepath.Join(sessions, "memory"))
	}
	return folders
}

// slug is the name of a project's folder among Claude Code's files.
func slug(project string) string {
	var name strings.Builder
	for _, r := range project {
		isAlphanumeric := unicode.IsLetter(r) || unicode.IsDigit(r)
		if isAlphanumeric && r <= unicode.MaxASCII {
			name.WriteRune(r)
		} else {
			name.WriteString(strings.Repeat("-", utf16.RuneLen(r)))
		}
	}
	return name.String()
}
