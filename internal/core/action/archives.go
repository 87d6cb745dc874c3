package action

import "strings"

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

// zip takes every word after -x as a name to leave out.
func (v *invocation) zip() {
	for _, o := range v.options {
		if o.name == "--exclude" && o.after > 1 && o.after < len(v.operands) {
			v.operands = v.operands[:o.after]
		}
	}
}

// unzip writes to the working folder unless it is given another.
func (v *invocation) unzip() {
	if len(v.operands) > 0 && !v.has("-d", "--list") {
		v.write(word{text: ".", span: v.whole}, access{})
	}
}

// compress follows gzip and its like, which put their output beside each file that they read.
func (v *invocation) compress() {
	if v.has("--stdout", "--list", "-o") {
		return
	}
	for _, o := range v.operands {
		if o.text != "-" {
			v.touch(Write, v.dir, o.word, v.access())
		}
	}
}
