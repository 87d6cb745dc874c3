package scan

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// These tell what else is given to a name that sounds secret.

// isHarmless reports whether a value is no secret, however random it looks.
func isHarmless(value string) bool {
	return isStandIn(value) || isLocation(value) || isPublicValue(value)
}

// isStandIn reports whether a value holds the place of a secret.
func isStandIn(value string) bool {
	isAbridged := len(value) <= 16 && strings.Contains(value, "...")
	inEscapedBrackets := hasAnyPrefix(value, "&lt;", "&#x3C;")
	if isAbridged || inEscapedBrackets {
		return true
	}
	return isReference(value) || isFiller(value) || isCounting(value)
}

// isLocation reports whether a value says where a secret is kept.
func isLocation(value string) bool { return isPath(value) || isURL(value) || isResourceName(value) }

// isPublicValue reports whether a value has a form that is not kept secret.
func isPublicValue(value string) bool {
	isStamp := isHash(value) || isVersion(value) || isDate(value)
	return isStamp || isWalletAddress(value) || isPublicKey(value)
}

// isPublicKey knows how public keys start in base64: P-256, RSA and Ed25519 in X.509's form, and SSH's.
func isPublicKey(value string) bool {
	return hasAnyPrefix(value, "MFkwEwYH", "MIIBIjAN", "MIICIjAN", "MIGfMA0G", "MCowBQYD") ||
		hasAnyPrefix(value, "AAAAB3Nz", "AAAAC3Nz", "AAAAE2Vj")
}

// isDescription reports whether a value describes a secret: its label, its type or its form.
func isDescription(value string) bool {
	if isLabel(value) || isFormText(value) || isCaption(value) {
		return true
	}
	if isSizedType(value) || isAlgorithm(value) {
		return true
	}
	return isPattern(value) || isEscapes(value) || isWordsInCode(value)
}

// isAlgorithm is true of how a secret is stored: sha256, bcrypt:12.
func isAlgorithm(value string) bool {
	name := strings.TrimRight(value, "0123456789:-_")
	if len(value) > len("argon2id:12") {
		return false
	}
	switch strings.ToLower(name) {
	case "sha", "base", "aes", "bcrypt", "scrypt", "argon", "argon2id", "pbkdf":
		return true
	}
	return false
}

// isCounting is true of a value that mostly runs through the alphabet or the digits, as samples do.
func isCounting(value string) bool {
	steps := 0
	for i := 1; i < len(value); i++ {
		if value[i] == value[i-1]+1 {
			steps++
		}
	}
	return len(value) >= 16 && steps*3 >= len(value)*2
}

// isResourceName is true of a path in a secret manager, such as secret/data/shop#password,
// and of a key in a catalogue, such as errors.password.min8.
func isResourceName(value string) bool {
	if hasAnyPrefix(value, "env:", "file:", "vault:", "ssm:", "ref+", "process.env.", "@Microsoft.KeyVault(") ||
		hasAnyPrefix(value, "github:", "gitlab:", "npm:", "workspace:", "catalog:", "link:", "patch:") {
		return true
	}
	isNamePart := func(c byte) bool { return isNameByte(c) || strings.IndexByte("/.:#@", c) >= 0 }
	slashes := strings.Count(value, "/")
	dots := strings.Count(value, ".")
	isQualified := slashes > 0 || dots >= 2 || strings.Contains(value, "::")
	if !isQualified || skip(value, 0, isNamePart) < len(value) {
		return false
	}
	if looksRandom(value) || hasRandomPart(value) {
		return false
	}
	if slashes >= 2 && count(value, isLower) > 2*count(value, isUpper) {
		return true
	}
	return (dots >= 3 || isWordy(value)) && namesItsPurpose(value)
}

// isClusterName is true of a name that Kubernetes has made unique, such as auth-7d9f8c6b5d-x2k9q.
func isClusterName(value string) bool {
	stem, _, ok := strings.Cut(value, "-")
	if !ok {
		return false
	}
	suffix := value[strings.LastIndexByte(value, '-')+1:]
	hasSuffix := len(suffix) == 5 || len(suffix) == 10
	if !hasSuffix || !consistsOf(stem, isLower) || hasRandomPart(value) {
		return false
	}
	// Its alphabet has no vowels, so that it spells no words.
	return consistsOf(suffix, func(c byte) bool { return isOneOf(c, "bcdfghjklmnpqrstvwxz2456789") })
}

