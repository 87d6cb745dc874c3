package scan

import "strings"

// A nameRating says how strongly a name suggests that its value is a secret.
type nameRating int

const (
	notSecret    nameRating = iota
	bareKey                 // mostly a map's: the value must be close, random, and no hex
	faintName               // a key of no known kind: the value must be close and random
	tokenName               // often something else: the value must look random
	secretName              // the value must not be plain words
	passwordName            // people choose these, so the value may be short
)

func (r nameRating) shortestValue() int {
	switch r {
	case passwordName:
		return 6
	case secretName:
		return 8
	}
	return 16
}

// rateName rates a name such as DB_PASSWORD, apiKey or x-auth-token by its last
// word that counts: TOKEN_URL is no secret, and SECRET_KEY_BASE is one.
func rateName(name string) nameRating { return rateWords(name, false) }

// rateNameAt rates a name with what stands before it: "API key", api.key, or ?key= in a URL.
func rateNameAt(text string, name span, loosely bool) nameRating {
	if hasSuffixFold(text[:name.end], "page token") {
		return notSecret
	}
	if name.len() != len("key") || !hasSuffixFold(name.of(text), "key") {
		return rateWords(name.of(text), loosely)
	}
	switch byteAt(text, name.start-1) {
	case ' ', '.', ':', '/':
		name.start = skipBack(text, name.start-1, isLetter)
		rating := rateWords(name.of(text), loosely)
		if rating != faintName {
			return rating
		}
		var buffer [16]byte
		switch string(lastWordIn(text[name.start:name.end-len("key")], &buffer)) {
		case "my", "your", "this", "the":
			return tokenName
		}
	case '?', '&':
		if byteAt(text, name.end) == '=' {
			return tokenName
		}
	}
	switch {
	case !loosely:
		return notSecret
	case name.of(text) == "KEY", strings.HasPrefix(text[name.end:], " = "):
		return faintName
	}
	return bareKey
}

// rateWords can rate loosely, for a value that is known to be random. Then any key
// counts, and so does a password or a secret in the middle of a name.
func rateWords(name string, loosely bool) nameRating {
	var buffer [maxName]byte
	name = name[max(0, len(name)-maxName):]
	lower := buffer[:len(name)]
	for i := range lower {
		lower[i] = name[i] | 0x20
	}
	if loosely && hasSuffixFold(name, "secret_id") { // the password of a role in Vault
		return secretName
	}
	shouted := consistsOf(name, func(c byte) bool { return !isLower(c) })
	floor := notSecret
	ceiling := passwordName
	for word := lastWord(name, len(name)); word.len() > 0; {
		previous := lastWord(name, word.start)
		text := string(lower[word.start:word.end])
		rating := rateWord(text, string(lower[previous.start:previous.end]), shouted)
		endsVariable := shouted && word.end == len(name)
		switch {
		case rating == faintName && !loosely, rating != notSecret && rating < floor:
			return notSecret
		case rating != notSecret:
			return min(rating, ceiling)
		case isQualifier(text):
		case loosely && endsVariable && mayBeSecret(text):
			return max(faintName, rateWords(name, false))
		case isOtherThing(text), !shouted && !loosely:
			return notSecret
		case shouted: // variables get all kinds of suffixes, as in GITHUB_TOKEN_WORK
			ceiling = tokenName
		default:
			ceiling = tokenName
			floor = secretName
		}
		word = previous
	}
	return notSecret
}

// mayBeSecret is true of a word that ends the names of secret variables, and of as many others.
func mayBeSecret(word string) bool {
	switch word {
	case "sec", "seed", "pin", "pk", "sk", "sas", "hmac":
		return true
	}
	return false
}

// isQualifier is true of a word that leaves a secret a secret.
func isQualifier(word string) bool {
	switch word {
	case "base", "b", "value", "val", "str", "string", "hex", "data", "raw", "plain", "confirmation", "material",
		"ident", "prod", "production", "live", "staging", "dev", "test", "old", "new", "v":
		return true
	}
	return false
}

// isOtherThing is true of a word for something that goes with a secret and is none.
func isOtherThing(word string) bool {
	switch word {
	case "id", "ids", "url", "uri", "endpoint", "host", "file", "path", "dir", "name", "type", "hash", "digest", "arn",
		"header", "prefix", "pattern", "regex", "chars", "sock", "fingerprint", "user", "username", "email", "domain",
		"ref", "sha", "address", "region", "project", "bucket", "tenant", "realm", "issuer", "audience", "scope",
		"scopes", "provider", "method", "algorithm", "version", "commit", "expiry", "expires", "expiration", "ttl",
		"timeout", "lifetime", "checksum", "integrity", "revision", "reference", "request", "etag", "uid", "uuid", "md":
		return true
	}
	return false
}

