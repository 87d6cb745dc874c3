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

// tar reads or writes its archive by mode, and -C applies to the operands after it.
func (v *invocation) tar() {
	creates := v.has("--create", "--append", "--update")
	if archive, ok := v.valueOf("--file"); ok && creates {
		v.write(archive, access{})
	} else if ok {
		v.read(archive, access{})
	}
	dir, options := v.dir, v.options
	moveOn := func(operands int) {
		for ; len(options) > 0 && options[0].after <= operands; options = options[1:] {
			if options[0].name == "--directory" {
				dir = changeDir(dir, options[0].value.text)
			}
		}
	}
	for i, o := range v.operands {
		if moveOn(i); creates {
			v.touch(Read, dir, o.word, access{traits: Recursive})
			if v.has("--remove-files") {
				v.touch(Delete, dir, o.word, access{traits: Recursive, entry: true})
			}
		}
	}
	if list, ok := v.valueOf("--files-from"); ok && creates {
		for name := range strings.FieldsSeq(v.read(list, access{})) {
			v.touch(Read, dir, list.with(name), access{traits: Recursive})
		}
	}
	if moveOn(len(v.operands)); v.has("--extract") && !v.has("--to-stdout") {
		v.touch(Write, dir, word{text: ".", span: v.whole}, access{})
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

// sed drops the backup suffix that the BSD program takes as a separate word after -i.
func (v *invocation) sed() {
	if suffix, _ := v.valueOf("--in-place"); !v.modes.has(modeInPlace) || suffix.text != "" || len(v.operands) < 2 {
		return
	}
	if first := v.operands[0].text; first == "" || first[0] == '.' && !v.modes.has(modeScripted) {
		v.operands = v.operands[1:]
		v.assignRoles()
	}
}

// awk's program is data, except for a command that it plainly runs.
func (v *invocation) awk() {
	if include, _ := v.valueOf("--include"); include.text == "inplace" {
		v.modes |= modeInPlace
		v.assignRoles()
	}
	for i, o := range v.operands {
		if o.role == "pattern" && strings.Contains(o.text, "system") {
			for _, l := range literals(o.text) {
				if strings.HasSuffix(strings.TrimRight(l.before, " "), "system(") {
					v.embedded(o.with(l.text))
				}
			}
		} else if o.role != "pattern" && strings.Contains(o.text, "=") && !strings.Contains(o.text, "/") {
			v.operands[i].role = "text"
		}
	}
}
