package admit

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"picket/internal/core/action"
	"picket/internal/core/scan"
)

// A secret manager's values have no form that a detector knows, and no name beside them.
// The call says what they are, so they become known before its result is scanned.

const (
	maxPrintedSize   = 1 << 20
	maxPrintedValues = 1000
)

func printsSecret(a action.Action) bool { return a.Traits.Has(action.PrintsSecret) }

// learnPrinted returns the scanner that also knows what a secret manager has printed in the content.
func (s *Session) learnPrinted(scanner *scan.Scanner, content Content) (*scan.Scanner, error) {
	if content.Call == nil {
		return scanner, nil
	}
	s.memory.Lock()
	isSecret := s.sourcesOf(scanner, content.Call).printsSecret
	s.memory.Unlock()
	if !isSecret {
		return scanner, nil
	}
	var values []string
	for _, text := range content.Texts {
		values = append(values, printedValues(text)...)
		s.learnPasswords(printedPasswords(text))
	}
	s.config.Known.Learn(values[:min(len(values), maxPrintedValues)])
	return s.Scanner()
}

func (s *Session) learnPasswords(passwords []string) {
	s.memory.Lock()
	defer s.memory.Unlock()
	for _, password := range passwords {
		isNew := !slices.Contains(s.memory.passwords, password) && !s.config.Known.IsOrdinary(password)
		if isNew && len(s.memory.passwords) < maxPrintedValues {
			s.memory.passwords = append(s.memory.passwords, strings.Clone(password))
		}
	}
}

// printedField matches NAME=value, "name": "value", name: value and a table's row.
var printedField = sync.OnceValue(func() *regexp.Regexp {
	const (
		name      = `^[\s│|]*(?:export )?"?([A-Za-z_][\w.-]*)"?`
		separator = `(?:\s*[=│|]\s*|:\s+|\s{2,}|\t)`
		value     = `(.*[^\s,│|=]=*)[\s,│|]*$`
	)
	return regexp.MustCompile(name + separator + value)
})

// printedValues takes a line of one word for a value, and so the only line of a result.
// Other lines need a telling name.
func printedValues(text Text) (values []string) {
	output := wholeLines(text)
	add := func(name, value string) {
		values = append(values, scan.KnownValues(map[string]string{name: value})...)
	}
	if strings.HasPrefix(output, "{") {
		add("OUTPUT", output)
	}
	for line := range strings.Lines(output) {
		line = strings.TrimSpace(line)
		field := printedField().FindStringSubmatch(line)
		if field != nil {
			add(fieldName(field[1]), strings.Trim(field[2], `"'`))
		}
		isOneWord := !strings.ContainsAny(line, " \t")
		isPassphrase := line == output && field == nil && !strings.Contains(line, ": ")
		if isPassphrase {
			values = append(values, strings.Clone(strings.Trim(line, `"`)))
		}
		if isOneWord {
			add("PASSWORD", strings.Trim(line, `"',`))
		}
	}
	return values
}

// printedPasswords returns the values that are too short to be known. Such a one is a first
// line of one word, or has a telling name.
func printedPasswords(text Text) (passwords []string) {
	isFirst := true
	for line := range strings.Lines(wholeLines(text)) {
		line = strings.TrimSpace(line)
		field := printedField().FindStringSubmatch(line)
		if field != nil {
			passwords = append(passwords, scan.ShortPasswords(fieldName(field[1]), strings.Trim(field[2], `"'`))...)
		}
		isOneWord := !strings.ContainsAny(line, " \t") && !strings.HasSuffix(line, ":")
		if isFirst && isOneWord {
			passwords = append(passwords, scan.ShortPasswords("PASSWORD", strings.Trim(line, `"`))...)
		}
		isFirst = false
	}
	return passwords
}

func wholeLines(text Text) string {
	output := text.Text[:min(len(text.Text), maxPrintedSize)]
	if text.Partial {
		output = output[:strings.LastIndexByte(output, '\n')+1]
	}
	return strings.TrimSpace(output)
}

// fieldName gives a telling name to the fields in which secret managers put the value itself.
func fieldName(name string) string {
	switch strings.ToLower(name) {
	case "value", "secretstring", "secretbinary", "plaintext", "computed", "content":
		return "PASSWORD"
	}
	return name
}
