package scan

import "strings"

// A nameRating says how strongly a name suggests that its value is a secret.
type nameRating int

const (
	notSecret    nameRating = iota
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
func rateName(name string) nameRating {
	var buffer [maxName]byte
	name = name[max(0, len(name)-maxName):]
	lower := buffer[:len(name)]
	for i := range lower {
		lower[i] = name[i] | 0x20
	}
	shouted := count(name, isLower) == 0
	ceiling := passwordName
	for word := lastWord(name, len(name)); word.len() > 0; {
		previous := lastWord(name, word.start)
		text := string(lower[word.start:word.end])
		if rating := rateWord(text, string(lower[previous.start:previous.end]), shouted); rating != notSecret {
			return min(rating, ceiling)
		}
		switch text {
		case "base", "b", "value", "val", "str", "string", "hex", "data", "raw", "plain", "confirmation",
			"prod", "production", "live", "staging", "dev", "test", "old", "new", "v":
		case "id", "ids", "url", "uri", "endpoint", "host", "file", "path", "dir", "name", "type", "hash", "digest", "arn",
			"header", "prefix", "pattern", "regex", "chars", "sock", "fingerprint", "user", "username", "email", "domain", "ref", "sha",
			"address", "region", "project", "bucket", "tenant", "realm", "issuer", "audience", "scope", "scopes", "provider",
			"method", "algorithm", "version", "commit", "expiry", "expires", "expiration", "ttl", "timeout", "lifetime":
			return notSecret
		default:
			// Variables get all kinds of suffixes, as in GITHUB_TOKEN_WORK.
			if !shouted {
				return notSecret
			}
			ceiling = tokenName
		}
		word = previous
	}
	return notSecret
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
		word, previous, shouted = "key", word[:len(word)-len("key")], false
	}
	switch {
	case strings.HasSuffix(word, "password"), strings.HasSuffix(word, "passwd"), word == "passphrase", word == "pwd",
		word == "sshpass", word == "requirepass", word == "storepass", word == "keypass":
		return passwordName
	case word == "pass":
		switch previous {
		case "db", "database", "smtp", "mail", "email", "user", "admin", "root", "redis", "mysql", "pg", "postgres", "mongo", "ftp", "auth", "default":
			return passwordName
		case "":
			if shouted { // a test's verdict
				return notSecret
			}
		}
		return tokenName
	case strings.HasSuffix(word, "secret") && previous != "existing": // Helm's name for a reference
		return secretName
	case strings.HasSuffix(word, "token"):
		switch previous {
		case "page", "next", "continuation", "sync", "idempotency", "cancellation", "key", "per":
			return notSecret
		case "api", "auth", "access", "refresh", "bearer", "bot", "private":
			return secretName
		}
		if shouted {
			return secretName
		}
		return tokenName
	case word == "key":
		switch previous {
		case "api", "secret", "private", "access", "auth", "signing", "encryption", "master", "license", "admin", "subscription":
			return secretName
		case "app", "client", "consumer", "account", "service", "session", "shared", "preshared", "priv", "hmac", "aes", "jwt", "role", "deploy", "write":
			return tokenName
		case "", "public", "pub", "publishable", "anon", "site", "cache", "primary", "foreign", "partition", "sort", "idempotency", "gpg", "host", "storage":
			return notSecret
		}
		if shouted {
			return tokenName
		}
	case word == "auth", word == "credential", word == "credentials", word == "pat" && shouted:
		return tokenName
	}
	return notSecret
}
