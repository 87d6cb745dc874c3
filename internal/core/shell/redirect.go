package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"picket/internal/core/action"
	"picket/internal/core/hole"
)

// redirected follows a statement with its redirections. Writes are recorded
// after the statement's own actions, since that is the order in which data moves.
func (a *analyzer) redirected(stmt *syntax.Stmt, s *state, io streams) outcome {
	type output struct {
		file    word
		text    *strings.Builder
		appends bool
	}
	var outputs []output
	e := expansion{analyzer: a, state: s, in: io.in}
	for _, r := range stmt.Redirs {
		standard := func(fd string) bool { return r.N == nil || r.N.Value == fd }
		switch r.Op {
		case syntax.Hdoc, syntax.DashHdoc:
			io.in = e.heredoc(r)
			continue
		case syntax.WordHdoc:
			io.in = e.text(r.Word) + "\n"
			continue
		}
		for _, file := range e.fields([]*syntax.Word{r.Word}) {
			if (r.Op == syntax.DplOut || r.Op == syntax.DplIn) && strings.Trim(file.Text, "0123456789-") == "" {
				continue
			}
			if r.Op == syntax.RdrIn || r.Op == syntax.DplIn || r.Op == syntax.RdrInOut {
				if text := a.content(a.touch(action.Read, s.cwd, file, access{})); standard("0") && file.Text != "/dev/stdin" {
					io.in = text
				}
				if r.Op != syntax.RdrInOut {
					continue
				}
			}
			out := output{file: file, appends: r.Op == syntax.AppOut || r.Op == syntax.AppAll}
			if standard("1") && r.Op != syntax.RdrInOut && file.Text != "/dev/stdout" {
				out.text = new(strings.Builder)
				io.out, io.unsure = out.text, false
			}
			outputs = append(outputs, out)
		}
	}
	result := a.command(stmt.Cmd, states{e.state}, io)
	for _, out := range outputs {
		if name := a.touch(action.Write, s.cwd, out.file, access{}); out.text != nil {
			a.store(name, out.text.String(), out.appends)
		}
	}
	return result
}

// store remembers a file's text, in case the command goes on to run it.
func (a *analyzer) store(name, text string, appends bool) {
	if name == "" || name == "/dev/null" {
		return
	}
	file := a.written[name]
	if file == nil || !appends {
		start := ""
		if appends {
			start = hole.FileText
		} else if file != nil && hole.IsForeign(file.String()) {
			start = hole.Foreign + "\n" // the write that replaces a download may not run
		}
		file = new(strings.Builder)
		file.WriteString(start)
		put(&a.written, name, file)
	}
	file.WriteString(text)
}

func (e *expansion) heredoc(r *syntax.Redirect) string {
	if r.Hdoc == nil {
		return ""
	}
	var body strings.Builder
	delimiter := r.Word.Lit()
	quoted := delimiter == "" || strings.Contains(delimiter, `\`)
	for _, part := range r.Hdoc.Parts {
		switch lit, ok := part.(*syntax.Lit); {
		case !ok:
			body.WriteString(strings.Join(e.part(part), " "))
		case quoted:
			body.WriteString(lit.Value)
		default:
			body.WriteString(unescape(lit.Value, "$`\\"))
		}
	}
	e.spend(body.Len())
	if r.Op != syntax.DashHdoc {
		return body.String()
	}
	var trimmed strings.Builder
	for line := range strings.Lines(body.String()) {
		trimmed.WriteString(strings.TrimLeft(line, "\t"))
	}
	return trimmed.String()
}
