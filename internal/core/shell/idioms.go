package shell

import (
	"regexp"
	"strings"
	"sync"
)

// idioms recognises the common calls of Python, JavaScript, Ruby, Perl and PHP.
type idioms struct {
	// These match the code before a literal.
	runs, deletesTree, deletes, writesBefore, opens *regexp.Regexp
	// These match the code after one.
	writesAfter, deletesAfter *regexp.Regexp
	// These match anywhere.
	deletesHome, evaluates, fetches *regexp.Regexp
}

var codeIdioms = sync.OnceValue(func() idioms {
	// What may stand between a function's name and the literal that is its path.
	const wrappers = `\(\s*(?:(?:[\w.]*(?:expanduser|expandvars|expand_path|Path|resolve|join|abspath|str))\(\s*)*` +
		`(?:[\w.]*(?i:home)\w*(?:\(\))?\s*[,/+]\s*)?[frb]?$`
	const (
		runners = `\bsystem|\bpopen|execSync|execFileSync|spawnSync|\bspawn|(?:child_process|cp|\))\.exec|` +
			`shell_exec|passthru|getoutput|subprocess\.\w+`
		writers     = `writeFile|appendFile|createWriteStream|File\.write|file_put_contents|writeTextFile|Bun\.write`
		writeMode   = `\s*,\s*(?:mode\s*=\s*)?['"](?:[wax][bt+]*|r[bt]?\+)['"]`
		writeMethod = `\.write_(?:text|bytes)\(|\.open\(['"][wa]`
		home        = `(?:[\w.]|\(['"]\w+['"]\))*(?:home\(\)|homedir\(\)|Dir\.home|env\.HOME|environ\[['"]HOME['"]\])`
	)
	return idioms{
		runs:         regexp.MustCompile(`(?:` + runners + `)\s*\(?\s*\[?\s*[frb]?$`),
		deletesTree:  regexp.MustCompile(`(?:rmtree|rmSync|\.rm|rm_rf?|remove_tree|removeSync)` + wrappers),
		deletes:      regexp.MustCompile(`(?:os\.remove|unlink|unlinkSync|File\.delete)` + wrappers),
		writesBefore: regexp.MustCompile(`(?:` + writers + `)(?:Sync)?` + wrappers),
		opens:        regexp.MustCompile(`(?:(?:open|openSync|Path)` + wrappers + `)|(?i:home)\(\)\s*/\s*$`),
		writesAfter:  regexp.MustCompile(`^\)*(?:\.expanduser\(\))?(?:` + writeMode + `|` + writeMethod + `)`),
		deletesAfter: regexp.MustCompile(`^\)+(?:\.expanduser\(\))?\.unlink\(`),
		deletesHome:  regexp.MustCompile(`(?:rmtree|rmSync|rm_rf)\(\s*(?:str\()?` + home + `\s*[,)]`),
		evaluates:    regexp.MustCompile(`(?:^|[^.\w])(?:exec|eval|Function)\s*\(|\beval\s`),
		fetches:      regexp.MustCompile(`urlopen|requests\.get|\bfetch\(|b64decode|\batob\(|base64|fromhex`),
	}
})

// writes reports whether the literal is the path of a file that is written.
func (i idioms) writes(l literal) bool {
	return i.writesBefore.MatchString(l.before) || i.writesAfter.MatchString(l.after) && i.opens.MatchString(l.before)
}

// followsHome reports whether code ends in something like "Path.home() /" or "os.homedir(),".
func followsHome(before string) bool {
	trimmed := strings.TrimSuffix(strings.TrimRight(before, " f"), "joinpath(")
	operand := strings.TrimRight(trimmed, " ,/+.")
	name := strings.ToLower(strings.TrimRight(operand, "()]}"))
	return operand != trimmed && (strings.HasSuffix(name, "home") || strings.HasSuffix(name, "homedir"))
}
