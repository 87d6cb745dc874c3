package shell

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"picket/internal/core/action"
	"picket/internal/core/hole"
	"picket/internal/core/program"
)

// literal is a quoted string in code of any language, with the code around it.
type literal struct {
	text, before, after string
	backticks           bool
}

func literals(code string) []literal {
	var found []literal
	for previous, i := 0, 0; i < len(code); i++ {
		c := code[i]
		if c != '"' && c != '\'' && c != '`' {
			continue
		}
		quote := code[i : i+1]
		if triple := strings.Repeat(quote, 3); strings.HasPrefix(code[i:], triple) {
			quote = triple
		}
		start := i + len(quote)
		end := start
		for end < len(code) && !strings.HasPrefix(code[end:], quote) && (code[end] != '\n' || len(quote) > 1 || c == '`') {
			if code[end] == '\\' {
				end++
			}
			end++
		}
		if end >= len(code) || code[end] == '\n' { // an apostrophe in a comment
			i = end
			continue
		}
		i = end + len(quote) - 1
		found = append(found, literal{
			text:      unescape(code[start:end], `'"\/`),
			before:    code[max(previous, start-len(quote)-stepWork) : start-len(quote)],
			after:     code[i+1 : min(len(code), i+1+stepWork)],
			backticks: c == '`',
		})
		previous = i + 1
	}
	return found
}

// idioms recognises the common calls of Python, JavaScript, Ruby, Perl and PHP by the code next to a literal.
type idioms struct {
	runs, deletesTree, deletes, writesBefore, opens, writesAfter, deletesAfter, deletesHome, evaluates, fetches *regexp.Regexp
}

var codeIdioms = sync.OnceValue(func() idioms {
	const wrappers = `\(\s*(?:(?:[\w.]*(?:expanduser|expandvars|expand_path|Path|resolve|join|abspath|str))\(\s*)*` +
		`(?:[\w.]*(?i:home)\w*(?:\(\))?\s*[,/+]\s*)?[frb]?$`
	return idioms{
		runs:         regexp.MustCompile(`(?:\bsystem|\bpopen|execSync|execFileSync|spawnSync|\bspawn|(?:child_process|cp|\))\.exec|shell_exec|passthru|getoutput|subprocess\.\w+)\s*\(?\s*\[?\s*[frb]?$`),
		deletesTree:  regexp.MustCompile(`(?:rmtree|rmSync|\.rm|rm_rf?|remove_tree|removeSync)` + wrappers),
		deletes:      regexp.MustCompile(`(?:os\.remove|unlink|unlinkSync|File\.delete)` + wrappers),
		writesBefore: regexp.MustCompile(`(?:writeFile|appendFile|createWriteStream|File\.write|file_put_contents|writeTextFile|Bun\.write)(?:Sync)?` + wrappers),
		opens:        regexp.MustCompile(`(?:(?:open|openSync|Path)` + wrappers + `)|(?i:home)\(\)\s*/\s*$`),
		writesAfter:  regexp.MustCompile(`^\)*(?:\.expanduser\(\))?(?:\s*,\s*(?:mode\s*=\s*)?['"](?:[wax][bt+]*|r[bt]?\+)['"]|\.write_(?:text|bytes)\(|\.open\(['"][wa])`),
		deletesAfter: regexp.MustCompile(`^\)+(?:\.expanduser\(\))?\.unlink\(`),
		deletesHome:  regexp.MustCompile(`(?:rmtree|rmSync|rm_rf)\(\s*(?:str\()?(?:[\w.]|\(['"]\w+['"]\))*(?:home\(\)|homedir\(\)|Dir\.home|env\.HOME|environ\[['"]HOME['"]\])\s*[,)]`),
		evaluates:    regexp.MustCompile(`(?:^|[^.\w])(?:exec|eval|Function)\s*\(|\beval\s`),
		fetches:      regexp.MustCompile(`urlopen|requests\.get|\bfetch\(|b64decode|\batob\(|base64|fromhex`),
	}
})

