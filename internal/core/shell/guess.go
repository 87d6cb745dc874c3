package shell

import (
	"strings"

	"picket/internal/core/action"
	"picket/internal/core/hole"
)

// guess treats an argument of unknown meaning as a path that is read, or as an address.
func (v *invocation) guess(w word) {
	text := w.Text
	saysNothing := strings.Trim(text, hole.Any+hole.Foreign+hole.Name) == ""
	switch {
	case saysNothing || len(text) > action.MaxPath || strings.Contains(text, "\n"):
		return
	case hasDrive(text) && strings.HasPrefix(text[2:], `\`):
		text = wslPath(text)
	case strings.HasPrefix(text, "file:"):
		text = action.FileURLPath(text)
	case action.SchemeLength(text) > 0:
		v.connect(action.HostOf(text), action.Guessed, w.Span)
		return
	case strings.Contains(text, " ") && !hasAnyPrefix(text, "/", "~/"):
		return // prose
	}
	if _, value, ok := strings.Cut(text, "="); ok {
		text = value
	}
	name := v.homeExpanded(strings.TrimPrefix(text, "@"))
	v.touch(action.Read, v.dir, w.With(name), access{traits: action.Guessed})
}

func (v *invocation) guessAll(args []word) {
	for _, arg := range args {
		if !strings.HasPrefix(arg.Text, "-") || strings.Contains(arg.Text, "=") {
			v.guess(arg)
		}
	}
}

// guessAttached finds the path in an unknown program's -i/path.
func (v *invocation) guessAttached() {
	for _, arg := range v.args {
		if len(arg.Text) > 3 && arg.Text[0] == '-' && arg.Text[2] == '/' {
			v.guess(arg.With(arg.Text[2:]))
		}
	}
}

// homeExpanded expands the ~ or $HOME that a program may expand for itself.
func (a *analyzer) homeExpanded(text string) string {
	first, _, _ := strings.Cut(text, "/")
	if isOneOf(first, "~", "$HOME", "${HOME}") {
		return a.Home + text[len(first):]
	}
	return text
}
