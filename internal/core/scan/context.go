package scan

import (
	"encoding/base64"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const (
	assignedID      = "assigned-secret"
	authorizationID = "authorization-header"
	commandID       = "command-password"

	optionalQuote = `(?:\\*["'])?`
	// headerToken may be empty, so that a scheme is never given back to stand for it.
	headerToken = `([\w.~+/=:-]*)`
	cookie      = `[\w.-]+=[^\s\x00;"'\\]*`
	commandWord = `([^\s\x00"'\\]+)`
	// headerOperator joins a header's name to its value, in a request or in code.
	headerOperator = `(?:\\*["'],|` + optionalQuote + `\]?[ \t]*(?:=>|[:=]))[ \t]*`
	// otherArguments leads from a command to its -p.
	otherArguments = `(?: +(?:-[^p\s]|[^\s|;&-])[^\s|;&]*){0,8}`
	// The host is taken in because a password can hold an @ of its own.
	urlCredentials = `:(?://|\\/\\/)[^\s\x00:/"'\\]*:([^\s\x00/"'\\<>]+)`
)

// takesSecret lists calls, commands and settings that take a secret without naming it.
var takesSecret = []string{
	"login(", "getConnection(", "mysqli(", "mysqli_connect(", "PDO(", "simple_bind", "Fernet(", "cookieParser(",
	"jwt.sign(", "jwt.verify(", "jwt.encode(", "jwt.decode(", "JWT.encode(", "Hmac(", "hmac.new(", "hmac.New(",
	"add_user ", "bundle config", "-SecureString", "ssh-keygen", "mc alias", "net use", "xfreerdp", "nuget push",
	"sudo -S", "snmpwalk", "snmpget", "snmp-server community", "rocommunity", "rwcommunity",
	"IDENTIFIED BY", "identified by", "]:587", "]:465", " on >",
}

// contextDetectors lists the credentials that only their surroundings give away.
func contextDetectors() []*builtin {
	inContext := func(id, pattern string, judge func(string, span) (span, bool), keywords ...string) *builtin {
		return &builtin{
			identity: identity{id: id, rank: rankContext},
			set:      secretsSet, keywords: keywords, midWord: true, pattern: pattern, judge: judge,
		}
	}
	around := func(pattern string, near func(*search, span), keywords ...string) *builtin {
		b := inContext(assignedID, pattern, func(_ string, s span) (span, bool) { return s, false }, keywords...)
		b.near = near
		return b
	}
	phrases := func(list ...string) *builtin {
		pattern := strings.ReplaceAll(regexp.QuoteMeta(strings.Join(list, "\n")), "\n", "|")
		return around(pattern, (*search).matchNearPhrase, list...)
	}
	const nameWords = "pass pw psw secret token key cred auth psk salt pepper hmac _pat _sec _seed _pin _pk _sk _sas"
	name := `(?i:` + strings.ReplaceAll(nameWords, " ", "|") + `)[\w-]*`
	assigned := around(name, (*search).matchNearName, strings.Fields(nameWords)...)
	assigned.judge = judgeAssignment
	assigned.rank = rankAssignment
	judgePassword := judgeValue(isChosenPassword)
	return []*builtin{
		assigned,
		around(`(?i:pat) ?[=:]`, (*search).matchNearPAT, "pat=", "pat:", "pat =", "pat :"),
		phrases(takesSecret...),
		around(`BUNDLE_(?:[A-Z0-9]+__+)+[A-Z0-9]+`, (*search).matchNearPhrase, "bundle_"),
		around(`AKIA`+upperNum+`{16}[:, \t]`, (*search).matchNearPhrase, "akia"),
		around(`SecureString|sensitive"?: ?true|keyName"`, (*search).matchMarkedRecord,
			"securestring", "sensitive", "keyname"),
		around(`/secrets/`, (*search).matchStoredRecord, "/secrets/"),
		around(`(?i:value)`, (*search).matchValueBeforeName, "value: ", `value":`, `value = "`),
		around(`kind`+optionalQuote+`: ?`+optionalQuote+`Secret`, (*search).matchAfterKind,
			"kind: S", `kind":`, `kind\"`),
		around(`data"?:`, (*search).matchBeforeKind, "data:", `data":`),
		inContext(assignedID, `[?&]sig=([\w%+/=-]+)`, judgeValue(isGenerated), "?sig=", "&sig="),
		inContext(assignedID, `:(?:543|6432|6543|25060|26257|3306|\*:)`, judgePasswordFile,
			":543", ":6432", ":6543", ":25060", ":26257", ":3306", ":*:"),
		inContext(assignedID, `(?:admin|root):`+commandWord, judgeAccountLine, "admin:", "root:"),
		inContext("url-password", `@`, judgeBeforeHost, "@"),
		inContext("url-password", urlCredentials, judgeURLPassword, "://", `:\/\/`),
		// Git hosts take a token in place of the user. A Sentry key, which is public, is shorter.
		inContext("url-password", `://([\w-]{36,})(?::(?:x-oauth-basic)?)?@`, judgeValue(hasRandomPart), "://"),
		inContext(authorizationID,
			`(?i:authorization)`+headerOperator+optionalQuote+`(?:[A-Za-z-]{3,16} +)?`+headerToken,
			judgeHeaderToken, "authorization"),
		inContext(authorizationID, `(?i:bearer) +`+headerToken, judgeHeaderToken, "bearer"),
		inContext("cookie-header",
			`(?i:cookie)`+optionalQuote+`:[ \t]*`+optionalQuote+`(`+cookie+`(?:; ?`+cookie+`)*)`,
			judgeValue(hasRandomPart), "cookie"),
		inContext(commandID, ` (?:-[uU]|--user)[ =]`+optionalQuote+`[\w.@-]+[:%,]`+commandWord, judgeLogin,
			" -u", " --user"),
		inContext(commandID, ` (?:-[ua]|--proxy-user) ?`+optionalQuote+`[\w.@-]*:`+commandWord,
			judgeValue(isGenerated), " -u", " -a", " --proxy"),
		// Some services take a key in place of the user.
		inContext(commandID, ` -u `+optionalQuote+`([\w-]+):`, judgeValue(isGenerated), " -u"),
		inContext(commandID, ` -[pPwak] ?`+optionalQuote+`([^\s\x00"'\\-][^\s\x00"'\\]*)`, judgeFlagValue,
			" -p", " -w", " -a", " -k"),
		inContext(commandID, `mysql[a-z]*`+otherArguments+` +-p`+optionalQuote+commandWord, judgePassword, "mysql"),
		inContext(commandID, ` login`+otherArguments+` +-p +`+optionalQuote+commandWord, judgePassword, " login -"),
		inContext(commandID, `sshpass -p ?`+optionalQuote+commandWord, judgePassword, "sshpass -p"),
		inContext(commandID, `(?i:identified by|with password|encrypted password|login password) '`+commandWord,
			judgePassword, "identified by", "with password", "encrypted password", "login password"),
	}
}

// matchField judges the whole text as the value of a name.
func (r *search) matchField(name string) {
	text := r.view.text
	value := span{0, len(text)}
	id := assignedID
	ok := false
	if strings.HasSuffix(strings.ToLower(name), "authorization") {
		id = authorizationID
		value, ok = judgeHeaderToken(text, span{strings.IndexByte(text, ' ') + 1, len(text)})
		ok = ok && !strings.ContainsAny(value.of(text), " \n\x00")
	} else if rating := rateName(name); rating != notSecret && len(text) <= maxValue {
		ok = isLiteralSecret(rating, text)
	}
	if i := slices.IndexFunc(r.builtin, func(b *builtin) bool { return b.id == id }); ok && i >= 0 {
		r.add(value, &r.builtin[i].identity)
	}
}

func judgeURLPassword(text string, rest span) (span, bool) {
	at := strings.LastIndexByte(rest.of(text), '@')
	if at < 0 {
		return rest, false
	}
	value := span{rest.start, rest.start + at}
	password := value.of(text)
	user := text[skipBack(text, value.start-1, func(c byte) bool { return c != '/' }) : value.start-1]
	afterDigits := byteAt(password, skip(password, 0, isDigit))
	isPort := isDigit(byteAt(password, 0)) && (afterDigits == '?' || afterDigits == '#')
	if len(password) < 4 || password == user || isPort {
		return value, false
	}
	isBlankedOut := strings.HasPrefix(user, "[") || isReference(password) || isFiller(password)
	isCaption := isPlainWords(password) && namesItsPurpose(password)
	return value, !isBlankedOut && !isCaption
}

// urlPasswords returns the decoded password of a URL, if it has one.
func urlPasswords(value string) []string {
	u, err := url.Parse(value)
	if err != nil {
		return nil
	}
	password, ok := u.User.Password()
	if !ok {
		return nil
	}
	return []string{password}
}

func judgeHeaderToken(text string, value span) (span, bool) {
	value.end = value.start + len(strings.TrimRight(value.of(text), ".:"))
	token := value.of(text)
	if len(token) < 8 || byteAt(text, value.end) == '(' || isFiller(token) {
		return value, false
	}
	hasScheme := !isQuote(byteAt(text, value.start-1))
	if !hasScheme && len(token) < shortestRandomHex && isHexNumber(token) { // an id
		return value, false
	}
	if isBasicLogin(token) {
		return value, true
	}
	isLocation := isPath(token) || isURL(token)
	return value, len(token) >= 12 && !isWordy(token) && !isLocation
}

// isBasicLogin is true of user:password in base64.
func isBasicLogin(token string) bool {
	decoded, err := base64.StdEncoding.DecodeString(token)
	if err != nil {
		return false
	}
	login := string(decoded)
	isUnprintable := func(r rune) bool { return r > '~' || unicode.IsControl(r) }
	return strings.Contains(login, ":") && !strings.ContainsFunc(login, isUnprintable)
}
