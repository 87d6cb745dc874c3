package program

import (
	_ "embed"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
)

//go:embed verbs.txt
var verbsText string

// wordClass is a set of the classes in verbs.txt.
type wordClass uint16

const (
	deletesWord wordClass = 1 << iota
	keepsWord
	minorWord
	resourceWord
	dataWord
	resetsWord
	namesWord
	sparesWord
	consoleWord
	migratorWord
	localWord
)

var classNames = strings.Fields("deletes keeps minor resource data resets names spares console migrator local")

type vocabulary struct {
	classes map[string]wordClass
	phrases map[string][][]string // by their last word
}

// verbs is verbs.txt. A mistake in it is a bug, and panics.
var verbs = sync.OnceValue(func() vocabulary {
	v := vocabulary{classes: map[string]wordClass{}, phrases: map[string][][]string{}}
	for line := range strings.Lines(verbsText) {
		class, list, _ := strings.Cut(line, ":")
		words := strings.Fields(list)
		switch {
		case line[0] == '#' || line[0] == '\n':
		case class == "phrase":
			last := words[len(words)-1]
			v.phrases[last] = append(v.phrases[last], words)
		case slices.Contains(classNames, class):
			for _, word := range words {
				v.classes[word] |= 1 << slices.Index(classNames, class)
			}
		default:
			panic(fmt.Sprintf("verbs.txt: unknown class %q", class))
		}
	}
	return v
})

func (class wordClass) has(word string) bool { return verbs().classes[word]&class != 0 }

// The grammar looks at so many arguments, of at most so many bytes.
const (
	maxVerbArguments = 24
	maxVerbLength    = 80
)

// appendWords cuts a text at punctuation and before capitals, and appends the pieces in lower case.
func appendWords(words []string, text string) []string {
	isLower := func(c byte) bool { return 'a' <= c && c <= 'z' }
	start := 0
	for i := 0; i <= len(text); i++ {
		ends := i == len(text) || strings.IndexByte(":-_.=,", text[i]) >= 0
		if ends {
			if i > start {
				words = append(words, strings.ToLower(text[start:i]))
			}
			start = i + 1
			continue
		}
		isCapital := 'A' <= text[i] && text[i] <= 'Z'
		if isCapital && i > start && isLower(text[i-1]) {
			words = append(words, strings.ToLower(text[start:i]))
			start = i
		}
	}
	return words
}

// mayBeVerb is false for prose, paths and addresses.
func mayBeVerb(text string) bool {
	return len(text) <= maxVerbLength && !strings.ContainsAny(text, " /\n")
}

// TearsDown reports whether the command deletes something that a cloud or a hosted service holds.
func (c *Command) TearsDown() bool {
	if c.Modes.Has(Cloud) {
		return !c.Modes.Has(ownVerbs) && c.firstVerbDeletes()
	}
	isInstalled := !strings.Contains(c.Typed, "/") // and not the program that is being written
	if c.Known() || !isInstalled || (namesWord | localWord).has(c.Name) {
		return false
	}
	var words []string
	for _, o := range c.Operands[:min(len(c.Operands), 3)] {
		if !mayBeVerb(o.Text) || isSourceFile(o.Text) || keepsWord.has(o.Text) {
			break
		}
		words = appendWords(words, o.Text)
	}
	return sideBySide(words, resourceWord, deletesWord)
}

// firstVerbDeletes reads "compute disks delete", "eks delete-cluster", "delete cluster" and "apps:destroy".
func (c *Command) firstVerbDeletes() bool {
	var steps []Operand
	all := c.words()
	for _, o := range all[:min(len(all), maxVerbArguments)] {
		if !mayBeVerb(o.Text) {
			continue
		}
		for step := range strings.SplitSeq(o.Text, ":") {
			steps = append(steps, Operand{Word: Word{Text: step}, Doubtful: o.Doubtful})
		}
	}
	var before []string
	for i, step := range steps {
		words := appendWords(nil, step.Text)
		isService := i == 0 && c.Modes.Has(serviceFirst)
		switch {
		case step.Text == "help":
			return false
		case len(words) == 0 || isService:
		case keepsWord.has(words[0]) && !step.Doubtful:
			return false
		case slices.ContainsFunc(words, deletesWord.has):
			asksForHelp := steps[len(steps)-1].Text == "help"
			return !asksForHelp && !minorWord.has(objectOf(words, before))
		}
		before = words
	}
	return false
}

// objectOf returns what a verb acts on: the last noun of its own argument, or else of the one before.
func objectOf(words, before []string) string {
	from := slices.Index(words, "from") // remove-tags-from-resource
	if from > 0 {
		words = words[:from]
	}
	for _, word := range slices.Backward(slices.Concat(before, words)) {
		if !deletesWord.has(word) {
			return word
		}
	}
	return ""
}

// sideBySide reports whether a word of one class stands next to one of the other.
func sideBySide(words []string, one, other wordClass) bool {
	classes := verbs().classes
	var previous wordClass
	for _, word := range words {
		class := classes[word]
		if previous&one != 0 && class&other != 0 {
			return true
		}
		if previous&other != 0 && class&one != 0 {
			return true
		}
		previous = class
	}
	return false
}

// ResetsData reports whether a tool, a script or a task says by its words that it drops or empties a database.
func (c *Command) ResetsData() bool {
	if namesWord.has(c.Name) {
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

func isSourceFile(name string) bool {
	switch path.Ext(name) {
	case ".py", ".js", ".mjs", ".cjs", ".ts", ".tsx", ".sh", ".rb", ".php", ".go", ".rs", ".exs", ".java", ".cs",
		".sql", ".md", ".txt", ".log", ".json", ".yml", ".yaml", ".toml", ".png":
		return true
	}
	return false
}

func holdsPhrase(words []string) bool {
	phrases := verbs().phrases
	for i, word := range words {
		for _, phrase := range phrases[word] {
			if comeInOrder(phrase, words[:i+1]) {
				return true
			}
		}
	}
	return false
}

func comeInOrder(phrase, words []string) bool {
	for _, word := range words {
		if len(phrase) > 0 && word == phrase[0] {
			phrase = phrase[1:]
		}
	}
	return len(phrase) == 0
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
