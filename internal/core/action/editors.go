package action

import (
	"regexp"
	"strings"
	"sync"
)

// sedFileCommand matches the commands r and w, after a line number or a /pattern/ if there is one.
var sedFileCommand = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)(?:^|[;{])\s*(?:[\d$,]*|/[^/\n]*/)\s*([rRwW]) +(\S*[^\s/])$`)
})

// sed's program is data, except for a file that it plainly reads or writes.
func (v *invocation) sed() {
	v.dropBackupSuffix()
	for _, script := range v.programTexts("--expression") {
		if lower := strings.ToLower(script.text); !strings.Contains(lower, "r ") && !strings.Contains(lower, "w ") {
			continue
		}
		for _, match := range sedFileCommand().FindAllStringSubmatch(v.copied(script.text), stepWork) {
			kind := Write
			if strings.EqualFold(match[1], "r") {
				kind = Read
			}
			v.touch(kind, v.dir, script.with(match[2]), access{})
		}
	}
}

// programTexts returns the program of sed or awk, from its operand or from the given option.
func (v *invocation) programTexts(option string) []word {
	if len(v.operands) > 0 && v.operands[0].role == "pattern" {
		return []word{v.operands[0].word}
	}
	return v.valuesOf(option)
}

// dropBackupSuffix drops the word that BSD's sed takes after -i.
func (v *invocation) dropBackupSuffix() {
	if suffix, _ := v.valueOf("--in-place"); !v.modes.has(modeInPlace) || suffix.text != "" || len(v.operands) < 2 {
		return
	}
	if first := v.operands[0].text; first == "" || first[0] == '.' && !v.modes.has(modeScripted) {
		v.operands = v.operands[1:]
		v.assignRoles()
	}
}

// awk's program is data, except for a command that it plainly runs and a file that it plainly names.
func (v *invocation) awk() {
	if include, _ := v.valueOf("--include"); include.text == "inplace" {
		v.modes |= modeInPlace
		v.assignRoles()
	}
	for _, program := range v.programTexts("--source") {
		for _, l := range literals(program.text) {
			switch before := strings.TrimRight(l.before, " "); {
			case strings.HasSuffix(before, "system("), strings.HasPrefix(strings.ReplaceAll(l.after, " ", ""), "|getline"),
				strings.HasSuffix(before, " |") && strings.Contains(before, "print"):
				v.embedded(program.with(l.text))
			case strings.HasSuffix(before, "<") && strings.Contains(before, "getline"):
				v.touch(Read, v.dir, program.with(l.text), access{})
			case strings.HasSuffix(before, ">") && strings.Contains(before[strings.LastIndexAny(before, ";{}(")+1:], "print"):
				v.touch(Write, v.dir, program.with(l.text), access{})
			}
		}
	}
	for i, o := range v.operands {
		if o.role != "pattern" && strings.Contains(o.text, "=") && !strings.Contains(o.text, "/") {
			v.operands[i].role = "text"
		}
	}
}

// patch writes the files that a diff names, if the command holds the diff.
func (v *invocation) patch() {
	if v.modes.has(modeLists) || len(v.operands) > 0 && v.operands[0].role == "write" {
		return
	}
	diff := v.stdin()
	for _, file := range append(v.valuesOf("--input"), v.operandWords()...) {
		diff += "\n" + v.content(v.real(absolute(v.dir, file.text)))
	}
	if v.has("--directory") && v.name == "patch" {
		v.write(word{text: ".", span: v.whole}, access{})
	}
	for line := range strings.Lines(diff) {
		if name, ok := strings.CutPrefix(line, "+++ "); ok {
			name, _, _ = strings.Cut(strings.TrimSpace(name), "\t")
			v.write(word{text: strings.TrimPrefix(name, "b/"), span: v.whole}, access{})
		}
	}
}
