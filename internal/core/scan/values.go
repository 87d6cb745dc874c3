package scan

import (
	"slices"
	"strings"
	"time"
)

// These know the forms of values that are no secrets.

// isFiller reports whether a value was blanked out by hand, or is marked as a sample as those in AWS's manuals are.
func isFiller(value string) bool {
	run := 0
	for i := range len(value) {
		run++
		if i > 0 && value[i] != value[i-1] {
			run = 1
		}
		switch c := value[i]; {
		case c|0x20 == 'x' && (run >= 8 || run == len(value)),
			c == '0' && run >= 16,
			c == '*' && run >= 4,
			c == '.' && run >= 3 && i == len(value)-1:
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
	first := value[0]
	last := value[len(value)-1]
	switch {
	case first == '<' && last == '>', first == '{' && last == '}', first == '[' && last == ']':
		return true
	case first == '%' && (last == '%' || len(value) < 8), hasAnyPrefix(value, "$(", "${"):
		return true
	case first == '$' && !isDigit(value[1]):
		return startsWithVariable(value)
	}
	if strings.Contains(value, "}") && containsAny(value, "${", "{{", "#{", "%{") {
		return true
	}
	return strings.Contains(value, ")s") && strings.Contains(value, "%(")
}

// startsWithVariable tells $DB_PASSWORD from a generated password that starts with a dollar sign.
func startsWithVariable(value string) bool {
	name := value[1:skip(value, 1, isIdentifierByte)]
	inCapitals := len(name) > 3 && count(name, isLower) == 0
	if name == "" || !inCapitals && !readsAsName(name) {
		return false
	}
	return !hasRandomPart(value) && readsAsName(value)
}

// isExample reports whether words ask the reader for the real value.
func isExample(words string) bool {
	return containsAny(strings.ToLower(words),
		"example", "your", "change", "placeholder", "dummy", "redacted", "replace", "sample", "fake", "todo")
}

// namesItsPurpose reports whether words speak of a secret, as a label or a variable does.
func namesItsPurpose(words string) bool {
	return isExample(words) ||
		containsAny(strings.ToLower(words), "pass", "pw", "secret", "token", "key", "cred", "auth", "hash")
}

// isPath is true of little base64, although that can start with a slash.
func isPath(value string) bool {
	hasDrive := isLetter(byteAt(value, 0)) && byteAt(value, 1) == ':' && isOneOf(byteAt(value, 2), `\/`)
	if hasDrive || hasAnyPrefix(value, "./", "../", "~/", `.\`) {
		return true
	}
	if strings.HasPrefix(value, "/") {
		top, _, _ := strings.Cut(value[1:], "/")
		isFolder := len(top) >= 3 && consistsOf(top[1:], isLower) && len(top) < len(value)-1
		return isFolder || isWordy(value)
	}
	dot := strings.LastIndexByte(value, '.')
	if dot < 0 {
		return false
	}
	switch value[dot+1:] {
	case "pem", "key", "crt", "json", "txt", "p12", "p8", "pfx", "jks", "yaml", "yml", "pub":
		return true
	}
	isFileInFolder := strings.Contains(value, "/") && len(value)-dot <= len(".html")
	return isFileInFolder && isWordy(value) && !hasRandomPart(value)
}

func isURL(value string) bool {
	scheme := skip(value, 0, func(c byte) bool { return isAlnum(c) || c == '+' || c == ':' })
	return scheme > 1 && strings.HasPrefix(value[scheme-1:], "://") || hasAnyPrefix(value, "arn:", "urn:")
}

// isHash reports whether a value says that it is a hash or ciphertext.
func isHash(value string) bool {
	return hasAnyPrefix(value, "sha1-", "sha256-", "sha384-", "sha512-", "sha1:", "sha256:", "sha512:", "md5:", "h1:",
		"$1$", "$2a$", "$2b$", "$2y$", "$5$", "$6$", "$y$", "$apr1$", "$argon2",
		"$scrypt$", "$pbkdf2", "pbkdf2_", "ENC[", "ENC(")
}

func isUUID(value string) bool {
	if len(value) != 36 || count(value, isHex) != 32 {
		return false
	}
	for _, dash := range [...]int{8, 13, 18, 23} {
		if value[dash] != '-' {
			return false
		}
	}
	return true
}

// isVersion is true of what lock files give to a package such as registry-auth-token.
func isVersion(value string) bool {
	value = strings.TrimLeft(strings.TrimPrefix(value, "npm:"), "^~<>=v")
	dot := skip(value, 0, isDigit)
	if dot == 0 || dot > 4 || byteAt(value, dot) != '.' {
		return false
	}
	return byteAt(value, skip(value, dot+1, isDigit)) == '.' || strings.Contains(value, "||")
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
	const counting = "1234567890"
	words := strings.TrimRight(value, "!0123456789")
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

var stockWords = []string{
	"password", "passwd", "pass", "secret", "testing", "test", "mock", "new", "old", "wrong", "invalid", "valid",
	"user", "-", "_",
}

// isFormText is true of what code for a login form gives to "password": a selector or a list of validation rules.
func isFormText(value string) bool {
	if hasAnyPrefix(value, "required|", "nullable|", "sometimes|", "string|", "min:", "max:") {
		return true
	}
	isSelector := value[0] == '#' || value[0] == '.' || value[len(value)-1] == ']'
	if !isSelector || count(value, isDigit) > 0 {
		return false
	}
	return isWordy(value) && namesItsPurpose(value)
}
