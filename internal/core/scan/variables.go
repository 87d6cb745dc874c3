package scan

import (
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// IsSecretVariable reports whether an environment variable holds a secret: by
// its name alone where that is clear, and otherwise by its value too.
func IsSecretVariable(name, value string) bool {
	if name == "PWD" || strings.HasPrefix(name, "GIT_CONFIG_KEY_") {
		return false
	}
	return rateName(strings.ToUpper(name)) >= secretName || len(KnownValues(map[string]string{name: value})) > 0
}

// KnownValues returns the values worth knowing among variables, those of an
// environment or of a dotenv file. They are the values of secret-named variables,
// and the secrets inside any value: in a URL, a connection string, JSON, a list or
// a shell's default. It leaves out values of fewer than 12 characters, plain words,
// paths, and URLs without credentials. The name may be empty, for a line of a script.
func KnownValues(variables map[string]string) []string {
	var h harvest
	for name, value := range variables {
		name = strings.TrimPrefix(name, byteOrderMark)
		if name != "PWD" {
			h.add(max(secrecyOf(name), secrecyOf(strings.ToUpper(name))), value, 0)
		}
	}
	slices.Sort(h.values)
	return slices.Compact(h.values)
}

// A secrecy is what a name says of its value.
type secrecy int

const (
	unnamed      secrecy = iota
	partOfSecret         // it is a secret if it looks random
	oneSecret
	manySecrets
)

func secrecyOf(name string) secrecy {
	plural := strings.HasSuffix(name, "s") || strings.HasSuffix(name, "S")
	switch {
	case plural && rateName(name[:len(name)-1]) != notSecret:
		return manySecrets
	case rateName(name) != notSecret:
		return oneSecret
	}
	return unnamed
}

// maxNesting is enough for a password in a connection string, in JSON, in a line of a script.
const maxNesting = 4

type valueExpressions struct {
	shellDefault *regexp.Regexp
	login        *regexp.Regexp // a URL up to its host, or the same part of a MySQL or Oracle address
	settingName  *regexp.Regexp // name= or "name":
}

var valueSyntax = sync.OnceValue(func() *valueExpressions {
	return &valueExpressions{
		shellDefault: regexp.MustCompile(`\$\{(\w+):?[-=]([^{}]*)\}`),
		login:        regexp.MustCompile(`(://[^\s/]*@)|[\w.-]+:(\S+)@(?:tcp|unix)\(|:thin:\w+/(\S+)@`),
		settingName:  regexp.MustCompile(`([A-Za-z_][\w.-]*)(?:[ \t]*=[ \t]*|\\?["']\s*:\s*)`),
	}
})

// A harvest collects the secrets of values, and of the values inside those.
type harvest struct{ values []string }

func (h *harvest) add(named secrecy, value string, depth int) {
	value = strings.TrimSpace(value)
	if len(value) < minNeedle || depth > maxNesting {
		return
	}
	value = h.takeDefaults(value, depth)
	if h.addJSON(named, value, depth) {
		return
	}
	logins := loginPasswords(value)
	for _, password := range logins {
		h.keep(password)
	}
	for _, s := range settings(value) {
		h.add(secrecyOf(s.name), s.value, depth+1)
	}
	isPublicURL := isURL(value) && len(logins) == 0 && !hasRandomPart(value)
	isSecret := named >= oneSecret && !isPublicURL
	isRandomPart := named == partOfSecret && !isURL(value) && hasRandomPart(value)
	if isSecret || isRandomPart {
		h.keep(value)
	}
	if named >= oneSecret && !isURL(value) && !isPath(value) {
		h.addItems(named, value)
	}
}

func (h *harvest) keep(value string) {
	tooShort := utf8.RuneCountInString(value) < minNeedle
	standsForAnother := isPath(value) || isReference(value) || isFiller(value)
	if !tooShort && !standsForAnother && !isPlainWords(value) {
		h.values = append(h.values, value)
	}
}

// addItems takes a list apart, and what is like "Bearer TOKEN" or "user:TOKEN".
func (h *harvest) addItems(named secrecy, list string) {
	if named != manySecrets && strings.Contains(list, "\n") {
		return // the lines of a key are spellings of it
	}
	for item := range strings.FieldsFuncSeq(list, func(r rune) bool { return strings.ContainsRune(",;| \t\r\n", r) }) {
		item = strings.Trim(item, `"'[]()`)
		if isURL(item) {
			continue
		}
		if named == manySecrets || hasRandomPart(item) {
			h.keep(item)
		}
		_, secret, _ := strings.Cut(item, ":")
		if hasRandomPart(secret) {
			h.keep(secret)
		}
	}
}

// takeDefaults adds the default of each ${NAME:-default}, and returns value with the defaults filled in.
func (h *harvest) takeDefaults(value string, depth int) string {
	for range maxNesting {
		if !strings.Contains(value, "${") {
			break
		}
		value = valueSyntax().shellDefault.ReplaceAllStringFunc(value, func(expansion string) string {
			groups := valueSyntax().shellDefault.FindStringSubmatch(expansion)
			fallback := strings.Trim(groups[2], `"'`)
			h.add(secrecyOf(groups[1]), fallback, depth+1)
			return fallback
		})
	}
	return value
}

// addJSON reports whether value is an object or an array.
func (h *harvest) addJSON(named secrecy, value string, depth int) bool {
	var document any
	if !hasAnyPrefix(value, "{", "[") || json.Unmarshal([]byte(value), &document) != nil {
		return false
	}
	var walk func(secrecy, any)
	walk = func(named secrecy, node any) {
		switch node := node.(type) {
		case string:
			h.add(named, node, depth+1)
		case []any:
			for _, element := range node {
				walk(named, element)
			}
		case map[string]any:
			for name, member := range node {
				walk(max(secrecyOf(name), min(named, partOfSecret)), member)
			}
		}
	}
	walk(named, document)
	return true
}

func loginPasswords(value string) []string {
	if !strings.Contains(value, "@") {
		return nil
	}
	var passwords []string
	for _, groups := range valueSyntax().login.FindAllStringSubmatch(value, -1) {
		if groups[1] != "" {
			passwords = append(passwords, urlPasswords("scheme"+groups[1]+"host")...)
		} else {
			passwords = append(passwords, groups[2]+groups[3])
		}
	}
	return passwords
}

// A setting is a name and a value inside a longer text.
type setting struct{ name, value string }

// settings returns those of a connection string, a query, a command line or a dictionary.
func settings(text string) []setting {
	if !strings.ContainsAny(text, `="'`) {
		return nil
	}
	var found []setting
	for from := 0; ; {
		at := valueSyntax().settingName.FindStringSubmatchIndex(text[from:])
		if at == nil {
			return found
		}
		name := span{from + at[2], from + at[3]}
		separator := byteAt(text, skipBack(text, name.start, isBlank)-1)
		from += at[1]
		// Other settings are not cut out, so that those inside them are found.
		if secrecyOf(name.of(text)) != unnamed {
			value, length := settingValue(text[from:], separator)
			found = append(found, setting{name.of(text), value})
			from += length
		}
	}
}

// settingValue reads the value that starts text. It ends at the kind of separator that came before its name.
func settingValue(text string, separator byte) (value string, length int) {
	for _, marks := range [][2]string{{`\"`, `\"`}, {`"`, `"`}, {`'`, `'`}, {"{", "}"}} {
		if rest, opens := strings.CutPrefix(text, marks[0]); opens {
			if value, _, closes := strings.Cut(rest, marks[1]); closes && (marks[0] != "{" || separator == ';') {
				return value, len(marks[0]) + len(value) + len(marks[1])
			}
		}
	}
	inQuery := separator == '?' || separator == '&'
	ends := "; \t"
	switch {
	case inQuery:
		ends = "&# \t"
	case separator == ';' || separator == ',':
		ends = string(separator)
	}
	length = skip(text, 0, func(c byte) bool { return !isBreak(c) && strings.IndexByte(ends, c) < 0 })
	// A closing quote belongs to the text around the setting.
	value = text[:length]
	if quote := strings.LastIndexAny(value, `"'`); quote >= 0 && !isAlnum(byteAt(value, quote+1)) {
		value = value[:quote]
	}
	if decoded, err := url.PathUnescape(value); inQuery && err == nil {
		value = decoded
	}
	return value, length
}

// ReadsAsName reports whether a known value could as well be the name of a folder, a user or a database.
func ReadsAsName(value string) bool {
	isNameByte := func(c byte) bool { return isAlnum(c) || strings.IndexByte("-_.@", c) >= 0 || c >= utf8.RuneSelf }
	if !consistsOf(value, isNameByte) || hasRandomPart(value) {
		return false
	}
	return isWordy(value) || readsAsName(value)
}
