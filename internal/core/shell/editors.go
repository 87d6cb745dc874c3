package shell

import (
	"regexp"
	"strings"
	"sync"

	"picket/internal/core/action"
	"picket/internal/core/program"
)

// sedFileCommand matches the commands r and w, after a line number or a /pattern/ if there is one.
var sedFileCommand = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)(?:^|[;{])\s*(?:[\d$,]*|/[^/\n]*/)\s*([rRwW]) +(\S*[^\s/])$`)
})

// sed's program is data, except for a file that it plainly reads or writes.
func (v *invocation) sed() {
	v.dropBackupSuffix()
	for _, script := range v.programTexts("--expression") {
		if lower := strings.ToLower(script.Text); !strings.Contains(lower, "r ") && !strings.Contains(lower, "w ") {
			continue
		}
		for _, match := range sedFileCommand().FindAllStringSubmatch(v.copied(script.Text), stepWork) {
			kind := action.Write
			if strings.EqualFold(match[1], "r") {
				kind = action.Read
			}
			v.touch(kind, v.dir, script.With(match[2]), access{})
		}
	}
}

// programTexts returns the program of sed or awk, from its operand or from the given option.
func (v *invocation) programTexts(option string) []word {
	if len(v.Operands) > 0 && v.Operands[0].Role == "pattern" {
		return []word{v.Operands[0].Word}
	}
	return v.ValuesOf(option)
}

// dropBackupSuffix drops the word that BSD's sed takes after -i.
func (v *invocation) dropBackupSuffix() {
	if suffix, _ := v.ValueOf("--in-place"); !v.Modes.Has(program.InPlace) || suffix.Text != "" || len(v.Operands) < 2 {
		return
	}
	if first := v.Operands[0].Text; first == "" || first[0] == '.' && !v.Modes.Has(program.Scripted) {
		v.Operands = v.Operands[1:]
		v.AssignRoles()
	}
}

// awk's program is data, except for a command that it plainly runs and a file that it plainly names.
func (v *invocation) awk() {
	if include, _ := v.ValueOf("--include"); include.Text == "inplace" {
		v.Modes |= program.InPlace
		v.AssignRoles()
	}
	for _, program := range v.programTexts("--source") {
		for _, l := range literals(program.Text) {
			switch before := strings.TrimRight(l.before, " "); {
			case strings.HasSuffix(before, "system("), strings.HasPrefix(strings.ReplaceAll(l.after, " ", ""), "|getline"),
				strings.HasSuffix(before, " |") && strings.Contains(before, "print"):
				v.embedded(program.With(l.text))
			case strings.HasSuffix(before, "<") && strings.Contains(before, "getline"):
				v.touch(action.Read, v.dir, program.With(l.text), access{})
			case strings.HasSuffix(before, ">") && strings.Contains(before[strings.LastIndexAny(before, ";{}(")+1:], "print"):
				v.touch(action.Write, v.dir, program.With(l.text), access{})
			}
		}
	}
	for i, o := range v.Operands {
		if o.Role != "pattern" && strings.Contains(o.Text, "=") && !strings.Contains(o.Text, "/") {
			v.Operands[i].Role = "text"
		}
	}
}

// patch writes the files that a diff names, if the command holds the diff.
func (v *invocation) patch() {
	if v.Modes.Has(program.Lists) || len(v.Operands) > 0 && v.Operands[0].Role == "write" {
		return
	}
	diff := v.stdin()
	for _, file := range append(v.ValuesOf("--input"), v.OperandWords()...) {
		diff += "\n" + v.content(v.Real(absolute(v.dir, file.Text)))
	}
	if v.Has("--directory") && v.Name == "patch" {
		v.write(word{Text: ".", Span: v.whole}, access{})
	}
	for line := range strings.Lines(diff) {
		if name, ok := strings.CutPrefix(line, "+++ "); ok {
			name, _, _ = strings.Cut(strings.TrimSpace(name), "\t")
			v.write(word{Text: strings.TrimPrefix(name, "b/"), Span: v.whole}, access{})
		}
	}
}
