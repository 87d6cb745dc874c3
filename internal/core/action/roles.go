package action

import (
	"cmp"
	"strings"
)

// applyRoles records what the table says about each option value and operand.
func (v *invocation) applyRoles() {
	var filters []string
	for _, o := range v.options {
		switch {
		case !o.hasValue:
		case o.row == nil && (v.rows == nil || v.modes.has(modeInterpreter)):
			v.guess(o.value)
		case o.row != nil && o.row.role == "filter":
			filters = append(filters, o.value.text)
		case o.row != nil:
			v.apply(o.row.role, o.value, access{})
		}
	}

	if v.rows == nil {
		v.guessAttached()
	}

	how := v.access()
	operands := v.operands
	if v.modes.has(modeHere) && how.traits.Has(Recursive) && (v.io.in == "" || !how.skipsHidden) &&
		(len(operands) == 0 || operands[len(operands)-1].role != "read") {
		operands = append(operands[:len(operands):len(operands)], operand{word: word{text: ".", span: v.whole}, role: "read"})
	}
	filters = nameFilters(filters)
	for i, o := range operands {
		switch {
		case o.role == "read" && v.modes.has(modeLists):
		case o.role == "delete" && how.traits.Has(Recursive) && i > 0 && o.everyIn != "" && o.everyIn == operands[i-1].everyIn:
		case o.role == "read" && filters[0] != "" && how.traits.Has(Recursive) && !v.isFile(o.text):
			for _, filter := range filters {
				v.apply("read", o.with(o.text+"/"+anyDepth+"/"+filter), access{})
			}
		default:
			v.apply(o.role, o.word, how)
		}
	}
	if v.modes.has(modeOnline) {
		host := ""
		for _, row := range v.rows {
			host = cmp.Or(row.host, host)
		}
		v.connect(host, v.connectTraits()|Implied, v.whole)
	}
	if v.modes.has(modeSQL) {
		v.sql(v.stdin())
	}
	if v.changesData && len(operands) > 0 && operands[0].role == "database" && operands[0].text != ":memory:" {
		v.write(operands[0].word, access{})
	}
}

func (v *invocation) access() access {
	how := access{entry: v.modes.has(modeEntry), skipsHidden: v.modes.has(modeSkipsHidden) && !v.modes.has(modeHidden)}
	if v.modes.has(modeRecursive) {
		how.traits = Recursive
	}
	return how
}

func (v *invocation) isFile(name string) bool {
	info, err := v.Files.Stat(absolute(v.dir, name))
	return err == nil && !info.IsDir()
}

func (v *invocation) apply(r role, w word, how access) {
	switch r {
	case "read":
		v.read(w, how)
	case "write":
		v.write(w, how)
	case "delete":
		v.touch(Delete, v.dir, w, how)
	case "guess", "database":
		v.guess(w)
	case "upload":
		v.sent = true
		v.read(w, how)
	case "data", "form":
		name, attaches := attachedFile(w.text, r == "form")
		if v.sent = v.sent || attaches || !v.has("--get"); attaches {
			v.read(w.with(name), access{})
		}
	case "mount":
		v.mount(w)
	case "url":
		v.url(w)
	case "host":
		v.reach(hostOf(w.text), w.span)
	case "remote-path":
		if host, ok := remoteHost(w.text); ok {
			v.reach(host, w.span)
		}
	case "sql":
		if v.sql(w.text); strings.Contains(w.text, "://") && !strings.ContainsAny(w.text, " \n") {
			v.reach(hostOf(w.text), w.span)
		}
	case "sql-file":
		v.sql(v.read(w, how))
	}
}

// read records a read and returns the text, as far as it is known.
func (v *invocation) read(w word, how access) string {
	text := ""
	if w.text == "-" || w.text == "/dev/stdin" {
		text = v.stdin()
	} else if w.text != "" {
		text = v.content(v.touch(Read, v.dir, w, how))
	}
	v.input = append(v.input, text)
	return text
}

func (v *invocation) write(w word, how access) {
	if w.text == "-" {
		return
	}
	name := v.touch(Write, v.dir, w, how)
	switch {
	case v.modes.has(modePasses) && !v.modes.has(modeInPlace):
		v.store(name, v.stdin(), v.has("--append"))
	case v.modes.has(modeDecodes | modeWeb):
		v.store(name, foreignText, false)
	}
}

// guess treats an argument of unknown meaning as a path that is read, or as an address.
func (v *invocation) guess(w word) {
	text := w.text
	switch {
	case text == "" || len(text) > maxPath || strings.ContainsAny(text, "\n") || strings.Trim(text, anyText+foreignText+someName) == "":
		return
	case strings.HasPrefix(text, "file:"):
		text = fileURLPath(text)
	case schemeLength(text) > 0:
		v.connect(hostOf(text), Guessed, w.span)
		return
	case strings.Contains(text, " ") && !strings.HasPrefix(text, "/") && !strings.HasPrefix(text, "~/"):
		return // prose
	}
	if _, value, ok := strings.Cut(text, "="); ok {
		text = value
	}
	v.touch(Read, v.dir, w.with(v.homeExpanded(strings.TrimPrefix(text, "@"))), access{traits: Guessed})
}

// guessAttached finds the path in an unknown program's -i/path.
func (v *invocation) guessAttached() {
	for _, arg := range v.args {
		if len(arg.text) > 3 && arg.text[0] == '-' && arg.text[2] == '/' {
			v.guess(arg.with(arg.text[2:]))
		}
	}
}

// homeExpanded expands the ~ or $HOME that a program may expand for itself.
func (v *invocation) homeExpanded(text string) string {
	for _, prefix := range [...]string{"~", "$HOME", "${HOME}"} {
		if rest, ok := strings.CutPrefix(text, prefix); ok && (rest == "" || rest[0] == '/') {
			return v.Home + rest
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
	source, _, _ := strings.Cut(w.text, ":")
	for setting := range strings.SplitSeq(w.text, ",") {
		if key, value, _ := strings.Cut(setting, "="); key == "source" || key == "src" {
			source = value
		}
	}
	if source = v.homeExpanded(source); strings.HasPrefix(source, "/") || strings.HasPrefix(source, ".") {
		v.touch(Read, v.dir, w.with(source), access{traits: Recursive})
	}
}
