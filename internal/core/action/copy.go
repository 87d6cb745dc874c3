package action

import (
	"cmp"
	"path"
	"strings"
)

// copyFiles follows cp, mv, ln, install, scp, rsync and the cloud clients' copies.
func (v *invocation) copyFiles() {
	sources := v.operandWords()
	if v.name == "install" && v.has("--directory") {
		for _, dir := range sources {
			v.write(dir, access{})
		}
		return
	}
	dest, intoFolder := v.valueOf("--target-directory")
	switch {
	case intoFolder:
	case len(sources) == 1 && v.name == "ln":
		dest = sources[0].with(".")
	case len(sources) < 2:
		return
	default:
		sources, dest = sources[:len(sources)-1], sources[len(sources)-1]
	}
	remote := func(w word) (string, bool) {
		if !v.modes.has(modeUpload) {
			return "", false
		}
		return remoteHost(w.text)
	}
	destHost, uploads := remote(dest)
	if uploads {
		v.connect(destHost, Upload, dest.span)
	} else if name := v.real(absolute(v.dir, dest.text)); !intoFolder && !v.has("--no-target-directory") {
		_, isWritten := v.written[name]
		intoFolder = len(sources) > 1 || strings.HasSuffix(dest.text, "/") || v.made[name] && !isWritten ||
			v.within(v.Project, name) || v.within(v.Home, name) || v.isFolder(name)
		intoFolder = intoFolder && (!v.has("--no-dereference") || v.name != "ln" || v.realEntry(absolute(v.dir, dest.text)) == name)
	}

	moves := v.modes.has(modeEntry) && v.name != "ln"
	for _, source := range sources {
		how, text := v.access(), ""
		how.entry = false
		if moves && !isUnknown(absolute(v.dir, source.text)) {
			how.traits |= Recursive
		}
		host, downloads := remote(source)
		switch {
		case downloads:
			v.connect(host, 0, source.span)
			text = foreignText
		case !v.has("--symbolic"):
			how.entry = moves
			text = v.read(source, how)
		}
		if !downloads && (moves || v.has("--remove-source-files")) {
			how.entry = true
			// Moving FOLDER/* into a subfolder does not empty it.
			folder := cmp.Or(source.everyIn, v.every[source.text])
			how.single = folder == "" || v.within(v.real(absolute(v.dir, dest.text)), v.real(absolute(v.dir, folder)))
			v.touch(Delete, v.dir, source, how)
		}
		if !uploads {
			v.copyTo(source, dest, intoFolder, text)
		}
	}
	v.input = nil
}

func (v *invocation) copyTo(source, dest word, intoFolder bool, text string) {
	contentsOnly := v.modes.has(modeUpload) && v.name != "scp" && strings.HasSuffix(source.text, "/")
	if name := path.Base(source.text[strings.LastIndexByte(source.text, ':')+1:]); intoFolder && !contentsOnly && name != ".." {
		dest = dest.with(dest.text + "/" + strings.ReplaceAll(name, anyDepth, someName))
	}
	how := v.access()
	if v.has("--delete") {
		v.touch(Delete, v.dir, dest.with(dest.text), access{traits: Recursive})
	}
	name := v.touch(Write, v.dir, dest, how)
	switch {
	case v.has("--symbolic") && name != "" && source.text != "":
		put(&v.links, name, source.text)
		if v.has("--relative") {
			v.links[name] = absolute(v.dir, source.text)
		}
	case text == fileText:
		put(&v.copies, name, source.text)
	case text != "":
		v.store(name, text, false)
	}
}

func (v *invocation) dd() {
	for _, o := range v.operands {
		switch key, name, _ := strings.Cut(o.text, "="); key {
		case "if":
			v.read(o.with(name), access{})
		case "of":
			v.write(o.with(name), access{})
		}
	}
}
