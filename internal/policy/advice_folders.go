package policy

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/base/hint"
	"picket/internal/core/action"
)

// doubtFolder looks at the folder in a rule's path, which may be misspelt or lack its /**.
func doubtFolder(place, text string) doubt {
	return func(_ *Policy, env action.Env) string {
		folder, isDeep := soleFolder(text, env)
		if folder == "" {
			return ""
		}
		info, err := os.Stat(folder)
		isFolder := err == nil && info.IsDir()
		switch {
		case isFolder && !isDeep && text != ".":
			const format = "%s: %q names the folder, and no file in it. Write write = [%q]"
			return fmt.Sprintf(format, place, text, text+"/**")
		case err == nil || !isDeep:
			return ""
		}
		return missingFolder(place, text, folder, "If it is still to be made, the rule will hold for it")
	}
}

// doubtSandboxFolders is for write under [sandbox] or a profile, which opens only what exists.
func (l *layer) doubtSandboxFolders(p *Policy) {
	if l.project {
		return
	}
	add := func(texts []string, path ...any) {
		for i, text := range texts {
			place := l.At(slices.Concat(path, []any{"write", i})...)
			p.doubts = append(p.doubts, doubtSandboxFolder(place, text))
		}
	}
	add(l.Sandbox.Write, "sandbox")
	for i, profile := range l.Profiles {
		add(profile.Write, "profile", i)
	}
}

func doubtSandboxFolder(place, text string) doubt {
	return func(_ *Policy, env action.Env) string {
		folder, _ := soleFolder(text, env)
		_, err := os.Stat(folder)
		if folder == "" || err == nil {
			return ""
		}
		whole := strings.TrimRight(text, "/*") + "/**"
		repair := fmt.Sprintf("Make it, or write [[allow]] with write = [%q], which makes it", whole)
		return missingFolder(place, text, folder, repair)
	}
}

// soleFolder returns the one path that a pattern names, if it has no glob but a final **.
func soleFolder(text string, env action.Env) (folder string, isDeep bool) {
	pattern, err := parsePath(text)
	if err != nil || !pattern.NamesFolders() {
		return "", false
	}
	env.Trees = nil
	globs := pattern.Globs(env)
	if len(globs) != 1 {
		return "", false
	}
	return globs[0].Base, globs[0].Deep()
}

func missingFolder(place, text, folder, repair string) string {
	entries, _ := os.ReadDir(filepath.Dir(folder))
	var neighbours []string
	for _, entry := range entries {
		if entry.IsDir() {
			neighbours = append(neighbours, entry.Name())
		}
	}
	name := filepath.Base(folder)
	at := strings.LastIndex(text, name)
	meant := hint.Nearest(name, neighbours)
	if meant != "" && at >= 0 {
		repair = fmt.Sprintf("Write write = [%q]", text[:at]+meant+text[at+len(name):])
	}
	return fmt.Sprintf("%s: the folder %s does not exist. %s", place, folder, repair)
}
