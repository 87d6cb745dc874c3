package shell

import (
	"regexp"
	"strings"
	"sync"

	"picket/internal/core/action"
	"picket/internal/core/hole"
)

type sqlPatterns struct {
	data                     []*regexp.Regexp // strings, quoted names and comments, in each dialect
	destroys, changes, loads *regexp.Regexp
}

var sqlSyntax = sync.OnceValue(func() sqlPatterns {
	const (
		comments  = `|--[^\n]*|/\*(?:[^!](?s:.*?))?\*/`
		droppable = `table|database|schema|index|view|materialized|column|user|role|type|function|procedure|` +
			`trigger|sequence|extension|owned|keyspace|temporary|partition`
	)
	destructive := []string{
		`\bdrop\s+(?:` + droppable + `)\b`,
		`(?:^|;)\s*drop\s`,
		`\balter\s+table\s+\S+\s+drop\s+\S+\s*(?:;|$)`,
		`\btruncate\s+[\w\x60\[` + hole.Any + `]`,
		`\.drop(?:Database)?\(`, // MongoDB
		`^\s*flush(?:all|db)\b`, // Redis
	}
	return sqlPatterns{
		data: []*regexp.Regexp{
			regexp.MustCompile(`'[^']*'|"[^"]*"` + comments),
			regexp.MustCompile(`(?s:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")` + comments),
		},
		destroys: regexp.MustCompile(`(?i)` + strings.Join(destructive, "|")),
		loads:    regexp.MustCompile(`(?i)(?:\b(?:from|infile)|(?:file|\bread_\w+)\s*\()\s*$`),
		changes:  regexp.MustCompile(`(?i)(?:^|;)\s*(?:insert|update|delete|replace|create|alter|drop|vacuum)\b`),
	}
})

// sql marks DROP and TRUNCATE, and notes any change, outside strings and comments.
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
	}
	for _, data := range patterns.data {
		statements := data.ReplaceAllStringFunc(text, func(found string) string {
			if found[0] == '"' {
				return " name "
			}
			return " "
		})
		if patterns.destroys.MatchString(statements) {
			v.mark(action.DestructiveSQL)
		}
		v.changesData = v.changesData || patterns.changes.MatchString(statements)
	}
}
