package scan

import (
	"slices"
	"strings"
)

// These judges find a password that only its position gives away.

// takesPassword reports whether a command runs a client that takes a password after this flag of one letter.
func takesPassword(command string, flag byte) bool {
	switch flag {
	case 'a':
		return containsAny(command, "redis-cli", "valkey-cli", "redis-benchmark")
	case 'p':
		return containsAny(command, "mongo", "cqlsh", "mariadb", "cypher-shell")
	case 'P':
		//nolint:misspell // the broker's name
		return containsAny(command, "sqlcmd", "bcp ", "osql", "mosquitto_", "ipmitool", "zip ")
	case 'w':
		return strings.Contains(command, "ldap")
	}
	return false
}

// isPlainCommand is true of a command that takes names, patterns and revisions after the same flags.
func isPlainCommand(word string) bool {
	switch word {
	case "mkdir", "cp", "ls", "rm", "rsync", "tar", "grep", "egrep", "rg", "ag", "git", "hg", "ps", "tee", "touch",
		"stat", "mktemp", "cargo", "kubectl":
		return true
	}
	return false
}

// judgeFlagValue accepts a generated value after a short flag, and any password after a known client's.
func judgeFlagValue(text string, value span) (span, bool) {
	const reach = 200
	word := value.of(text)
	if len(word) < passwordName.shortestValue() {
		return value, false
	}
	dash := strings.LastIndexByte(text[:value.start], '-')
	flag := text[dash+1]
	attached := dash+2 == value.start
	if attached && !isOneOf(flag, "pP") || !isChosenPassword(word) {
		return value, false
	}
	command := lineBefore(text, dash, reach)
	command = command[strings.LastIndexAny(command, "|;&")+1:]
	if takesPassword(command, flag) && !attached {
		return value, true
	}
	if !isGenerated(word) || isUUID(word) || strings.Contains(word, ":") {
		return value, false
	}
	hasUser := containsAny(command, " -u", " -U", " --user")
	if hasUser && !isDigest(word) {
		return value, true
	}
	return value, !isHexNumber(word) && !slices.ContainsFunc(strings.Fields(command), isPlainCommand)
}

func isChosenPassword(word string) bool {
	return count(word, isLetter) > 0 && isLiteralSecret(passwordName, word)
}

// judgeLogin judges what follows the user in `-u user:password`. Lists of users have commas too.
func judgeLogin(text string, value span) (span, bool) {
	if text[value.start-1] == ',' {
		return value, isGenerated(value.of(text))
	}
	return value, isChosenPassword(value.of(text))
}

// judgeAccountLine judges admin:password with nothing around it. After other names, such as
// user, the same form is as often a key in a cache or the tag of an image.
func judgeAccountLine(text string, value span) (span, bool) {
	word := value.of(text)
	before := byteAt(text, skipBack(text, value.start-1, isLetter)-1)
	standsAlone := before <= ' ' || isQuote(before) || before == '='
	hasBothCases := count(word, isUpper) > 0 && count(word, isLower) > 0
	if !standsAlone || strings.ContainsAny(word, ":@") {
		return value, false
	}
	return value, hasBothCases && isGenerated(word)
}

// judgeBeforeHost finds the password in user:password@host or user/password@host, which have no scheme.
func judgeBeforeHost(text string, at span) (span, bool) {
	const longest = 128
	isDriver := hasAnyPrefix(text[at.start:], "@tcp(", "@unix(", "@(")
	floor := max(0, at.start-longest)
	start := floor + skipBack(text[floor:], at.start-floor, func(c byte) bool {
		if c == '@' {
			return isDriver
		}
		return isWordByte(c) || c == '='
	})
	value := span{start, at.start}
	if value.len() < passwordName.shortestValue() || strings.HasPrefix(value.of(text), "//") {
		return value, false
	}
	afterUser := byteAt(text, start-1) == ':' && byteAt(text, start-2) != ':'
	if afterUser && isDriver {
		return value, isChosenPassword(value.of(text))
	}
	isOracle := !afterUser || hasSuffixFold(text[:start], "thin:") || hasSuffixFold(text[:start], "oci:")
	if isOracle {
		user, password, _ := strings.Cut(value.of(text), "/")
		if user == "" || strings.ContainsAny(user, ".@") || strings.ContainsAny(password, "/.") {
			return value, false
		}
		value.start = value.end - len(password)
	}
	word := value.of(text)
	isAddress := hasSuffixFold(text[:start], "mailto:") || hasSuffixFold(text[:start], "cid:")
	isOther := isAddress || strings.HasPrefix(text[at.start:], "@sha")
	isID := isDigest(word) || isUUID(word)
	return value, !isOther && !isID && isGenerated(word)
}

// judgePasswordFile finds the last field of host:port:database:user:password, a line of PostgreSQL's password file.
func judgePasswordFile(text string, port span) (span, bool) {
	const longest, fieldCount = 200, 5
	isField := func(c byte) bool { return c > ' ' && !isQuote(c) && c != '\\' }
	end := port.end
	for colons := 0; end < port.end+longest && isField(byteAt(text, end)); end++ {
		if text[end] == ':' {
			colons++
		}
		if colons > fieldCount-2 {
			return port, false
		}
	}
	floor := max(0, port.start-longest)
	start := floor + skipBack(text[floor:], port.start-floor, isField)
	line := span{start, end}
	fields := strings.Count(line.of(text), ":") + 1
	// Grep may have put a file and a number before it.
	if fields < fieldCount || fields > fieldCount+2 || containsAny(line.of(text), "arn:", "cpe:", "::") {
		return line, false
	}
	last := strings.Split(line.of(text), ":")[fields-fieldCount:]
	const portField, databaseField, passwordField = 1, 2, 4
	if last[portField] != "*" && !consistsOf(last[portField], isDigit) {
		return line, false
	}
	password := last[passwordField]
	value := span{line.end - len(password), line.end}
	if isGenerated(password) {
		return value, true
	}
	isAlone := fields == fieldCount && isBreak(byteAt(text, start-1)) && isBreak(byteAt(text, line.end))
	return value, isAlone && !isDigit(byteAt(last[databaseField], 0)) && isChosenPassword(password)
}
