package scan

import "strings"

// IsSecretVariable reports whether an environment variable holds a secret: by
// its name alone where that is clear, and otherwise by its value too.
func IsSecretVariable(name, value string) bool {
	if name == "PWD" || strings.HasPrefix(name, "GIT_CONFIG_KEY_") {
		return false
	}
	return rateName(strings.ToUpper(name)) >= secretName || len(KnownValues(map[string]string{name: value})) > 0
}
