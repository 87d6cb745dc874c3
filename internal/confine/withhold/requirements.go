package withhold

import (
	"slices"
	"strings"
)

// StopFallBackFrom keeps pip from all indexes if a requirements file takes an extra
// index's login from a withheld variable. Pip would pass over that index in silence.
func StopFallBackFrom(env map[string]string, requirements string, withheld []string) {
	for line := range strings.Lines(requirements) {
		words := strings.Fields(strings.Replace(line, "=", " ", 1))
		isExtra := len(words) > 1 && slices.Contains([]string{"--extra-index-url", "--find-links", "-f"}, words[0])
		isNamed := func(name string) bool { return strings.Contains(line, "${"+name+"}") }
		if isExtra && slices.ContainsFunc(withheld, isNamed) {
			stopFallBack(env, "PIP_EXTRA_INDEX_URL")
		}
	}
}
