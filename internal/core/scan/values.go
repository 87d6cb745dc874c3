package scan

import (
	"slices"
	"strings"
	"time"
)

// A texture counts the pieces of a text, which is split at punctuation, at
// digits and where camel case starts a word.
type texture struct {
	words, wordBytes   int // pieces that could be spoken
	scraps, scrapBytes int // other letters, and numbers
}

func textureOf(text string) texture {
	var t texture
	for i := 0; i < len(text); {
		start := i
		switch c := text[i]; {
		case isDigit(c):
			i = skip(text, i, isDigit)
		case isUpper(c) && !isLower(byteAt(text, i+1)):
			if i = skip(text, i, isUpper); isLower(byteAt(text, i)) {
				i--
			}
		case isLetter(c):
			i = skip(text, i+1, isLower)
		default:
			i++
			continue
		}
		standsAlone := !isAlnum(byteAt(text, start-1)) && !isAlnum(byteAt(text, i))
		if piece := text[start:i]; isSpeakable(piece) || standsAlone && len(piece) <= 4 && isLetter(piece[0]) && len(piece) > 1 {
			t.words++
			t.wordBytes += len(piece)
		} else {
			t.scraps++
			t.scrapBytes += len(piece)
		}
	}
	return t
}

func isSpeakable(piece string) bool {
	vowels, consonants := 0, 0
	for i := range len(piece) {
		switch piece[i] | 0x20 {
		case 'a', 'e', 'i', 'o', 'u', 'y':
			vowels++
			consonants = 0
		default:
			if consonants++; consonants > 4 {
				return false
			}
		}
	}
	return len(piece) >= 3 && len(piece) <= 20 && vowels*7 >= len(piece)
}

// isWordy reports whether text is mostly words, as names are and random text is not.
func isWordy(text string) bool {
	t := textureOf(text)
	return t.wordBytes >= 2*t.scrapBytes && t.scraps <= max(2, t.words*2/3) || t.words > 0 && t.scraps == 1 && t.scrapBytes <= 4
}

// readsAsName is a more lenient [isWordy], for places where a name is likelier
// than a secret: pkcs8Key, x509Cert and sha256 are names.
func readsAsName(text string) bool {
	t := textureOf(text)
	size := t.wordBytes + t.scrapBytes
	if size >= 20 {
		return t.wordBytes >= 2*t.scrapBytes && t.words >= 2 && t.scraps <= t.words+1
	}
	return t.scraps <= 2 || t.scraps <= 3 && t.wordBytes >= t.scrapBytes
}

// isPlainWords reports whether text is words and nothing else.
func isPlainWords(text string) bool {
	return isWordy(text) && skip(text, 0, func(c byte) bool { return isLetter(c) || strings.IndexByte(" _-.,:/", c) >= 0 }) == len(text)
}

