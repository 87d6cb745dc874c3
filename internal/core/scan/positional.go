package scan

import (
	"slices"
	"strings"
)

// These judges find a password that only its position gives away.

// passwordFlags names the clients that take a password after a flag of one letter.
var passwordFlags = map[string][]string{
	"a": {"redis-cli", "valkey-cli", "redis-benchmark"},
	"p": {"mongo", "cqlsh", "mariadb", "cypher-shell"},
	"P": {"sqlcmd", "bcp ", "osql", "mosquitto_", "ipmitool", "zip "}, //nolint:misspell // the broker's name
	"w": {"ldap"},
}

// plainCommands take names, patterns and revisions after the same flags.
var plainCommands = strings.Fields(
	"mkdir cp ls rm rsync tar grep egrep rg ag git hg ps tee touch stat mktemp cargo kubectl")

// judgeFlagValue accepts a generated value after a short flag, and any password after a known client's.
func judgeFlagValue(text string, value span) (span, bool) {
	const reach = 200
	word := value.of(text)
	if len(word) < passwordName.shortestValue() {
		return value, false
	}
	dash := strings.LastIndexByte(text[:value.start], '-')
	flag, attached := text[dash+1:dash+2], dash+2 == value.start
	if attached && flag != "p" && flag != "P" || !isChosenPassword(word) {
		return value, false
	}
	command := lineBefore(text, dash, reach)
	command = command[strings.LastIndexAny(command, "|;&")+1:]
	if containsAny(command, passwordFlags[flag]...) && !attached {
		return value, true
	}
	if !isGenerated(word) || isUUID(word) || strings.Contains(word, ":") {
		return value, false
	}
	words := strings.Fields(command)
	isPlain := slices.ContainsFunc(words, func(word string) bool { return slices.Contains(plainCommands, word) })
	hasUser := containsAny(command, " -u", " -U", " --user")
	return value, hasUser && !isDigest(word) || !isPlain && !isHexNumber(word)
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

// judgeBeforeHost finds the password in user:password@host or user/password@host, which have no scheme.
func judgeBeforeHost(text string, at span) (span, bool) {
	const longest = 128
	isDriver := hasAnyPrefix(text[at.start:], "@tcp(", "@unix(", "@(")
	floor := max(0, at.start-longest)
	start := floor + skipBack(text[floor:], at.start-floor, func(c byte) bool {
		return isWordByte(c) && (c != '@' || isDriver) || c == '='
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
	return value, !isOther && isGenerated(word) && !isDigest(word) && !isUUID(word)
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
	if last[1] != "*" && count(last[1], isDigit) < len(last[1]) {
		return line, false
	}
	value := span{line.end - len(last[4]), line.end}
	isAlone := fields == fieldCount && isBreak(byteAt(text, start-1)) && isBreak(byteAt(text, line.end))
	return value, isGenerated(last[4]) || isAlone && !isDigit(byteAt(last[2], 0)) && isChosenPassword(last[4])
}
