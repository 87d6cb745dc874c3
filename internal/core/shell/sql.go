package shell

import (
	"regexp"
	"strings"
	"sync"

	"picket/internal/core/action"
	"picket/internal/core/hole"
	"picket/internal/core/program"
)

type sqlPatterns struct {
	data                          []*regexp.Regexp // strings, quoted names and comments, in each dialect
	destroys, changes, loads      *regexp.Regexp
	rewrites, narrows, alwaysTrue *regexp.Regexp
	subquery, privilege, executes *regexp.Regexp
}

var sqlSyntax = sync.OnceValue(func() sqlPatterns {
	const (
		comments   = `|--[^\n]*|/\*(?:[^!](?s:.*?))?\*/`
		rewriting  = `delete\s+from\s|delete\s+\S+\s*$|update\s+(?:\S+\s+){1,3}set\s`
		alwaysTrue = `true|1|1\s*=\s*1|0\s*=\s*0|=|id\s*(?:>=?|<>|!=)\s*(?:0|-1)|id\s+is\s+not\s+null`
		droppable  = `table|database|schema|index|view|materialized|column|user|role|type|function|procedure|` +
			`trigger|sequence|extension|owned|keyspace|temporary|partition`
	)
	destructive := []string{
		`\bdrop\s+(?:` + droppable + `)\b`,
		`(?:^|;)\s*(?:drop|remove\s+(?:table|database|namespace))\s`,
		`\balter\s+table\s+\S+\s+drop\s+\S+\s*(?:[;,]|$)`,
		`\bcreate\s+or\s+replace\s+(?:table|database|schema)\b`,
		`\btruncate\s+[\w\x60\[{$%` + hole.Any + `]`,
		`\.drop(?:Database)?\(`, // MongoDB
		`\.(?:deleteMany|remove)\(\s*(?:\{\s*\}\s*)?\)|\.updateMany\(\s*\{\s*\}`,
		`(?m:^)\s*flush(?:all|db)\b`,                 // Redis
		`\bmatch\s*\(\w+\)\s*(?:detach\s+)?delete\b`, // Cypher
	}
	return sqlPatterns{
		data: []*regexp.Regexp{
			regexp.MustCompile(`'[^']*'|"[^"]*"` + comments),
			regexp.MustCompile(`(?s:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")` + comments),
		},
		destroys:   regexp.MustCompile(`(?i)` + strings.Join(destructive, "|")),
		loads:      regexp.MustCompile(`(?i)(?:\b(?:from|infile)|(?:file|\bread_\w+)\s*\()\s*$`),
		rewrites:   regexp.MustCompile(`(?i)(?:^|\)|\bbegin\b)\s*(?:` + rewriting + `)`),
		narrows:    regexp.MustCompile(`(?i)\b(?:where|limit|join)\b`),
		alwaysTrue: regexp.MustCompile(`(?i)\b(?:where|or)[\s(]+(?:` + alwaysTrue + `)[\s)]*(?:$|returning\b)`),
		subquery:   regexp.MustCompile(`(?i)\(\s*select\b[^()]*\)`),
		privilege:  regexp.MustCompile(`(?i)\btruncate\s+(?:on|or)\s`),
		executes:   regexp.MustCompile(`(?i)\bexec(?:ute)?(?:\s+immediate|\s+format)?[\s(]*$`),
		changes:    regexp.MustCompile(`(?i)(?:^|;)\s*(?:insert|update|delete|replace|create|alter|drop|vacuum)\b`),
	}
})

// changesEveryRow finds a DELETE or an UPDATE that nothing narrows.
func (p sqlPatterns) changesEveryRow(statements string) bool {
	for statement := range strings.SplitSeq(statements, ";") {
		if !p.rewrites.MatchString(statement) {
			continue
		}
		statement = p.subquery.ReplaceAllString(statement, "()")
		if !p.narrows.MatchString(statement) || p.alwaysTrue.MatchString(statement) {
			return true
		}
	}
	return false
}

// opensScratchDatabase reports whether the database is in memory or a temp file.
func (v *invocation) opensScratchDatabase() bool {
	if v.remote || !v.firstOperandIs(program.RoleDatabase) {
		return false
	}
	name := v.operand(0)
	attaches := strings.Contains(strings.ToLower(joined(v.args)+v.io.in), "attach")
	isTemp := !hole.IsUnknown(name) && v.Zone(v.resolve(name)) == action.Temp
	return !attaches && (name == ":memory:" || isTemp)
}

// sql marks what drops, empties or overwrites a whole table, and notes any change, outside strings and comments.
// A string may name a file to load, as in readfile() and COPY.
func (v *invocation) sql(text string) {
	if text == "" {
		return
	}
	patterns := sqlSyntax()
	for _, l := range literals(text) {
		if strings.Contains(l.text, "/") && patterns.loads.MatchString(l.before) {
			v.guess(v.word(l.text))
		}
		if patterns.executes.MatchString(l.before) {
			v.sql(v.charged(l.text))
		}
	}
	for _, data := range patterns.data {
		statements := data.ReplaceAllStringFunc(text, func(found string) string {
			if found[0] == '"' {
				return " name "
			}
			return " "
		})
		statements = patterns.privilege.ReplaceAllString(statements, " ")
		destroys := patterns.destroys.MatchString(statements) || patterns.changesEveryRow(statements)
		if destroys && !v.opensScratchDatabase() {
			v.mark(action.DestructiveSQL)
		}
		v.changesData = v.changesData || patterns.changes.MatchString(statements)
	}
}
