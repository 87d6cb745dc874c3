package program

import (
	"path"
	"slices"
	"strings"
)

// ResetsData reports whether a tool, a script or a task says by its words that it drops or empties a database.
func (c *Command) ResetsData() bool {
	if namesWord.has(c.Name) || c.endsInHelp() {
		return false
	}
	const usualWords = 16
	all := appendWords(make([]string, 0, usualWords), c.Name)
	plain := slices.Clone(all) // without the options
	if slices.ContainsFunc(all, sparesWord.has) {
		return false
	}
	hasGoals := c.Modes.Has(anyOrder)
	for i, arg := range c.Args[:min(len(c.Args), maxVerbArguments)] {
		text := c.taskText(i)
		if beginsNames(text, hasGoals) && !c.isOptionValue(i) {
			break
		}
		start := len(all)
		all = appendWords(all, text)
		isOption := strings.HasPrefix(arg.Text, "-")
		isSpared := slices.ContainsFunc(all[start:], sparesWord.has)
		switch {
		case isSpared && c.sparesAll(i):
			return false
		case isSpared:
			all = all[:start]
		case hasGoals:
			plain = append(append(plain, ""), all[start:]...) // make clean db
		case !isOption:
			plain = append(plain, all[start:]...)
		}
	}
	isMigrator := migratorWord.has(c.Name) && slices.ContainsFunc(plain, resetsWord.has)
	return isMigrator || sideBySide(plain, dataWord, resetsWord) || holdsPhrase(all)
}

// sparesAll reports whether an argument speaks for the whole command, as --env=test and RAILS_ENV=test do.
func (c *Command) sparesAll(i int) bool {
	text := c.Args[i].Text
	if c.isOptionValue(i) {
		text = c.Args[i-1].Text
	}
	return text == "--help" || text == "--pretend" || strings.Contains(strings.ToLower(text), "env")
}

func (c *Command) isOptionValue(i int) bool {
	if i == 0 {
		return false
	}
	before := c.Args[i-1].Text
	return strings.HasPrefix(before, "-") && before != "--" && !strings.Contains(before, "=")
}

func beginsNames(text string, hasGoals bool) bool {
	if hasGoals {
		return text == "g" || text == "generate" || text == "help"
	}
	makesFile := strings.HasPrefix(text, "make:") || strings.HasSuffix(text, ":generate")
	makesMigration := text == "migration:create" || text == "migrate:make" || text == "ecto.gen.migration"
	return namesWord.has(text) || makesFile || makesMigration
}

// taskText returns an argument if it may name a task. A file's name does so only if the file is run.
func (c *Command) taskText(i int) string {
	text := c.Args[i].Text
	isRun := c.RestRole() == RoleScript && i == len(c.Args)-len(c.Rest)
	if i > 0 && !isRun {
		before := Lookup(c.Args[i-1].Text)
		isRun = c.Args[i-1].Text == "run" || before != nil && before.modes.Has(Interpreter)
	}
	if isRun {
		text = path.Base(text)
	}
	if !mayBeVerb(text) || !isRun && isSourceFile(text) {
		return ""
	}
	return text
}

// OpensConsole reports whether the command may run its arguments or its input against a database,
// as "manage.py shell" and "wp db query" do.
func (c *Command) OpensConsole() bool {
	if strings.Contains(c.Name, "sql") {
		return true
	}
	const leading = 5
	for _, arg := range c.Args[:min(len(c.Args), leading)] {
		if mayBeVerb(arg.Text) && slices.ContainsFunc(appendWords(nil, arg.Text), consoleWord.has) {
			return true
		}
	}
	return false
}
