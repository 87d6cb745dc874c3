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
	r := redirection{expansion: expansion{analyzer: a, state: s, in: io.in}, dir: s.cwd, io: io}
	for _, redirect := range stmt.Redirs {
		switch redirect.Op {
		case syntax.Hdoc, syntax.DashHdoc:
			r.io.in = r.heredoc(redirect)
		case syntax.WordHdoc:
			r.io.in = r.text(redirect.Word) + "\n"
		default:
			for _, file := range r.fields([]*syntax.Word{redirect.Word}) {
				r.open(redirect, file)
			}
		}
	}
	result := a.command(stmt.Cmd, states{r.state}, r.io)
	for _, out := range r.outputs {
		if a.remote && isOverwrittenForGood(out, stmt.Cmd != nil) {
			a.touch(action.Delete, s.cwd, out.name, access{})
		}
		name := a.touch(action.Write, s.cwd, out.name, access{})
		if out.text == nil {
			continue
		}
		a.store(name, out.text.String(), out.appends)
		if isOneOf(name, "/dev/stderr", "/dev/tty") && hole.IsSecret(out.text.String()) {
			a.showSecret()
		}
	}
	return result
}

func (r *redirection) open(redirect *syntax.Redirect, file word) {
	op := redirect.Op
	duplicates := op == syntax.DplOut || op == syntax.DplIn
	if duplicates && strings.Trim(file.Text, "0123456789-") == "" {
		return
	}
	isOn := func(fd string) bool { return redirect.N == nil || redirect.N.Value == fd }
	onlyReads := op == syntax.RdrIn || op == syntax.DplIn
	if onlyReads || op == syntax.RdrInOut {
		text := r.content(r.touch(action.Read, r.dir, file, access{}))
		if r.remote && r.readsRemoteSecret(r.dir, file) {
			text = r.remoteSecret()
		}
		if isOn("0") && file.Text != "/dev/stdin" {
			r.io.in = text
		}
	}
	if onlyReads {
		return
	}
	out := outputFile{name: file, appends: op == syntax.AppOut || op == syntax.AppAll}
	if isOn("1") && op != syntax.RdrInOut && file.Text != "/dev/stdout" {
		out.text = new(strings.Builder)
		r.io.out = out.text
		r.io.unsure = false
	}
	r.outputs = append(r.outputs, out)
}

func (e *expansion) heredoc(r *syntax.Redirect) string {
	if r.Hdoc == nil {
		return ""
	}
	var body strings.Builder
	delimiter := r.Word.Lit()
	quoted := delimiter == "" || strings.Contains(delimiter, `\`)
	for _, part := range r.Hdoc.Parts {
		lit, isLiteral := part.(*syntax.Lit)
		switch {
		case !isLiteral:
			body.WriteString(e.partText(part))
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

// streams is a statement's standard input and output.
type streams struct {
	in     string           // empty when nothing is fed in
	out    *strings.Builder // nil when nothing reads the output
	unsure bool             // the statement may not run, so what it prints cannot be relied on
}

func (io streams) print(text string) {
	if io.out == nil || text == "" {
		return
	}
	if io.unsure {
		text = hole.Derived(text)
	}
	io.out.WriteString(text)
}

func (io streams) maybe() streams {
	io.unsure = true
	return io
}

// outputFile is a file that a statement's redirection writes.
type outputFile struct {
	name    word
	text    *strings.Builder // nil unless it takes standard output
	appends bool
}

// redirection gathers what a statement's redirections do.
type redirection struct {
	expansion
	dir     string
	io      streams
	outputs []outputFile
}
