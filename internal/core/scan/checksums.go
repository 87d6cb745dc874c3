package scan

import "strings"

// isChecksumEntry reports whether a name and a digest are a package, a file or a type with its checksum.
func isChecksumEntry(text string, name span, rating nameRating, value string) bool {
	if isQualifiedType(text, name) {
		return isHexNumber(value)
	}
	if !isDigest(value) {
		return false
	}
	if isScopedPackage(text, name) || followsChecksum(text, name) {
		return true
	}
	if rating > tokenName {
		return false
	}
	if byteAt(text, name.start-1) == '/' {
		return true
	}
	// CocoaPods lists `  AppAuth: <SHA-1>`, where a setting would be `  token:` or `  api_token:`.
	line := lineBefore(text, name.start, len("\n+  "))
	isIndented := strings.TrimLeft(line, "+-") == "  "
	isListed := len(value) == 40 && isIndented && strings.HasPrefix(text[name.end:], ": "+value)
	word := name.of(text)
	isPod := isUpper(word[0]) && count(word, isLower) > 0 && count(word, isUpper) > 1
	isSetting := hasSuffixFold(word, "token") || hasSuffixFold(word, "key")
	return isListed && (isPod || !isSetting)
}

func isScopedPackage(text string, name span) bool {
	before := lineBefore(text, name.start, maxName)
	scope := skipBack(before, len(before)-1, isNameByte)
	return strings.HasSuffix(before, "/") && byteAt(before, scope-1) == '@'
}

// followsChecksum reports whether a name starts a line in CocoaPods' list of checksums.
func followsChecksum(text string, name span) bool {
	const longestLine = 160
	before, ok := strings.CutSuffix(text[:name.start], "\n  ")
	if !ok {
		return false
	}
	previous := strings.TrimSpace(lineBefore(before, len(before), longestLine))
	pod, sum, _ := strings.Cut(previous, ": ")
	// Settings such as client_id and client_secret come in pairs too.
	isSetting := namesSomethingElse(pod) || rateName(pod) > tokenName
	hasSum := len(sum) == 40 && isHexNumber(sum)
	return previous == "SPEC CHECKSUMS:" || hasSum && !isSetting
}

// isQualifiedType is true of the last name in "AWS::IAM::AccessKey".
func isQualifiedType(text string, name span) bool {
	before := text[max(0, name.start-maxName):name.start]
	start := skipBack(before, len(before), func(c byte) bool { return isAlnum(c) || c == ':' })
	return isQuote(byteAt(text, name.end)) && strings.Count(before[start:], "::") >= 2
}

// isCacheKey is true of words that end in a checksum, such as Linux-node-<SHA-256>.
func isCacheKey(value string) bool {
	dash := strings.LastIndexByte(value, '-')
	return dash > 0 && isDigest(value[dash+1:]) && isWordy(value[:dash])
}
