package shell

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"picket/internal/core/action"
	"picket/internal/core/hole"
)

type databasePatterns struct {
	statement, executes, empties, tearsDown *regexp.Regexp
}

var databaseIdioms = sync.OnceValue(func() databasePatterns {
	const keywords = `drop|remove|truncate|delete|update|alter|begin|set|use|with|pragma|match`
	const senders = `exec\w*|query\w*|raw|run|sql|prepare|statement|unsafe`
	const noFilter = `\(\s*(?:\{\s*(?:where:\s*\{\s*\}\s*)?\}\s*)?\)`
	const held = `(?i:(?:db_?)?(?:instance|cluster|bucket|table|volume|stack|snapshot|collection|namespace|database)s?)`
	const deletesHeld = `(?:\.(?:delete|terminate)_?|\bnew (?:Delete|Terminate))` + held + `(?:Command)?\(`
	empties := []string{
		`\.(?:objects|all\(\)|query|query\(\w+\))\.delete\(\)`,                     // Django, SQLAlchemy
		`\.(?:deleteMany|delete_many)` + noFilter,                                  // MongoDB, Prisma
		`\.(?:remove|destroy)\(\s*\{\s*(?:where:\s*\{\s*\}\s*)?\}\s*\)`,            // MongoDB, Sequelize
		`\b[A-Z]\w*(?:\.all|\.unscoped)?\.(?:delete|destroy)_all\b(?:[^(]|$)`,      // Active Record
		`Repo\.delete_all\(\s*[A-Z][\w.]*\s*\)`,                                    // Ecto
		`(?:::|->)truncate\(\)|(?:::query\(\)|::table\(\s*\))->delete\(\)`,         // Eloquent
		`\b(?:knex|db)\(\s*\)\.(?:del|delete|truncate)\(\)`,                        // Knex
		`\.sync\(\s*\{\s*force:\s*true|\btruncate:\s*true|\.truncate_tables\b`,     // Sequelize, Active Record
		`(?i:(?:\.|::)drop_?(?:all|database|collection|table|schema|ifexists)\w*)`, // most of them
		`\bdb\.delete\(\w+\)\s*(?:$|[;)])|\bDB\[:\w+\]\.(?:delete|truncate)\b`,     // Drizzle, Sequel
		`\bdb(?:\.\w+|\[\w*\])\.drop\(\)`,
		`\.objects(?:\.all\(\))?\.update\(|\bexecute\(\s*delete\(\w+\)\s*\)`,          // Django, SQLAlchemy
		`\b[A-Z]\w*(?:\.all)?\.(?:update_all\b|(?:find_)?each\(&:(?:destroy|delete))`, // Active Record
		`\.deleteFrom\(\s*\)\s*\.execute\(`,                                           // Kysely
		`\.updateMany\(\s*\{\s*data:\s*\{[^{}]*\}\s*\}\s*\)`,                          // Prisma
		`(?i:\.flush_?(?:all|db)\b)`,                                                  // Redis
	}
	return databasePatterns{
		statement: regexp.MustCompile(`(?i)^\s*(?:` + keywords + `)\b`),
		executes:  regexp.MustCompile(`(?i)(?:\.|::|->|\$)(?:` + senders + `)\s*\(`),
		empties:   regexp.MustCompile(strings.Join(empties, "|")),
		tearsDown: regexp.MustCompile(deletesHeld),
	}
})

// mayDestroyData spares most texts the expressions, which are slow.
func mayDestroyData(text string) bool {
	const shortest = len("drop t")
	if len(text) < shortest {
		return false
	}
	text = strings.ToLower(text)
	return containsAny(text, "drop", "truncate", "del", "update", "destroy", "flush", "remove", "force",
		"terminate")
}

func startsAsStatement(text string) bool { return databaseIdioms().statement.MatchString(text) }

// databaseCode marks code that empties a table through an ORM, or sends a statement that does.
func (v *invocation) databaseCode(code string, all []literal) {
	if strings.Contains(code, ":memory:") {
		return
	}
	calls := withoutLiterals(code, all)
	if mayDestroyData(calls) {
		v.destroyingCalls(calls)
	}
	executes := sync.OnceValue(func() bool { return databaseIdioms().executes.MatchString(calls) })
	for i, l := range all {
		start := l.text[:min(len(l.text), 4*stepWork)]
		isStatement := mayDestroyData(start) && startsAsStatement(l.text)
		if !isStatement || isEdit(l) {
			continue
		}
		if isTaggedSQL(l) || executes() {
			v.sql(statementAt(all[i:min(len(all), i+stepWork)]))
		}
	}
}

// destroyingCalls marks the calls of an ORM that empty a table, and those of a cloud's library that delete.
func (v *invocation) destroyingCalls(calls string) {
	if databaseIdioms().empties.MatchString(calls) {
		v.mark(action.DestructiveSQL)
	}
	if databaseIdioms().tearsDown.MatchString(calls) {
		v.mark(action.TearsDown)
	}
}

// isTaggedSQL reports whether a literal is a template that a library sends, as in sql`...`.
func isTaggedSQL(l literal) bool {
	return l.backticks && (strings.HasSuffix(l.before, "sql") || strings.HasSuffix(l.before, "Raw"))
}

// isEdit reports whether a literal is text that the code looks for or puts in a file.
func isEdit(l literal) bool { return containsAny(l.before, "replace(", ".write(", "print(") }

// statementAt joins the first literal with those that go on from it.
func statementAt(all []literal) string {
	statement := all[0].text
	for _, next := range all[1:] {
		if strings.Trim(next.before, " +.f\\\n\t") != "" {
			break
		}
		statement += next.text
	}
	return statement
}

func withoutLiterals(code string, all []literal) string {
	var rest strings.Builder
	done := 0
	for _, l := range all {
		rest.WriteString(code[done:l.start])
		done = l.end
	}
	rest.WriteString(code[done:])
	return rest.String()
}

// redis marks the deletion of whatever keys a search finds, through xargs or in a script.
func (v *invocation) redis() {
	switch strings.ToLower(v.operand(0)) {
	case "del", "unlink":
		isSearch := func(run action.Action) bool { return run.Command.Row() == v.Row() }
		if hole.StartsUnknown(v.operand(1)) && slices.ContainsFunc(v.runsBefore(), isSearch) {
			v.mark(action.DestructiveSQL)
		}
	case "eval":
		script := strings.ToLower(v.operand(1))
		deletesFound := containsAny(script, "'keys'", `"keys"`) && containsAny(script, "del", "unlink")
		if deletesFound || strings.Contains(script, "flush") {
			v.mark(action.DestructiveSQL)
		}
	}
}
