package shell

import (
	"cmp"
	"slices"
	"strings"

	"picket/internal/core/action"
	"picket/internal/core/hole"
	"picket/internal/core/program"
)

// applyRoles records what the table says about each option value and operand.
func (v *invocation) applyRoles() {
	filters := v.applyOptions()
	if v.isOpaque() {
		v.guessAttached()
	}
	v.applyOperands(nameFilters(filters))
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
	if v.changesData && v.firstOperandIs(program.RoleDatabase) && v.operand(0) != ":memory:" {
		v.write(v.Operands[0].Word, access{})
	}
}

// applyOptions returns the globs that limit a search.
func (v *invocation) applyOptions() (filters []string) {
	guessesUnlisted := v.isOpaque() || v.Modes.Has(program.Interpreter)
	for _, o := range v.Options {
		switch {
		case o.HasValue && o.Row == nil && guessesUnlisted:
			v.guess(o.Value)
		case o.Role() == program.RoleFilter:
			filters = append(filters, o.Value.Text)
		default:
			v.apply(o.Role(), o.Value, access{})
		}
	}
	return filters
}

func (v *invocation) applyOperands(filters []string) {
	how := v.access()
	recursive := how.traits.Has(action.Recursive)
	isFilteredSearch := recursive && filters[0] != ""
	operands := v.Operands
	if v.searchesHere(how) {
		operands = append(slices.Clip(operands), program.Operand{Word: v.word("."), Role: program.RoleRead})
	}
	for i, o := range operands {
		reads := o.Role == program.RoleRead
		sameGlobAsLast := i > 0 && o.EveryIn != "" && o.EveryIn == operands[i-1].EveryIn
		switch {
		case reads && v.Modes.Has(program.Lists):
		case o.Role == program.RoleDelete && recursive && sameGlobAsLast: // the first stood for the whole folder
		case reads && isFilteredSearch && !v.isFile(o.Text):
			for _, filter := range filters {
				v.read(o.With(o.Text+"/"+hole.Depth+"/"+filter), access{})
			}
		default:
			v.apply(o.Role, o.Word, how)
		}
	}
}

// searchesHere reports whether a recursive search was given nothing to search, and so starts at ".".
func (v *invocation) searchesHere(how access) bool {
	if !v.Modes.Has(program.Here) || !how.traits.Has(action.Recursive) {
		return false
	}
	searchesStdin := v.io.in != "" && how.skipsHidden // as rg does, and grep -r does not
	hasPath := len(v.Operands) > 0 && v.Operands[len(v.Operands)-1].Role == program.RoleRead
	return !searchesStdin && !hasPath
}

func (v *invocation) access() access {
	how := access{
		entry:       v.Modes.Has(program.Entry),
		emptyFolder: v.Modes.Has(program.Folder),
		skipsHidden: v.Modes.Has(program.SkipsHidden) && !v.Modes.Has(program.Hidden),
	}
	if v.Modes.Has(program.Recursive) {
		how.traits = action.Recursive
	}
	return how
}

func (v *invocation) isFile(name string) bool {
	info, err := v.Files.Stat(absolute(v.dir, name))
	return err == nil && !info.IsDir()
}

func (v *invocation) apply(role program.Role, w word, how access) {
	switch role {
	case program.RoleRead:
		v.read(w, how)
	case program.RoleWrite:
		v.write(w, how)
	case program.RoleDelete:
		v.touch(action.Delete, v.dir, w, how)
	case program.RoleGuess, program.RoleDatabase:
		v.guess(w)
	case program.RoleUpload:
		v.sent = true
		v.read(w, how)
	case program.RoleData, program.RoleForm:
		v.requestData(w, role == program.RoleForm)
	case program.RoleMount:
		v.mount(w)
	case program.RoleURL:
		v.url(w)
	case program.RoleHost:
		v.reach(action.HostOf(w.Text), w.Span)
	case program.RoleRemotePath:
		if host, ok := remoteHost(w.Text); ok {
			v.reach(host, w.Span)
		}
	case program.RoleSQL:
		v.sql(w.Text)
		isAddress := strings.Contains(w.Text, "://") && !strings.ContainsAny(w.Text, " \n")
		if isAddress {
			v.reach(action.HostOf(w.Text), w.Span)
		}
	case program.RoleSQLFile:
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
	if v.remote && v.readsRemoteSecret(v.dir, w) {
		text = v.remoteSecret()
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

// mount reads the folder that a container is given, as SOURCE:TARGET or source=SOURCE.
func (v *invocation) mount(w word) {
	source, _, _ := strings.Cut(w.Text, ":")
	for setting := range strings.SplitSeq(w.Text, ",") {
		key, value, _ := strings.Cut(setting, "=")
		if key == "source" || key == "src" {
			source = value
		}
	}
	source = v.homeExpanded(source)
	if hasAnyPrefix(source, "/", ".") { // and not a volume's name
		v.touch(action.Read, v.dir, w.With(source), access{traits: action.Recursive})
	}
}
