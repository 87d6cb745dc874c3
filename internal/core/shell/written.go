package shell

import (
	"path"
	"strings"

	"picket/internal/core/action"
	"picket/internal/core/hole"
)

// noteMade remembers that a path, and so each folder above it, will exist.
func (a *analyzer) noteMade(name string) {
	for ; len(name) > 1 && len(name) <= action.MaxPath && !a.made[name]; name = path.Dir(name) {
		put(&a.made, name, true)
	}
}

// content returns what the command has put in a file, or a hole.
func (a *analyzer) content(name string) string {
	if text, ok := a.written[name]; ok {
		return a.charged(text.String())
	}
	return hole.FileText
}

// store remembers a file's text, in case the command goes on to run it.
func (a *analyzer) store(name, text string, appends bool) {
	if name == "" || name == "/dev/null" {
		return
	}
	old := a.written[name]
	if old != nil && appends {
		old.WriteString(text)
		return
	}
	file := new(strings.Builder)
	switch {
	case appends:
		file.WriteString(hole.FileText)
	case old != nil && hole.IsForeign(old.String()):
		file.WriteString(hole.Foreign + "\n") // the write that replaces a download may not run
	}
	file.WriteString(text)
	put(&a.written, name, file)
}

// isFresh reports whether a real path is a temp file all of whose text the command wrote.
func (a *analyzer) isFresh(name string) bool {
	text, ok := a.written[name]
	return ok && !hole.In(a.charged(text.String())) && a.Zone(name) == action.Temp
}
