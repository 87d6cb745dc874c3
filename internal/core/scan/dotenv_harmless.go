package scan

import (
	"regexp"
	"strings"
	"sync"
)

type settingExpressions struct {
	flag, word, number, address *regexp.Regexp // values
	secret, measure             *regexp.Regexp // names
}

var settingSyntax = sync.OnceValue(func() *settingExpressions {
	const (
		host = `(localhost|\[::1?\]|\d{1,3}(\.\d{1,3}){3})(:\d{1,5})?`
		url  = `[a-z][a-z0-9+]*://[a-z0-9.-]*(:\d{1,5})?(/+([a-z._-]{1,20}|v?\d{1,2}))*/?`
	)
	return &settingExpressions{
		flag: regexp.MustCompile(`(?i)^(|true|false|\$\{\w+\})$`),
		word: regexp.MustCompile(`(?i)^(yes|no|on|off|none|null|enabled|disabled|auto|\d{1,3}|` +
			`dev|development|test|testing|staging|prod|production|local|` +
			`trace|debug|info|warn|warning|error|json|text|utc|utf-?8|https?)$`),
		number:  regexp.MustCompile(`(?i)^\d{1,10}(\.\d{1,3})?(ms|[smhd]|[kmg]b?)?$`),
		address: regexp.MustCompile(`^(` + host + `|` + url + `)$`),
		secret:  regexp.MustCompile(`(?i)pass|secret|salt|hook|(^|_)(pin|pwd?|code|otp|cvv|seed|key|token)s?$`),
		measure: regexp.MustCompile(`(?i)port$|timeout|interval|ttl|size|limit|count|expir|` +
			`(^|_)(max|min|ms|seconds)(_|$)`),
	}
})

func soundsSecret(name string) bool {
	return rateName(strings.ToUpper(name)) != notSecret || settingSyntax().secret.MatchString(name)
}

// isHarmlessSetting reports whether a variable of a dotenv file is plainly no secret.
func isHarmlessSetting(name, value string) bool {
	syntax := settingSyntax()
	switch {
	case syntax.flag.MatchString(value):
		return true
	case soundsSecret(name):
		return false
	case syntax.number.MatchString(value) && syntax.measure.MatchString(name):
		return true
	case syntax.address.MatchString(value):
		return !hasRandomPart(value)
	}
	return syntax.word.MatchString(value)
}