// inARN reports whether i is inside an Amazon Resource Name, where "secret:" is a type of resource.
func inARN(text string, i int) bool {
	const longestPrefix = 80
	if byteAt(text, i-1) != ':' {
		return false
	}
	before := text[max(0, i-longestPrefix):i]
	return strings.Contains(before[strings.LastIndexAny(before, " \n\"'")+1:], "arn:")
}

// isEscapes is true of text that is mostly spelt-out characters, such as an emoji or a compiled message.
func isEscapes(value string) bool {
	const shortestKey = 16 // bytes, as a key is written in C
	escapes := strings.Count(value, `\x`) + strings.Count(value, `\u`) + strings.Count(value, `\U`)
	isFew := 2 <= escapes && escapes < shortestKey
	return value[0] == '\\' && isFew && !hasRandomPart(value)
}

// isCaption is true of a word or two in any language, written as on a form: "Wachtwoord:", "Passwort-Bestätigung".
func isCaption(value string) bool {
	const longest = 32
	words := strings.TrimLeft(strings.TrimRight(value, "*:?.…：？。！"), "*&¿¡")
	if utf8.RuneCountInString(words) < len(words) {
		words = strings.TrimSuffix(words, "!")
	}
	if words == "" || utf8.RuneCountInString(words) > longest || strings.Count(words, "-") > 2 {
		return false
	}
	last := '-'
	for _, r := range words {
		isLetter := unicode.IsLetter(r) || unicode.IsMark(r)
		isJoint := strings.ContainsRune("-'’、，\u200c", r)
		isInnerCapital := unicode.IsUpper(r) && last != '-'
		if !isLetter && !isJoint || isInnerCapital {
			return false
		}
		last = r
	}
	isForeign := utf8.RuneCountInString(words) < len(words)
	isOneCapitalised := isUpper(words[0]) && !strings.Contains(words, "-")
	return isForeign || isOneCapitalised || containsAny(strings.ToLower(words), foreignPassword...)
}

// foreignPassword is the word for a password in languages that spell it in ASCII.
var foreignPassword = []string{
	"passwort", "kennwort", "wachtwoord", "adgangskode", "kodeord", "passord", "salasana", "contrasen", "palavra",
}

// isWordsInCode is true of words with the punctuation of a program or a template: Optional[str], input#password.
func isWordsInCode(value string) bool {
	if !isWordy(value) || looksRandom(value) {
		return false
	}
	lower := strings.ToLower(value)
	speaksOfPassword := strings.Contains(lower, "password") || containsAny(lower, foreignPassword...)
	isConstant := count(value, isLower) == 0 && strings.Contains(value, "_")
	isRules := lower == value && strings.Contains(value, "|")
	if isConstant && speaksOfPassword || isRules {
		return true
	}
	if count(value, isDigit) > 0 {
		return false
	}
	for _, pair := range [...]string{"()", "[]", "{}"} {
		if open := strings.IndexByte(value, pair[0]); open >= 0 && strings.IndexByte(value, pair[1]) > open {
			return true
		}
	}
	return speaksOfPassword && strings.ContainsAny(value, "#=&.") || value == "string?"
}

// isSizedType is true of varchar(255), decimal(10,2) and [32]byte.
func isSizedType(value string) bool {
	if strings.HasPrefix(value, "[") {
		size := skip(value, 1, func(c byte) bool { return isAlnum(c) || c == '.' || c == '_' })
		element := strings.TrimSuffix(strings.TrimSuffix(value[size:], "}"), "{")
		return hasAnyPrefix(element, "]byte", "]uint", "]int", "]rune", "]string") || hasAnyPrefix(value, "[0u8", "[u8")
	}
	name, size, ok := strings.Cut(value, "(")
	if !ok {
		return false
	}
	size, closed := strings.CutSuffix(size, ")")
	isSize := size == "max" || size == "MAX" || strings.Trim(size, "0123456789,") == ""
	return closed && isSize && isWordy(name)
}

// isPattern is true of a regular expression. One sign of it is not enough, as generated passwords have any sign.
func isPattern(value string) bool {
	if !strings.ContainsAny(value, `[\(*+`) {
		return false
	}
	if containsAny(value, "a-z", "A-Z", "0-9", "a-f") && strings.Contains(value, "[") && strings.Contains(value, "]") {
		return true
	}
	signs := 0
	for sign := range strings.FieldsSeq(`\d \w \s \S \b (? [^ ]+ ]* ]{ .* .+ .{ ,} +) *)`) {
		signs += strings.Count(value, sign)
	}
	if value[0] == '^' && value[len(value)-1] == '$' {
		signs++
	}
	return signs >= 2
}
