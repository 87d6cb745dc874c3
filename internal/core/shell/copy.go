package shell

import (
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
	var dest destination
	dest.word, dest.isFolder = v.ValueOf("--target-directory")
	switch {
	case dest.isFolder:
	case len(sources) == 1 && v.Name == "ln":
		dest.word = sources[0].With(".")
	case len(sources) < 2:
		return
	default:
		dest.word = sources[len(sources)-1]
		sources = sources[:len(sources)-1]
	}
	if host, ok := v.copyHost(dest.word); ok {
		dest.isRemote = true
		v.connect(host, action.Upload, dest.Span)
		mirrors := v.Has("--delete") || v.Name == "rclone" && v.Subcommands[0] == "sync"
		if mirrors && !isScratch(afterLast(dest.Text, ':')) {
			v.mark(action.DeletesRemotely)
		}
	} else if !dest.isFolder {
		dest.isFolder = v.copiesInto(dest.Text, len(sources))
	}
	for _, source := range sources {
		text := v.takeSource(source, dest)
		if !dest.isRemote {
			v.copyTo(source, dest, text)
		}
	}
	v.input = nil
}

// copyHost returns the host of a path on another machine, if the program takes such paths.
func (v *invocation) copyHost(w word) (string, bool) {
	if !v.Modes.Has(program.Upload) {
		return "", false
	}
	return remoteHost(w.Text)
}

// copiesInto reports whether the last operand is a folder that takes the sources.
func (v *invocation) copiesInto(dest string, sources int) bool {
	if v.Has("--no-target-directory") {
		return false
	}
	name := v.resolve(dest)
	if v.Name == "ln" && v.Has("--no-dereference") && v.RealEntry(absolute(v.dir, dest)) != name {
		return false // the link itself is replaced
	}
	_, isWritten := v.written[name]
	isSpeltAsFolder := sources > 1 || strings.HasSuffix(dest, "/")
	isNewFolder := v.made[name] && !isWritten
	mustBeFolder := v.Within(v.Project, name) || v.Within(v.Home, name)
	if isSpeltAsFolder || isNewFolder || mustBeFolder {
		return true
	}
	return v.IsFolder(name)
}

// takeSource records that a source is fetched, read or moved away, and returns its text.
func (v *invocation) takeSource(source word, dest destination) (text string) {
	if host, ok := v.copyHost(source); ok {
		v.connect(host, 0, source.Span)
		return hole.Foreign
	}
	moves := v.Modes.Has(program.Entry) && v.Name != "ln"
	how := v.access()
	how.entry = moves
	if moves && !hole.IsUnknown(absolute(v.dir, source.Text)) {
		how.traits |= action.Recursive
	}
	if !v.Has("--symbolic") {
		text = v.read(source, how)
	}
	if moves || v.Has("--remove-source-files") {
		how.entry = true
		// Moving FOLDER/* into a subfolder does not empty it.
		folder := v.globbedFolder(source)
		how.single = folder == "" || v.Within(v.resolve(dest.Text), v.resolve(folder))
		v.touch(action.Delete, v.dir, source, how)
	}
	return text
}

// copyTo records the write of one source, and remembers what the new file is.
func (v *invocation) copyTo(source word, dest destination, text string) {
	file := dest.word
	base := path.Base(afterLast(source.Text, ':'))
	syncs := v.Modes.Has(program.Upload) && v.Name != "scp"
	contentsOnly := syncs && strings.HasSuffix(source.Text, "/")
	if dest.isFolder && !contentsOnly && base != ".." {
		file = file.With(file.Text + "/" + strings.ReplaceAll(base, hole.Depth, hole.Name))
	}
	if v.Has("--delete") {
		v.touch(action.Delete, v.dir, file.With(file.Text), access{traits: action.Recursive})
	}
	name := v.touch(action.Write, v.dir, file, v.access())
	switch {
	case v.Has("--symbolic") && name != "" && source.Text != "":
		target := source.Text
		if v.Has("--relative") {
			target = absolute(v.dir, target)
		}
		put(&v.Links, name, target)
	case text == hole.FileText:
		put(&v.copies, name, source.Text)
	case text != "":
		v.store(name, text, false)
	}
}

func (v *invocation) dd() {
	for _, o := range v.Operands {
		key, name, _ := strings.Cut(o.Text, "=")
		switch key {
		case "if":
			v.read(o.With(name), access{})
		case "of":
			v.write(o.With(name), access{})
		}
	}
}

// destination is where a copy goes.
type destination struct {
	word
	isFolder bool // the sources go into it, under their own names
	isRemote bool
}
