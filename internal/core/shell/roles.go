package shell

import (
	"cmp"
	"strings"

	"picket/internal/core/action"
	"picket/internal/core/hole"
	"picket/internal/core/program"
)

// applyRoles records what the table says about each option value and operand.
func (v *invocation) applyRoles() {
	var filters []string
	for _, o := range v.Options {
		switch {
		case !o.HasValue:
		case o.Row == nil && (v.Rows == nil || v.Modes.Has(program.Interpreter)):
			v.guess(o.Value)
		case o.Row != nil && o.Row.Role == "filter":
			filters = append(filters, o.Value.Text)
		case o.Row != nil:
			v.apply(o.Row.Role, o.Value, access{})
		}
	}

	if v.Rows == nil {
		v.guessAttached()
	}

	how := v.access()
	operands := v.Operands
	if v.Modes.Has(program.Here) && how.traits.Has(action.Recursive) && (v.io.in == "" || !how.skipsHidden) &&
		(len(operands) == 0 || operands[len(operands)-1].Role != "read") {
		operands = append(operands[:len(operands):len(operands)], program.Operand{Word: word{Text: ".", Span: v.whole}, Role: "read"})
	}
	filters = nameFilters(filters)
	for i, o := range operands {
		switch {
		case o.Role == "read" && v.Modes.Has(program.Lists):
		case o.Role == "delete" && how.traits.Has(action.Recursive) && i > 0 && o.EveryIn != "" && o.EveryIn == operands[i-1].EveryIn:
		case o.Role == "read" && filters[0] != "" && how.traits.Has(action.Recursive) && !v.isFile(o.Text):
			for _, filter := range filters {
				v.apply("read", o.With(o.Text+"/"+hole.Depth+"/"+filter), access{})
			}
		default:
			v.apply(o.Role, o.Word, how)
		}
	}
	if v.Modes.Has(program.Online) {
		host := ""
		for _, row := range v.Rows {
			host = cmp.Or(row.Host, host)
		}
		v.connect(host, v.connectTraits()|action.Implied, v.whole)
	}
	if v.Modes.Has(program.SQL) {
		v.sql(v.stdin())
	}
	if v.changesData && len(operands) > 0 && operands[0].Role == "database" && operands[0].Text != ":memory:" {
		v.write(operands[0].Word, access{})
	}
}

func (v *invocation) access() access {
	how := access{entry: v.Modes.Has(program.Entry), skipsHidden: v.Modes.Has(program.SkipsHidden) && !v.Modes.Has(program.Hidden)}
	if v.Modes.Has(program.Recursive) {
		how.traits = action.Recursive
	}
	return how
}

func (v *invocation) isFile(name string) bool {
	info, err := v.Files.Stat(absolute(v.dir, name))
	return err == nil && !info.IsDir()
}

func (v *invocation) apply(r program.Role, w word, how access) {
	switch r {
	case "read":
		v.read(w, how)
	case "write":
		v.write(w, how)
	case "delete":
		v.touch(action.Delete, v.dir, w, how)
	case "guess", "database":
		v.guess(w)
	case "upload":
		v.sent = true
		v.read(w, how)
	case "data", "form":
		name, attaches := attachedFile(w.Text, r == "form")
		if v.sent = v.sent || attaches || !v.Has("--get"); attaches {
			v.read(w.With(name), access{})
		}
	case "mount":
		v.mount(w)
	case "url":
		v.url(w)
	case "host":
		v.reach(action.HostOf(w.Text), w.Span)
	case "remote-path":
		if host, ok := remoteHost(w.Text); ok {
			v.reach(host, w.Span)
		}
	case "sql":
		if v.sql(w.Text); strings.Contains(w.Text, "://") && !strings.ContainsAny(w.Text, " \n") {
			v.reach(action.HostOf(w.Text), w.Span)
		}
	case "sql-file":
		v.sql(v.read(w, how))
	}
}

// read records a read and returns the text, as far as it is known.
func (v *invocation) read(w word, how access) string {
	text := ""
	if w.Text == "-" || w.Text == "/dev/stdin" {
		text = v.stdin()
	} else if w.Text != "" {
		text = v.content(v.touch(action.Read, v.dir, w, how))
	}
	v.input = append(v.input, text)
	return text
}

func (v *invocation) write(w word, how access) {
	if w.Text == "-" {
		return
	}
	name := v.touch(action.Write, v.dir, w, how)
	switch {
	case v.Modes.Has(program.Passes) && !v.Modes.Has(program.InPlace):
		v.store(name, v.stdin(), v.Has("--append"))
	case v.Modes.Has(program.Decodes | program.Web):
		v.store(name, hole.Foreign, false)
	}
}

// guess treats an argument of unknown meaning as a path that is read, or as an address.
func (v *invocation) guess(w word) {
	text := w.Text
	switch {
	case text == "" || len(text) > action.MaxPath || strings.ContainsAny(text, "\n") || strings.Trim(text, hole.Any+hole.Foreign+hole.Name) == "":
		return
	case strings.HasPrefix(text, "file:"):
		text = action.FileURLPath(text)
	case action.SchemeLength(text) > 0:
		v.connect(action.HostOf(text), action.Guessed, w.Span)
		return
	case strings.Contains(text, " ") && !strings.HasPrefix(text, "/") && !strings.HasPrefix(text, "~/"):
		return // prose
	}
	if _, value, ok := strings.Cut(text, "="); ok {
		text = value
	}
	v.touch(action.Read, v.dir, w.With(v.homeExpanded(strings.TrimPrefix(text, "@"))), access{traits: action.Guessed})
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
	for _, prefix := range [...]string{"~", "$HOME", "${HOME}"} {
		if rest, ok := strings.CutPrefix(text, prefix); ok && (rest == "" || rest[0] == '/') {
			return a.Home + rest
		}
	}
	return text
}

// attachedFile finds the file in curl's "@file", "name@file", "name=@file" and "name=<file".
func attachedFile(text string, form bool) (string, bool) {
	i := strings.IndexAny(text, "@=")
	switch {
	case i < 0 || strings.ContainsAny(text[:i], "{\" "):
		return "", false
	case text[i] == '@':
		return text[i+1:], true
	case form && (strings.HasPrefix(text[i:], "=@") || strings.HasPrefix(text[i:], "=<")):
		name, _, _ := strings.Cut(text[i+2:], ";")
		return strings.Trim(name, `"`), true
	}
	return "", false
}

// mount reads the folder that a container is given, as SOURCE:TARGET or source=SOURCE.
func (v *invocation) mount(w word) {
	source, _, _ := strings.Cut(w.Text, ":")
	for setting := range strings.SplitSeq(w.Text, ",") {
		if key, value, _ := strings.Cut(setting, "="); key == "source" || key == "src" {
			source = value
		}
	}
	if source = v.homeExpanded(source); strings.HasPrefix(source, "/") || strings.HasPrefix(source, ".") {
		v.touch(action.Read, v.dir, w.With(source), access{traits: action.Recursive})
	}
}
