package withhold

import (
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"picket/internal/base/lazy"
	"picket/internal/core/scan"
)

const (
	secretKey = `(?:pat|[\w.-]*(?:(?:token|passw|passphrase|secret)[\w.-]*|` + secretEnding + `))`
	// secretEnding takes githubPat, but not compat.
	secretEnding = `auth|authident|authorization|credentials?|[\w.-]key|pass|pwd?|[._-]pat|(?-i:Pat|PAT)`
	value        = `"""(?s:.*?)"""|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|(?:\\\r?\n|[^\r\n])*`
)

var (
	// proxyLogin is the login of a proxy whose address has no scheme.
	proxyLogin = lazy.NewRegexp(`(?i)(proxy["']?[ \t]*[=: ][ \t]*["']?)[^\s"']*@`)
	// spacedProperty is Java's, which needs no equals sign.
	spacedProperty = lazy.NewRegexp(`(?im)^\x{FEFF}?[ \t]*` + secretKey + `[ \t]+([^=:\s](?:\\\r?\n|[^\r\n])*)`)
	// lastWord may be the value of a key of any name.
	lastWord = lazy.NewRegexp(`(?m)([=: \t]["']?)([\w.+=-]{16,})(["']?[ \t]*\r?)$`)
	// The last group of each of these is a secret. The files are INI, TOML, YAML, Java's properties or XML.
	secretValues = []*lazy.Regexp{
		lazy.NewRegexp(`(?im)(?:^\x{FEFF}?|/:|[\s{,#;]|-D)["']?` + secretKey + `["']?[ \t]*[=:][ \t]*(` + value + `)`),
		lazy.NewRegexp(`(?im)(?:^|/:)[ \t]*key[ \t]*=[ \t]*(` + value + `)`),
		lazy.NewRegexp(`(?im)^[ \t]*"?(?:\S*/:)?(?:_auth|_authToken|_password)"?[ \t]+([^=\s].*)`),
		lazy.NewRegexp(`(?is)<(?:` + secretKey + `|value)>((?:<!\[CDATA\[.*?\]\]>|[^<])*)<`),
		lazy.NewRegexp(`(?i)<add\s+key="` + secretKey + `"\s+value=("[^"]*")`),
	}
	// reference is a value that only names a variable, or is a switch.
	reference = lazy.NewRegexp(`^["']?(?:\$\{?[\w.]+(?:\?|:?-)?\}?|true|false)["']?$`)
)

var tokens = sync.OnceValues(func() (*scan.Scanner, error) {
	return scan.New(scan.Config{Sets: []string{"secrets"}, Key: []byte("no placeholder is shown")})
})

// Settings returns a client's settings without logins. The file stays valid, with empty values in their place.
func Settings(text string) (string, error) {
	text = withoutURLLogins(text)
	if strings.Contains(text, "@") {
		text = proxyLogin.Compiled().ReplaceAllStringFunc(text, withoutProxyLogin)
	}
	for _, secret := range secretValues {
		text = blank(secret.Compiled(), text)
	}
	isXML := strings.HasPrefix(strings.TrimLeft(text, "\ufeff \t\r\n"), "<")
	if !isXML {
		text = blank(spacedProperty.Compiled(), text)
	}
	scanner, err := tokens()
	if err != nil {
		return "", err
	}
	findings, err := scanner.Scan(text)
	var rest strings.Builder
	done := 0
	for _, finding := range findings {
		rest.WriteString(text[done:finding.Start] + "withheld")
		done = finding.End
	}
	return lastWord.Compiled().ReplaceAllStringFunc(rest.String()+text[done:], withoutRandomValue), err
}

func withoutProxyLogin(setting string) string {
	if strings.Contains(setting, "://") {
		return setting
	}
	return proxyLogin.Compiled().FindStringSubmatch(setting)[1]
}

func withoutRandomValue(ending string) string {
	parts := lastWord.Compiled().FindStringSubmatch(ending)
	if !looksRandom(parts[2]) {
		return ending
	}
	return parts[1] + "withheld" + parts[3]
}

func blank(secret *regexp.Regexp, text string) string {
	var rest strings.Builder
	done := 0
	for _, match := range secret.FindAllStringSubmatchIndex(text, -1) {
		start := match[len(match)-2]
		end := match[len(match)-1]
		found := strings.TrimSpace(text[start:end])
		if found == "" || reference.MatchString(found) {
			continue
		}
		rest.WriteString(text[done:start])
		if found[0] == '"' || found[0] == '\'' {
			rest.WriteString(`""`)
		}
		done = end
	}
	return rest.String() + text[done:]
}

// StopFallBack does for a file that has lost an index's login what [Variables] does for a variable.
func StopFallBack(env map[string]string, file, original string) {
	if withoutURLLogins(original) == original {
		return
	}
	spelt := strings.ReplaceAll(original, "_", "-")
	hasSecondIndex := strings.Contains(spelt, "extra-index-url") || strings.Contains(spelt, "find-links")
	switch filepath.Base(file) {
	case "pip.conf":
		if hasSecondIndex {
			stopFallBack(env, "PIP_EXTRA_INDEX_URL")
		}
	case "uv.toml":
		if hasSecondIndex || strings.Contains(spelt, "[[index]]") {
			stopFallBack(env, "UV_INDEX")
		}
	case "env":
		for line := range strings.Lines(original) {
			proxies, ok := strings.CutPrefix(strings.TrimSpace(line), "GOPROXY=")
			if ok && env["GOPROXY"] == "" {
				env["GOPROXY"] = withoutURLLogins(upToFirstLogin(proxies))
			}
		}
	}
}

// SettingsVariable returns the variable that leads a file's client to another copy of it, or "".
// These are the clients that pass over a file which they cannot read.
func SettingsVariable(file string) string {
	switch filepath.Base(file) {
	case ".npmrc":
		return "NPM_CONFIG_USERCONFIG"
	case "pip.conf":
		return "PIP_CONFIG_FILE"
	case "uv.toml":
		return "UV_CONFIG_FILE"
	case "env":
		return "GOENV"
	}
	return ""
}
