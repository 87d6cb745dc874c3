package flow

import (
	"errors"
	"slices"
	"strings"

	"picket/internal/base/hint"
)

// Selector narrows a rule to calls whose arguments meet all its conditions.
type Selector []Condition

// Condition matches one top-level argument.
type Condition struct {
	Argument string
	// Each alternative is the literal text around its stars.
	alternatives [][]string
}

// ParseSelector splits a rule's name, tool(arg:pattern,...), in two.
func ParseSelector(name string) (tool string, selector Selector, err error) {
	tool, rest, found := strings.Cut(name, "(")
	closed := !found
	for !closed {
		argument, pattern, found := strings.Cut(rest, ":")
		if !found || argument == "" || strings.ContainsAny(argument, `,()*\ `) {
			return "", nil, hint.Errorf("a selector's condition must be argument:pattern").
				With(`put no space around the argument's name, and write \, for a comma in a pattern`)
		}
		if slices.ContainsFunc(selector, func(c Condition) bool { return c.Argument == argument }) {
			return "", nil, hint.Errorf("a selector names %q twice", argument).With("separate alternatives with |")
		}
		condition := Condition{Argument: argument}
		condition.alternatives, rest, closed, err = parsePattern(pattern)
		if err != nil {
			return "", nil, err
		}
		selector = append(selector, condition)
	}
	if rest != "" {
		return "", nil, hint.Errorf("text follows the end of the selector").With(`write \) for a bracket in a pattern`)
	}
	return tool, selector, nil
}

func parsePattern(text string) (alternatives [][]string, rest string, closed bool, err error) {
	var pieces []string
	var piece []byte
	for i := 0; i < len(text); i++ {
		switch c := text[i]; c {
		case '\\':
			i++
			if i == len(text) || !strings.ContainsRune(`*),\|`, rune(text[i])) {
				return nil, "", false, hint.Errorf("unknown escape in a selector").
					With(`the escapes are \* \) \, \| and \\`)
			}
			piece = append(piece, text[i])
		case '*':
			pieces = append(pieces, string(piece))
			piece = nil
		case '|', ',', ')':
			pieces = append(pieces, string(piece))
			alternatives = append(alternatives, pieces)
			pieces = nil
			piece = nil
			if c != '|' {
				return alternatives, text[i+1:], c == ')', nil
			}
		default:
			piece = append(piece, c)
		}
	}
	return nil, "", false, errors.New("the selector has no closing bracket")
}

// HasAlternatives reports whether a pattern uses |, which 0.31 took as text.
func (s Selector) HasAlternatives() bool {
	return slices.ContainsFunc(s, func(c Condition) bool { return len(c.alternatives) > 1 })
}

func (s Selector) matches(arguments map[string]any, spellings map[string][]string) bool {
	for _, condition := range s {
		if texts, spelt := spellings[condition.Argument]; spelt {
			if !slices.ContainsFunc(texts, condition.meets) {
				return false
			}
			continue
		}
		values, isArray := arguments[condition.Argument].([]any)
		if !isArray {
			values = []any{arguments[condition.Argument]}
		}
		if len(values) == 0 || slices.ContainsFunc(values, condition.misses) {
			return false
		}
	}
	return true
}

func (c Condition) misses(value any) bool {
	text, isString := value.(string)
	return !isString || !c.meets(text)
}

func (c Condition) meets(text string) bool {
	return slices.ContainsFunc(c.alternatives, func(pieces []string) bool { return glob(pieces, text) })
}

// glob never backtracks: the leftmost place for each piece is always a best one.
func glob(pieces []string, text string) bool {
	text, ok := strings.CutPrefix(text, pieces[0])
	if !ok || len(pieces) == 1 {
		return ok && text == ""
	}
	for _, piece := range pieces[1 : len(pieces)-1] {
		if _, text, ok = strings.Cut(text, piece); !ok {
			return false
		}
	}
	return strings.HasSuffix(text, pieces[len(pieces)-1])
}
