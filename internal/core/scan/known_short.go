package scan

import "slices"

// ShortPasswords returns the secrets in a named value that are too short for [KnownValues].
func ShortPasswords(name, value string) []string {
	isLong := func(password string) bool { return len(password) >= minNeedle }
	return slices.DeleteFunc(passwordsIn(name+"="+value), isLong)
}

// NewPasswordSource returns a source that finds values from [ShortPasswords] where they fill a
// line, and the longer ones as a word of any line.
func NewPasswordSource(values []string) *Source {
	source := &Source{}
	for _, value := range values {
		source.known = append(source.known, password{value: value, anywhere: len(value) >= shortestInLine})
	}
	return source
}
