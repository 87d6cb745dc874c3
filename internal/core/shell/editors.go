package shell

import (
	"regexp"
	"strings"
	"sync"
	"unicode"

	"picket/internal/core/action"
	"picket/internal/core/program"
)

// sedFileCommand matches the commands r and w, after a line number or a /pattern/ if there is one.
var sedFileCommand = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)(?:^|[;{])\s*(?:[\d$,]*|/[^/\n]*/)\s*([rRwW]) +(\S*[^\s/])$`)
})

// sedRunCommand matches the command e with the text after it, and an s command with the flag e.
var sedRunCommand = sync.OnceValue(func() *regexp.Regexp {
	const address = `(?:^|[;{])\s*(?:[\d$,]*|/[^/\n]*/)\s*`
	var substitutions []string
	for _, delimiter := range []string{"/", `\|`, "#", "@", ",", "!", ":"} {
		part := `(?:[^\\\n` + delimiter + `]|\\.)*` + delimiter
		substitutions = append(substitutions, "s"+delimiter+part+part)
	}
	const flags = `[gpiImM\d]*`
	runsResult := `(?:` + strings.Join(substitutions, "|") + `)` + flags + `e` + flags
	return regexp.MustCompile(address + `(?:e +([^\n]+)|(?:e|` + runsResult + `)\s*(?:$|[;}\n]))`)
})

// sedEndsInE spares most programs that expression.
func sedEndsInE(script string) bool {
	for i := range len(script) {
		startsWord := i == 0 || !unicode.IsLetter(rune(script[i-1])) || strings.IndexByte("gpiI", script[i-1]) >= 0
		endsWord := i+1 == len(script) || strings.IndexByte(" ;}\ngpiI", script[i+1]) >= 0
		if script[i] == 'e' && startsWord && endsWord {
			return true
		}
	}
	return false
}

// sedRuns follows GNU sed's e, which runs its own text or else a line of the input.
func (v *invocation) sedRuns(script word) {
	if !sedEndsInE(script.Text) {
		return
	}
	for _, match := range sedRunCommand().FindAllStringSubmatch(v.charged(script.Text), stepWork) {
		if match[1] == "" {
			v.mark(action.Unresolved)
		} else {
			v.embedded(script.With(match[1]))
		}
	}
}

// sed's program is data, except for a command that it runs and a file that it plainly reads or writes.
func (v *invocation) sed() {
	v.dropBackupSuffix()
	for _, script := range v.programTexts("--expression") {
		v.sedRuns(script)
		if !containsAny(strings.ToLower(script.Text), "r ", "w ") {
			continue
		}
		for _, match := range sedFileCommand().FindAllStringSubmatch(v.charged(script.Text), stepWork) {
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
	if v.firstOperandIs(program.RolePattern) {
		return []word{v.Operands[0].Word}
	}
	return v.ValuesOf(option)
}

// dropBackupSuffix drops the word that BSD's sed takes after -i.
func (v *invocation) dropBackupSuffix() {
	attached, _ := v.ValueOf("--in-place")
	if !v.Modes.Has(program.InPlace) || attached.Text != "" || len(v.Operands) < 2 {
		return
	}
	first := v.operand(0)
	if first == "" || first[0] == '.' && !v.Modes.Has(program.Scripted) {
		v.Operands = v.Operands[1:]
		v.AssignRoles()
	}
}

// awk's program is data, except for a command that it plainly runs and a file that it plainly names.
func (v *invocation) awk() {
	include, _ := v.ValueOf("--include")
	if include.Text == "inplace" {
		v.Modes |= program.InPlace
		v.AssignRoles()
	}
	for _, script := range v.programTexts("--source") {
		for _, l := range literals(script.Text) {
			v.awkLiteral(script.With(l.text), l)
		}
	}
	for i, o := range v.Operands {
		isAssignment := strings.Contains(o.Text, "=") && !strings.Contains(o.Text, "/")
		if isAssignment && o.Role != program.RolePattern {
			v.Operands[i].Role = program.RoleText
		}
	}
}

func (v *invocation) awkLiteral(w word, l literal) {
	before := strings.TrimRight(l.before, " ")
	statement := before[strings.LastIndexAny(before, ";{}(")+1:]
	pipesIn := strings.HasPrefix(strings.ReplaceAll(l.after, " ", ""), "|getline")
	pipesOut := strings.HasSuffix(before, " |") && strings.Contains(before, "print")
	switch {
	case strings.HasSuffix(before, "system(") || pipesIn || pipesOut:
		v.embedded(w)
	case strings.HasSuffix(before, "<") && strings.Contains(before, "getline"):
		v.touch(action.Read, v.dir, w, access{})
	case strings.HasSuffix(before, ">") && strings.Contains(statement, "print"):
		v.touch(action.Write, v.dir, w, access{})
	}
}
