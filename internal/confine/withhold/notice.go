package withhold

import "strings"

// Notice tells the person which variables confined commands do not get.
func Notice(names []string) string {
	return "the sandbox withholds " + strings.Join(names, ", ") + " from commands. " +
		"`picket allow env NAME` passes one on."
}