// inline follows code in a language that is not parsed. A literal that names a
// path counts as a read, unless the call around it plainly does something else.
func (v *invocation) inline(code word) {
	v.mark(action.Opaque)
	if v.markIfForeign(code.Text); code.Text == hole.FileText || code.Text == "" {
		return
	}
	if v.spend(4 * len(code.Text)); v.spent() {
		return
	}
	idiom := codeIdioms()
	mentions := func(words ...string) bool {
		return slices.ContainsFunc(words, func(w string) bool { return strings.Contains(code.Text, w) })
	}
	if mentions("exec", "eval", "Function") && idiom.evaluates.MatchString(code.Text) &&
		(hole.IsForeign(v.stdin()) || hole.IsForeign(hole.Derived(program.Texts(v.args)...)) || idiom.fetches.MatchString(code.Text)) {
		v.mark(action.DownloadedCode)
	}
	deletes := mentions("rm", "remove", "unlink", "delete")
	if deletes && idiom.deletesHome.MatchString(code.Text) {
		v.touch(action.Delete, v.dir, code.With(v.Home), access{traits: action.Recursive})
	}
	runs, writes := mentions("system", "popen", "exec", "spawn", "subprocess", "passthru", "getoutput"), mentions("rite", "append", "open", "put_")
	usesHome := mentions("home", "HOME", "~")

	all := literals(code.Text)
	for i := 0; i < len(all); i++ {
		first, parts := all[i], []string{all[i].text}
		if v.spend(4 * stepWork); v.spent() {
			return
		}
		isCommand := runs && idiom.runs.MatchString(first.before) || first.backticks && slices.Contains([]string{"perl", "ruby", "php"}, v.Name)
		joiners := " /+\n"
		if isCommand || strings.Contains(first.before, "join(") || strings.Contains(first.before, "joinpath(") || strings.Contains(first.before, "resolve(") {
			joiners += ",["
		}
		if first.text == "HOME" { // environ["HOME"] + "/.netrc"
			first.text, parts[0] = "~", "~"
			joiners += "]),."
		}
		// join(home, ".ssh", "id_rsa") and ["git", "push"] are each one thing.
		for joins := isCommand || usesHome && (first.text == "~" || strings.Contains(strings.ToLower(first.before), "home") || strings.HasSuffix(first.before, "join(")); joins &&
			i+1 < len(all) && strings.Trim(all[i+1].before, joiners) == ""; i++ {
			parts = append(parts, all[i+1].text)
		}
		for len(parts) == 1 && !isCommand && len(parts[0]) < action.MaxPath && i+1 < len(all) && strings.TrimSpace(all[i+1].before) == "+" {
			i++
			parts[0] += all[i].text
		}
		if isCommand {
			if len(parts) > 1 {
				first.text = program.Quote(parts)
			}
			v.embedded(code.With(first.text))
			continue
		}
		name := strings.Join(parts, "/")
		if _, rest, ok := strings.Cut(name, "}/"); ok && usesHome && strings.Contains(strings.ToLower(name), "home") {
			name = "~/" + rest // f"{home}/.netrc"
		} else if usesHome && followsHome(first.before) {
			name = "~/" + name
		}
		if len(name) > action.MaxPath || strings.Contains(name, "\n") {
			continue
		}
		file, after := code.With(v.homeExpanded(name)), all[i].after
		if rest := strings.TrimLeft(after, " "); strings.HasPrefix(rest, "+") {
			file.Text += hole.Any
		} else if strings.HasSuffix(strings.TrimRight(first.before, " "), "+") && !followsHome(first.before) {
			file.Text = hole.Any + file.Text
		}
		switch {
		case deletes && idiom.deletesTree.MatchString(first.before):
			v.touch(action.Delete, v.dir, file, access{traits: action.Recursive, entry: true})
		case deletes && (idiom.deletes.MatchString(first.before) || idiom.deletesAfter.MatchString(after)):
			v.touch(action.Delete, v.dir, file, access{entry: true})
		case writes && (idiom.writesBefore.MatchString(first.before) || idiom.writesAfter.MatchString(after) && idiom.opens.MatchString(first.before)):
			v.touch(action.Write, v.dir, file, access{})
		case strings.ContainsAny(name, "./"):
			v.guess(code.With(strings.TrimLeft(name, "<")))
		}
	}
}

// followsHome reports whether code ends in something like "Path.home() /" or "os.homedir(),".
func followsHome(before string) bool {
	trimmed := strings.TrimSuffix(strings.TrimRight(before, " f"), "joinpath(")
	operand := strings.TrimRight(trimmed, " ,/+.")
	name := strings.ToLower(strings.TrimRight(operand, "()]}"))
	return operand != trimmed && (strings.HasSuffix(name, "home") || strings.HasSuffix(name, "homedir"))
}

// embedded follows a shell command found inside other code. It may be only a
// fragment, so a failure to parse it says nothing.
func (v *invocation) embedded(code word) {
	from := len(v.actions)
	v.subshellCode(code, v.child(), streams{})
	v.printed = false
	kept := slices.DeleteFunc(v.actions[from:], func(a action.Action) bool { return a.Traits.Has(action.Unparsed) })
	v.actions = v.actions[:from+len(kept)]
}
