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
	groupsWord
	liveWord
	finalWord
)

var classNames = strings.Fields(`deletes keeps minor resource data resets names spares console migrator local
	groups live final`)

type vocabulary struct {
	classes map[string]wordClass
	phrases map[string][][]string // by their last word
	reveals map[string][][]string // likewise
}

// verbs is verbs.txt. A mistake in it is a bug, and panics.
var verbs = sync.OnceValue(func() vocabulary {
	v := vocabulary{
		classes: map[string]wordClass{},
		phrases: map[string][][]string{},
		reveals: map[string][][]string{},
	}
	for line := range strings.Lines(verbsText) {
		class, list, _ := strings.Cut(line, ":")
		words := strings.Fields(list)
		switch {
		case line[0] == '#' || line[0] == '\n':
		case class == "phrase":
			last := words[len(words)-1]
			v.phrases[last] = append(v.phrases[last], words)
		case class == "reveals":
			last := words[len(words)-1]
			v.reveals[last] = append(v.reveals[last], words)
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

// endsInHelp reports whether the command asks for its manual, as "aws rds delete-db-instance help" does.
func (c *Command) endsInHelp() bool {
	last := len(c.Args) - 1
	return last >= 0 && c.Args[last].Text == "help" && !c.isOptionValue(last)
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
