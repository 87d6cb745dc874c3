package shell

import (
	"strings"

	"picket/internal/core/action"
)

// tar reads or writes its archive by mode, and -C applies to the operands after it.
func (v *invocation) tar() {
	creates := v.Has("--create", "--append", "--update")
	archive, hasArchive := v.ValueOf("--file")
	switch {
	case hasArchive && creates:
		v.write(archive, access{})
	case hasArchive:
		v.read(archive, access{})
	}
	dir := v.dir
	options := v.Options
	changeDirBefore := func(operand int) {
		for ; len(options) > 0 && options[0].After <= operand; options = options[1:] {
			if options[0].Name == "--directory" {
				dir = changeDir(dir, options[0].Value.Text)
			}
		}
	}
	if creates {
		for i, o := range v.Operands {
			changeDirBefore(i)
			v.touch(action.Read, dir, o.Word, access{traits: action.Recursive})
			if v.Has("--remove-files") {
				v.touch(action.Delete, dir, o.Word, access{traits: action.Recursive, entry: true})
			}
		}
		if list, ok := v.ValueOf("--files-from"); ok {
			for name := range strings.FieldsSeq(v.read(list, access{})) {
				v.touch(action.Read, dir, list.With(name), access{traits: action.Recursive})
			}
		}
	}
	changeDirBefore(len(v.Operands))
	if v.Has("--extract") && !v.Has("--to-stdout") {
		v.touch(action.Write, dir, v.word("."), access{})
	}
}

// zip takes every word after -x as a name to leave out.
func (v *invocation) zip() {
	for _, o := range v.Options {
		if o.Name == "--exclude" && o.After > 1 && o.After < len(v.Operands) {
			v.Operands = v.Operands[:o.After]
		}
	}
}

// unzip writes to the working folder unless it is given another.
func (v *invocation) unzip() {
	if len(v.Operands) > 0 && !v.Has("-d", "--list") {
		v.write(v.word("."), access{})
	}
}

// compress follows gzip and its like, which put their output beside each file that they read.
func (v *invocation) compress() {
	if v.Has("--stdout", "--list", "-o") {
		return
	}
	for _, o := range v.Operands {
		if o.Text != "-" {
			v.touch(action.Write, v.dir, o.Word, v.access())
		}
	}
}
