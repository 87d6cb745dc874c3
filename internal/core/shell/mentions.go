package shell

import (
	"regexp"
	"strings"
	"sync"
)

type mentionPatterns struct {
	textBefore, textAfter, opens, callBefore, assigns *regexp.Regexp
}

var mentionIdioms = sync.OnceValue(func() mentionPatterns {
	const textMethods = `replace|replaceAll|includes|startswith|endswith|startsWith|endsWith|indexOf|count|write|` +
		`exists|existsSync|isfile`
	const openers = `(?i:open|path|read|load|dotenv|copy|move|link|rename|glob|input|file|require|import)`
	return mentionPatterns{
		textBefore: regexp.MustCompile(`(?:(?:[^.\w]|^)print|console\.log|\.(?:` + textMethods + `))\(\s*$|[=!]=\s*$`),
		textAfter:  regexp.MustCompile(`^\s*(?:(?:not\s+)?in\s|[=!]=)`),
		opens:      regexp.MustCompile(openers + `\w*\(\s*([^\s)][\w.]*)`),
		callBefore: regexp.MustCompile(`[\w)]\(\s*(?:\w+\s*=\s*)?[rbf]?$|[/+=]\s*[rbf]?$`),
		assigns:    regexp.MustCompile(`(?m)(\w+)\s*=\s*(?:;|$)`),
	}
})

// onlyMentions reports whether a literal such as ".env" is a word to the code, and not a file that it opens.
func (c *inlineCode) onlyMentions(l literal) bool {
	if !strings.Contains(l.text, ".env") || strings.Contains(l.text, "/") {
		return false
	}
	idioms := mentionIdioms()
	if idioms.callBefore.MatchString(l.before) && !idioms.textBefore.MatchString(l.before) {
		return false
	}
	if c.mayRun {
		return false
	}
	if c.opensOnlyLiterals == nil {
		c.opensOnlyLiterals = new(opensOnlyLiterals(c.Text))
	}
	isTested := idioms.textAfter.MatchString(l.after) && !strings.Contains(l.before, "for ")
	return *c.opensOnlyLiterals || isTested && strings.HasSuffix(strings.TrimSpace(l.before), "if")
}

// opensOnlyLiterals reports whether each file that the code opens is named by a literal, or by a variable set to one.
func opensOnlyLiterals(code string) bool {
	idioms := mentionIdioms()
	all := literals(code)
	isLiteral := map[string]bool{`"`: true}
	for _, match := range idioms.assigns.FindAllStringSubmatch(withoutLiterals(code, all), -1) {
		isLiteral[match[1]] = true
	}
	var marked strings.Builder // each literal is one quote
	done := 0
	for _, l := range all {
		marked.WriteString(code[done:l.start] + `" `)
		done = l.end
	}
	marked.WriteString(code[done:])
	for _, match := range idioms.opens.FindAllStringSubmatch(marked.String(), -1) {
		if !isLiteral[match[1]] {
			return false
		}
	}
	return containsAny(marked.String(), "open(", "Path(", "File", "print(", "console.log(") &&
		!containsAny(marked.String(), "map(", "path.join(", "<", "ARGV")
}