// hasRandomPart reports whether text holds 16 or more letters and digits in a row that are no words.
func hasRandomPart(text string) bool {
	for i := 0; i < len(text); i++ {
		start := i
		if i = skip(text, i, isAlnum); i-start >= 16 && !isWordy(text[start:i]) && !readsAsName(text[start:i]) {
			return true
		}
	}
	return false
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

func hasAnyPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// isFiller reports whether a value was blanked out by hand, or is marked as a sample as those in AWS's manuals are.
func isFiller(value string) bool {
	run := 0
	for i := range len(value) {
		if run++; i > 0 && value[i] != value[i-1] {
			run = 1
		}
		switch c := value[i]; {
		case c|0x20 == 'x' && (run >= 8 || run == len(value)), c == '0' && run >= 16, c == '*' && run >= 4, c == '.' && run >= 3 && i == len(value)-1:
			return true
		}
	}
	return strings.Contains(value, "EXAMPLE")
}

// isReference reports whether a value is to be filled in by a shell, a template or a reader.
func isReference(value string) bool {
	if len(value) < 2 {
		return false
	}
	switch first, last := value[0], value[len(value)-1]; {
	case first == '<' && last == '>', first == '{' && last == '}', first == '[' && last == ']', first == '%' && last == '%':
		return true
	case first == '$' && (value[1] == '(' || value[1] == '{'):
		return true
	case first == '$' && !isDigit(value[1]):
		name := value[1:skip(value, 1, func(c byte) bool { return isAlnum(c) || c == '_' })]
		return name != "" && (count(name, isLower) == 0 && len(name) > 3 || readsAsName(name)) && !hasRandomPart(value) && readsAsName(value)
	case first == '%' && len(value) < 8:
		return true
	}
	return strings.Contains(value, "}") && containsAny(value, "${", "{{", "#{", "%{") || strings.Contains(value, ")s") && strings.Contains(value, "%(")
}

// isExample reports whether words ask the reader for the real value.
func isExample(words string) bool {
	return containsAny(strings.ToLower(words), "example", "your", "change", "placeholder", "dummy", "redacted", "replace", "sample", "fake", "todo")
}

// namesItsPurpose reports whether words speak of a secret, as a label or a variable does.
func namesItsPurpose(words string) bool {
	return isExample(words) || containsAny(strings.ToLower(words), "pass", "pw", "secret", "token", "key", "cred", "auth", "hash")
}

// isPath is true of little base64, although that can start with a slash.
func isPath(value string) bool {
	if len(value) > 2 && isLetter(value[0]) && value[1] == ':' && (value[2] == '\\' || value[2] == '/') ||
		hasAnyPrefix(value, "./", "../", "~/", `.\`) {
		return true
	}
	if strings.HasPrefix(value, "/") {
		top, _, _ := strings.Cut(value[1:], "/")
		return len(top) >= 3 && skip(top, 1, isLower) == len(top) && len(top) < len(value)-1 || isWordy(value)
	}
	dot := strings.LastIndexByte(value, '.')
	if dot < 0 {
		return false
	}
	switch value[dot+1:] {
	case "pem", "key", "crt", "json", "txt", "p12", "p8", "pfx", "jks", "yaml", "yml", "pub":
		return true
	}
	return strings.Contains(value, "/") && len(value)-dot <= len(".html") && isWordy(value) && !hasRandomPart(value)
}

func isURL(value string) bool {
	scheme := skip(value, 0, func(c byte) bool { return isAlnum(c) || c == '+' || c == ':' })
	return scheme > 1 && strings.HasPrefix(value[scheme-1:], "://") || hasAnyPrefix(value, "arn:", "urn:")
}

// isHash reports whether a value says that it is a hash or ciphertext.
func isHash(value string) bool {
	return hasAnyPrefix(value, "sha1-", "sha256-", "sha384-", "sha512-", "sha1:", "sha256:", "sha512:", "md5:", "h1:",
		"$1$", "$2a$", "$2b$", "$2y$", "$5$", "$6$", "$y$", "$apr1$", "$argon2", "$scrypt$", "$pbkdf2", "pbkdf2_", "ENC[", "ENC(")
}

func isUUID(value string) bool {
	return len(value) == 36 && count(value, isHex) == 32 && value[8] == '-' && value[13] == '-' && value[18] == '-' && value[23] == '-'
}

// isVersion is true of what lock files give to a package such as registry-auth-token.
func isVersion(value string) bool {
	value = strings.TrimLeft(strings.TrimPrefix(value, "npm:"), "^~<>=v")
	dot := skip(value, 0, isDigit)
	return dot > 0 && dot <= 4 && byteAt(value, dot) == '.' &&
		(byteAt(value, skip(value, dot+1, isDigit)) == '.' || strings.Contains(value, "||"))
}

// isLabel is true of the name of a header or a setting, such as x-amz-s3session-token.
func isLabel(value string) bool {
	last := strings.LastIndexAny(value, "-_.")
	switch strings.ToLower(value[last+1:]) {
	case "token", "key", "secret", "password":
		return last > 0 && count(value, isDigit) <= 2 && !hasRandomPart(value)
	}
	return false
}

func isDate(value string) bool {
	if byteAt(value, 4) != '-' {
		return false
	}
	_, err := time.Parse(time.DateOnly, value[:min(len(value), len(time.DateOnly))])
	return err == nil && count(value, isLetter) <= len("TZ")
}

// isWalletAddress is true of an Ethereum address, which is what "token" names there.
func isWalletAddress(value string) bool {
	return len(value) == 42 && strings.HasPrefix(value, "0x") && skip(value, 2, isHex) == len(value)
}

// isStockPassword is true of what tests everywhere use, such as password123. To
// hide it would keep nothing secret, and would stop the next test from reusing it.
func isStockPassword(value string) bool {
	counting, words := "1234567890", strings.TrimRight(value, "!0123456789")
	if len(value) > 32 || !strings.HasPrefix(counting, strings.TrimRight(value[len(words):], "!")) {
		return false
	}
	for words = strings.ToLower(words); words != ""; {
		i := slices.IndexFunc(stockWords, func(word string) bool { return strings.HasPrefix(words, word) })
		if i < 0 {
			return false
		}
		words = words[len(stockWords[i]):]
	}
	return true
}

var stockWords = strings.Fields("password passwd pass secret testing test mock new old wrong invalid valid user - _")

// isFormText is true of what code for a login form gives to "password": a selector or a list of validation rules.
func isFormText(value string) bool {
	isSelector := value[0] == '#' || value[0] == '.' || value[len(value)-1] == ']'
	return hasAnyPrefix(value, "required|", "nullable|", "sometimes|", "string|", "min:", "max:") ||
		isSelector && count(value, isDigit) == 0 && isWordy(value) && namesItsPurpose(value)
}
