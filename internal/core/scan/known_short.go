package scan

// ShortPasswords returns the secrets in a named value that are too short for [KnownValues].
func ShortPasswords(name, value string) (short []string) {
	for _, found := range passwordsIn(name + "=" + value) {
		if !found.isCommon && len(found.value) < minNeedle {
			short = append(short, found.value)
		}
	}
	return short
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
