package shell

import (
	"cmp"
	"path"
	"strings"

	"picket/internal/core/action"
	"picket/internal/core/hole"
	"picket/internal/core/program"
)

// copyFiles follows cp, mv, ln, install, scp, rsync and the cloud clients' copies.
func (v *invocation) copyFiles() {
	sources := v.OperandWords()
	if v.Name == "install" && v.Has("--directory") {
		for _, dir := range sources {
			v.write(dir, access{})
		}
		return
	}
	dest, intoFolder := v.ValueOf("--target-directory")
	switch {
	case intoFolder:
	case len(sources) == 1 && v.Name == "ln":
		dest = sources[0].With(".")
	case len(sources) < 2:
		return
	default:
		sources, dest = sources[:len(sources)-1], sources[len(sources)-1]
	}
	remote := func(w word) (string, bool) {
		if !v.Modes.Has(program.Upload) {
			return "", false
		}
		return remoteHost(w.Text)
	}
	destHost, uploads := remote(dest)
	if uploads {
		v.connect(destHost, action.Upload, dest.Span)
	} else if name := v.Real(absolute(v.dir, dest.Text)); !intoFolder && !v.Has("--no-target-directory") {
		_, isWritten := v.written[name]
		intoFolder = len(sources) > 1 || strings.HasSuffix(dest.Text, "/") || v.made[name] && !isWritten ||
			v.Within(v.Project, name) || v.Within(v.Home, name) || v.IsFolder(name)
		intoFolder = intoFolder && (!v.Has("--no-dereference") || v.Name != "ln" || v.RealEntry(absolute(v.dir, dest.Text)) == name)
	}

	moves := v.Modes.Has(program.Entry) && v.Name != "ln"
	for _, source := range sources {
		how, text := v.access(), ""
		how.entry = false
		if moves && !hole.IsUnknown(absolute(v.dir, source.Text)) {
			how.traits |= action.Recursive
		}
		host, downloads := remote(source)
		switch {
		case downloads:
			v.connect(host, 0, source.Span)
			text = hole.Foreign
		case !v.Has("--symbolic"):
			how.entry = moves
			text = v.read(source, how)
		}
		if !downloads && (moves || v.Has("--remove-source-files")) {
			how.entry = true
			// Moving FOLDER/* into a subfolder does not empty it.
			folder := cmp.Or(source.EveryIn, v.every[source.Text])
			how.single = folder == "" || v.Within(v.Real(absolute(v.dir, dest.Text)), v.Real(absolute(v.dir, folder)))
			v.touch(action.Delete, v.dir, source, how)
		}
		if !uploads {
			v.copyTo(source, dest, intoFolder, text)
		}
	}
	v.input = nil
}

func (v *invocation) copyTo(source, dest word, intoFolder bool, text string) {
	contentsOnly := v.Modes.Has(program.Upload) && v.Name != "scp" && strings.HasSuffix(source.Text, "/")
	if name := path.Base(source.Text[strings.LastIndexByte(source.Text, ':')+1:]); intoFolder && !contentsOnly && name != ".." {
		dest = dest.With(dest.Text + "/" + strings.ReplaceAll(name, hole.Depth, hole.Name))
	}
	how := v.access()
	if v.Has("--delete") {
		v.touch(action.Delete, v.dir, dest.With(dest.Text), access{traits: action.Recursive})
	}
	name := v.touch(action.Write, v.dir, dest, how)
	switch {
	case v.Has("--symbolic") && name != "" && source.Text != "":
		put(&v.Links, name, source.Text)
		if v.Has("--relative") {
			v.Links[name] = absolute(v.dir, source.Text)
		}
	case text == hole.FileText:
		put(&v.copies, name, source.Text)
	case text != "":
		v.store(name, text, false)
	}
}

func (v *invocation) dd() {
	for _, o := range v.Operands {
		switch key, name, _ := strings.Cut(o.Text, "="); key {
		case "if":
			v.read(o.With(name), access{})
		case "of":
			v.write(o.With(name), access{})
		}
	}
}