// namesSomethingElse is [isOtherThing] for the last word of a name.
func namesSomethingElse(name string) bool {
	var buffer [16]byte
	return isOtherThing(string(lastWordIn(name, &buffer)))
}

// isLink is true of a word that leads from a name to its value, as in "is" and "--value".
func isLink(word string) bool {
	var buffer [16]byte
	switch string(lastWordIn(word, &buffer)) {
	case "is", "was", "be", "to", "as", "now", "by", "value", "default", "fallback", "body", "content", "cdata", "str":
		return true
	}
	return false
}

// lastWord returns the last word of name[:end], in snake, kebab or camel case.
func lastWord(name string, end int) span {
	end = skipBack(name, end, func(c byte) bool { return !isLetter(c) })
	start := skipBack(name, end, isLower)
	if start == end {
		return span{skipBack(name, end, isUpper), end}
	}
	if start > 0 && isUpper(name[start-1]) {
		start--
	}
	return span{start, end}
}

func rateWord(word, previous string, shouted bool) nameRating {
	if strings.HasSuffix(word, "key") && word != "key" {
		return rateKey(word[:len(word)-len("key")], false)
	}
	if owner, ok := strings.CutSuffix(word, "pass"); ok && ownsPassword(owner) {
		return passwordName
	}
	switch {
	case strings.HasSuffix(word, "password"), strings.HasSuffix(word, "passwd"), word == "passphrase", word == "pwd",
		word == "sshpass", word == "requirepass", word == "storepass", word == "keypass",
		word == "passcode", word == "masterauth", word == "rootpw", word == "bindpw", word == "psk", word == "psw":
		return passwordName
	case word == "pw":
		if shouted && previous != "" {
			return passwordName
		}
		return tokenName
	case word == "pass":
		if ownsPassword(previous) {
			return passwordName
		}
		if previous == "" && shouted { // a test's verdict
			return notSecret
		}
		return tokenName
	case strings.HasSuffix(word, "secret") && previous != "existing": // Helm's name for a reference
		return secretName
	case strings.HasSuffix(word, "token"):
		return rateToken(previous, shouted)
	case word == "key":
		return rateKey(previous, shouted)
	case word == "auth", word == "credential", word == "credentials", word == "creds", word == "pepper":
		return tokenName
	case word == "pat" && (shouted || previous != ""), word == "salt" && shouted:
		return tokenName
	}
	return notSecret
}

// rateToken rates "token" by the word before it.
func rateToken(previous string, shouted bool) nameRating {
	switch previous {
	case "page", "next", "continuation", "sync", "idempotency", "cancellation", "key", "per", "dkim", "consistency":
		return notSecret
	case "api", "auth", "access", "refresh", "bearer", "bot", "private":
		return secretName
	}
	if shouted {
		return secretName
	}
	return tokenName
}

// rateKey rates "key" by the word before it.
func rateKey(previous string, shouted bool) nameRating {
	switch previous {
	case "api", "secret", "private", "access", "auth", "signing", "encryption", "master", "license", "admin",
		"subscription", "decryption", "validation", "unseal":
		return secretName
	case "app", "client", "consumer", "account", "service", "session", "shared", "preshared", "priv", "hmac",
		"aes", "jwt", "role", "deploy", "write":
		return tokenName
	case "", "storage":
		return faintName
	case "object", "row", "s", "hash", "map", "lookup", "unique", "routing", "message", "file", "item", "index":
		if !shouted {
			return notSecret
		}
	case "public", "pub", "publishable", "anon", "site", "cache", "primary", "foreign", "partition",
		"sort", "idempotency", "gpg", "host", "v":
		return notSecret
	}
	if shouted {
		return tokenName
	}
	return faintName
}

// ownsPassword is true of a word that makes the "pass" after it a password.
func ownsPassword(word string) bool {
	switch word {
	case "db", "database", "smtp", "mail", "email", "user", "admin", "root", "redis", "mysql", "pg", "postgres",
		"mongo", "ftp", "auth", "default":
		return true
	}
	return false
}
